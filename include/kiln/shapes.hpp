#pragma once

// iota, meshgrid, triangles, view_as, and the array API standard's other views.

#include <kiln/algorithm/iota.hpp>
#include <kiln/algorithm/shapes.hpp>
#include <kiln/kiln.hpp>
