#pragma once

// The definitions behind the headers in algorithm/.

#include <kiln/algorithm/gather.ipp>
#include <kiln/algorithm/generator_state.ipp>
#include <kiln/algorithm/histogram.ipp>
#include <kiln/algorithm/join.ipp>
#include <kiln/algorithm/quantile.ipp>
#include <kiln/algorithm/random.ipp>
#include <kiln/algorithm/rearrange.ipp>
#include <kiln/algorithm/scan.ipp>
#include <kiln/algorithm/scatter.ipp>
#include <kiln/algorithm/select.ipp>
#include <kiln/algorithm/sort.ipp>
#include <kiln/algorithm/subscript.ipp>
#include <kiln/algorithm/take.ipp>
#include <kiln/algorithm/top_k.ipp>
