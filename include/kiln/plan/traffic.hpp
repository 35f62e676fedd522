#pragma once

#include <kiln/plan/program.hpp>

#include <map>

namespace kiln::detail {

/// The fewest bytes that a program reads and writes, as near as its arrays tell. Views of one array count for
/// no more than all of it, and a gather for no more than a word at each point.
inline std::int64_t traffic_of(const program& code) {
    std::int64_t total = 0;
    for (const output& each : code.outputs) total += code.footprint(each.target);
    std::map<const storage*, std::int64_t> read;
    for (const array_operand& each : code.inputs) read[each.memory] += code.footprint(each);
    for (const indirect_access& each : code.reached) read[each.memory] += 8 * code.points();
    for (const auto& [memory, bytes] : read)
        total += memory ? std::min(bytes, static_cast<std::int64_t>(memory->bytes)) : bytes;
    return total;
}

} // namespace kiln::detail
