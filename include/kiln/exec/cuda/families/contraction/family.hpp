#pragma once

// A reduction over all pairs, whose operands pass through shared memory in tiles.

#include <kiln/exec/cuda/families/contraction/conditions.hpp>
#include <kiln/exec/cuda/families/contraction/writer.hpp>
