#pragma once

// sliding_window_view.

#include <kiln/algorithm/windows.hpp>
#include <kiln/kiln.hpp>
