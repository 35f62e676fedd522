#pragma once

// A program that reads neighbouring elements, each of which a thread loads once for a tile of points.

#include <kiln/exec/cuda/families/stencil/conditions.hpp>
#include <kiln/exec/cuda/families/stencil/writer.hpp>
