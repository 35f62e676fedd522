#pragma once

#include <kiln/exec/batch/queued_statement.hpp>

namespace kiln::detail {

struct cached_plan;

/// Consecutive statements as one, which reads all that it needs before it writes, as a `tie` does. Stores
/// that only the group itself reads are left out, so it may have none.
struct fused_group {
    std::span<const queued_statement> members;
    /// A bit for each member whose store remains.
    unsigned stored = 0;
    cached_plan* cached = nullptr;

    /// The rest is filled in only if the group is to be planned.
    std::array<assignment, program::usual_outputs> stores{};
    std::array<node_ptr, program::usual_outputs> values{};
    std::size_t store_count = 0;
    bool are_new = true;

    bool is_stored(std::size_t member) const { return (stored >> member & 1U) != 0; }
    std::span<const assignment> statement() const { return {stores.data(), store_count}; }

    void add_store(const node& target, node_ptr value, bool is_new) {
        stores[store_count] = {&target, value.get()};
        values[store_count++] = std::move(value);
        are_new = are_new && is_new;
    }
};

} // namespace kiln::detail
