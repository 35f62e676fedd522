#pragma once

// The definitions behind kiln.hpp, beyond those of runtime.ipp and algorithms.ipp.

#include <kiln/array/array_base.ipp>
#include <kiln/array/creation.ipp>
#include <kiln/array/foreign.ipp>
#include <kiln/array/surface.ipp>
#include <kiln/array/texture.ipp>
#include <kiln/array/transfer.ipp>
#include <kiln/array/user_function.ipp>
#include <kiln/exec/cuda/launch.ipp>
#include <kiln/exec/evaluate.ipp>
#include <kiln/io/diagnose.ipp>
#include <kiln/io/npy.ipp>
#include <kiln/io/print.ipp>
#include <kiln/plan/node.ipp>
#include <kiln/plan/views.ipp>
