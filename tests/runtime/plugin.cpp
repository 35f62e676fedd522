// Linked twice, each time with a hidden copy of kiln.

#include "plugin.hpp"

using array = kiln::gpu_array<int>;

extern "C" __attribute__((visibility("default"))) const plugin_functions plugin{
    .make = [](int value) { return kiln::full({100}, value); },
    .add_to = [](array& target, const kiln::expr<int>& value) { target += value; },
    .twice = [](const array& value) -> kiln::expr<int> { return value + value; },
    .download = [](array&& dropped,
                   kiln::pinned_vector<int>& target) { kiln::copy_async(array{std::move(dropped)}, target); },
    .refuse = [] { kiln::zeros({-1}); },
    .stats = [] { return kiln::stats(); }};
