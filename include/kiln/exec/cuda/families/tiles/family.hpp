#pragma once

// A map whose transposed inputs pass through shared memory.

#include <kiln/exec/cuda/families/tiles/conditions.hpp>
#include <kiln/exec/cuda/families/tiles/writer.hpp>
