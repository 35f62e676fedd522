#pragma once

// Any reduction, in one launch and with no floating atomic.

#include <kiln/exec/cuda/families/reduction/conditions.hpp>
#include <kiln/exec/cuda/families/reduction/writer.hpp>
