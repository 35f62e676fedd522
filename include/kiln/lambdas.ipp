#pragma once

// The definitions behind loops.hpp, and behind segments.hpp and sparse.hpp, which are built on lambdas.

#include <kiln/algorithm/lambda/loops.ipp>
#include <kiln/algorithm/lambda/ordered.ipp>
#include <kiln/algorithm/segments/segments.ipp>
#include <kiln/algorithm/sparse/pattern.ipp>
