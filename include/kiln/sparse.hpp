#pragma once

// Sparse matrices, their products, and conjugate gradients.

#include <kiln/algorithm/sparse/cg.hpp>
#include <kiln/segments.hpp>
