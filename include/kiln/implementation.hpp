#pragma once

// kiln's definitions, for a build without CMake. Include this in one file of a program, and compile every
// file with -DKILN_COMPILED. The others then compile many times faster.

#ifndef KILN_COMPILED
#error "kiln: <kiln/implementation.hpp> needs -DKILN_COMPILED, as does every other file that includes kiln"
#endif

#include <kiln/kiln.hpp>

#include <kiln/algorithms.ipp>
#include <kiln/kiln.ipp>
#include <kiln/lambdas.ipp>
#include <kiln/runtime.ipp>
