#pragma once

#include <kiln/plan/flat_statement.hpp>
#include <kiln/runtime/submit.hpp>

namespace kiln::detail {

inline void list_accesses(const program& code, std::vector<access>& list) {
    list.clear();
    for (const array_operand& input : code.inputs) list.push_back({input.memory, use::read});
    for (const output& each : code.outputs) list.push_back({each.target.memory, use::write});
    for (const auto [memory, intent] : code.reached) list.push_back({memory, intent});
}

inline void list_accesses(const flat_statement& statement, std::vector<access>& list) {
    list.clear();
    statement.for_each_array([&](const node& array, use intent) {
        list.push_back({array.as<node::leaf>()->memory.get(), intent});
    });
}

} // namespace kiln::detail
