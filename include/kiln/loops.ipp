#pragma once

// The definitions behind loops.hpp.

#include <kiln/algorithm/lambda/loops.ipp>
#include <kiln/algorithm/lambda/ordered.ipp>
