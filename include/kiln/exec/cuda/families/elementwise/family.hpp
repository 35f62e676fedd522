#pragma once

// Any map, in chunks of consecutive points.

#include <kiln/exec/cuda/families/elementwise/conditions.hpp>
#include <kiln/exec/cuda/families/elementwise/writer.hpp>
