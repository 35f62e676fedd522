#pragma once

#include <kiln/plan/program.hpp>
#include <kiln/runtime/order/submit.hpp>

namespace kiln::detail {

/// Of a program or a flat_statement.
template <class Operands>
void list_accesses(const Operands& operands, std::vector<access>& list) {
    list.clear();
    operands.for_each_input([&](const array_operand& input) { list.push_back({input.memory, use::read}); });
    operands.for_each_target([&](const array_operand& target) {
        list.push_back({target.memory, use::write});
    });
    if constexpr (std::same_as<Operands, program>) {
        for (const auto [memory, intent] : operands.reached) list.push_back({memory, intent});
    }
}

} // namespace kiln::detail
