#pragma once

#include <kiln/plan/compound.hpp>

namespace kiln::detail {

/// Computes a step that is no fold, for `count` points. One call of a compound serves all the steps that take
/// its results. `values_of` finds an argument, and `room_for` the place of a step's results by its index.
void run_call(std::span<const step> steps, std::size_t index, std::size_t count, auto values_of,
              auto room_for) {
    const step& call = steps[index];
    const auto find_arguments = [&](auto& arguments) {
        for (std::size_t i = 0; i < call.arity(); ++i) arguments[i] = values_of(call.used()[i]);
    };
    const compound* whole = call.part_of();
    if (!whole) {
        std::array<const void*, max_arity> arguments{};
        find_arguments(arguments);
        return call.function->host(*call.function, arguments.data(), room_for(index), count);
    }
    if (continues_call(steps, index)) return;

    std::vector<const void*> arguments(call.arity());
    find_arguments(arguments);
    std::vector<compound::destination> wanted;
    do {
        wanted.push_back({result_number(*steps[index].function), room_for(index)});
    } while (++index < steps.size() && continues_call(steps, index));
    whole->host(*whole, arguments.data(), wanted, count);
}

} // namespace kiln::detail
