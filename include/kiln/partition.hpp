#pragma once

// partition and argpartition.

#include <kiln/algorithm/partition.hpp>
#include <kiln/kiln.hpp>
