#pragma once

// An algorithm's own kernel, with the program that computes its input fused in.

#include <kiln/exec/cuda/families/recipes/conditions.hpp>
#include <kiln/exec/cuda/families/recipes/writer.hpp>
