#pragma once

#include <kiln/plan/program.hpp>
#include <kiln/runtime/order/submit.hpp>

namespace kiln::detail {

inline void list_accesses(const program& code, std::vector<access>& list) {
    list.clear();
    for (const array_operand& input : code.inputs) list.push_back({input.memory, use::read});
    for (const output& each : code.outputs) list.push_back({each.target.memory, use::write});
    for (const auto [memory, intent] : code.reached) list.push_back({memory, intent});
}

} // namespace kiln::detail
