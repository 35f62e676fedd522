#pragma once

// Reductions of segments of any lengths.

#include <kiln/algorithm/segments/segments.hpp>
#include <kiln/kiln.hpp>

#ifndef KILN_COMPILED
#include <kiln/lambdas.ipp>
#endif
