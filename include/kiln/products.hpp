#pragma once

// outer and vecdot.

#include <kiln/algorithm/products.hpp>
#include <kiln/kiln.hpp>
