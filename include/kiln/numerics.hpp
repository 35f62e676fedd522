#pragma once

// interp, nan_to_num, gradient, cov and corrcoef.

#include <kiln/algorithm/numerics.hpp>
#include <kiln/kiln.hpp>
