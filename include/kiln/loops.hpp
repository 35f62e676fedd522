#pragma once

// Loops, branches, reductions and scans that are written as C++ lambdas, and iota.

#include <kiln/algorithm/iota.hpp>
#include <kiln/algorithm/lambda/loops.hpp>
#include <kiln/algorithm/lambda/ordered.hpp>
#include <kiln/kiln.hpp>

#ifndef KILN_COMPILED
#include <kiln/lambdas.ipp>
#endif
