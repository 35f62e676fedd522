#pragma once

#include <kiln/algorithm/rewriter.hpp>

#include <set>
#include <unordered_set>

namespace kiln::detail {

/// A gather from a formula is the same formula of gathers, which needs no temporary. But each gather then has
/// its own copy of the formula, so a stencil of a stencil multiplies their reads. This says when storing the
/// formula is cheaper.
inline bool is_worth_storing_to_gather(const node& source, std::int64_t gathered) {
    if (!source.as<node::call>() || source.is_plain) return false;
    if (source.height > deepest_rewritten) return true;

    // Each of these is one more read of memory that the formula reads anyway, or one more temporary.
    int repeats = 0;
    int temporaries = 0;
    std::int64_t largest_array = 0;
    std::unordered_set<const node*> seen;
    std::set<std::pair<const void*, std::int64_t>> read;
    for (std::vector<const node*> work{&source}; !work.empty();) {
        const node& next = *work.back();
        work.pop_back();
        if (next.is_call_of(operation_kind::loop) && source.size <= 4 * gathered) return true;
        for (const node* operand : next.inputs()) {
            const bool is_new = seen.insert(operand).second;
            if (operand->as<node::address>()) {
                const node& table = *operand->operands[0];
                const auto* array = table.as<node::leaf>();
                const auto first = array ? read.emplace(array->memory.get(), array->place.offset)
                                         : read.emplace(table.operands[0], 0);
                repeats += first.second ? 0 : 1;
                largest_array = std::max(largest_array, table.size);
            } else if (is_new && operand->as<node::call>()) {
                if (!operand->is_plain) work.push_back(operand);
            } else if (is_new && operand->arity > 0 && operand->size == source.size) {
                ++temporaries;
            }
        }
    }
    // A much larger value than all that it reads or gives may not even fit in memory.
    const bool is_modest = source.size <= 2 * largest_array && source.size <= 4 * gathered;
    return temporaries > 1 || repeats >= (is_modest ? 3 : 64);
}

} // namespace kiln::detail
