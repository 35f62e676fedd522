#pragma once

// Arrays, expressions and algorithms, with the runtime. New names go in headers of their own.

#include <kiln/algorithm/histogram.hpp>
#include <kiln/algorithm/join.hpp>
#include <kiln/algorithm/quantile.hpp>
#include <kiln/algorithm/random.hpp>
#include <kiln/algorithm/rearrange.hpp>
#include <kiln/algorithm/scan.hpp>
#include <kiln/algorithm/scatter.hpp>
#include <kiln/algorithm/select.hpp>
#include <kiln/algorithm/slips.hpp>
#include <kiln/algorithm/sort.hpp>
#include <kiln/algorithm/subscript.hpp>
#include <kiln/algorithm/take.hpp>
#include <kiln/algorithm/unique.hpp>
#include <kiln/array/closeness.hpp>
#include <kiln/array/copy.hpp>
#include <kiln/array/creation.hpp>
#include <kiln/array/evaluation.hpp>
#include <kiln/array/foreign.hpp>
#include <kiln/array/reductions.hpp>
#include <kiln/array/shaping.hpp>
#include <kiln/array/texture.hpp>
#include <kiln/array/user_function.hpp>
#include <kiln/io/diagnose.hpp>
#include <kiln/io/npy.hpp>
#include <kiln/io/print.hpp>
#include <kiln/runtime.hpp>

#ifndef KILN_COMPILED
#include <kiln/algorithms.ipp>
#include <kiln/kiln.ipp>
#endif
