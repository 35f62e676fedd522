#pragma once

#include <kiln/interop/linalg/decompositions.hpp>
#include <kiln/interop/linalg/least_squares.hpp>
#include <kiln/interop/linalg/matmul.hpp>
#include <kiln/interop/linalg/matrix_functions.hpp>
#include <kiln/interop/linalg/norms.hpp>
#include <kiln/interop/linalg/solvers.hpp>
