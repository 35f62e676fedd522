#pragma once

#include <kiln/kiln.hpp>

/// What each plugin exports, under the name `plugin`.
struct plugin_functions {
    kiln::gpu_array<int> (*make)(int value);
    void (*add_to)(kiln::gpu_array<int>& target, const kiln::expr<int>& value);
    kiln::expr<int> (*twice)(const kiln::gpu_array<int>& value);
    void (*download)(kiln::gpu_array<int>&& dropped, kiln::pinned_vector<int>& target);
    void (*refuse)();
    kiln::statistics (*stats)();
};
