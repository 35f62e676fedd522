#pragma once

// unique_inverse, unique_all and isin.

#include <kiln/algorithm/sets.hpp>
#include <kiln/kiln.hpp>
