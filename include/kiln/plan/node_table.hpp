#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace kiln::detail {

struct node;

/// A hash table from a node and a tag to a Value. Clearing it takes no time and keeps its memory.
template <class Value>
class node_table {
public:
    void clear() {
        ++generation_;
        count_ = 0;
    }

    const Value* find(const node* key, std::uint32_t tag = 0) const {
        const slot& found = slots_[locate(key, tag)];
        return found.generation == generation_ ? &found.value : nullptr;
    }

    void insert(const node* key, std::uint32_t tag, Value value) {
        if (2 * ++count_ > mask_) grow();
        // Member by member, since copying a slot that was just built stalls on its parts.
        slot& free = slots_[locate(key, tag)];
        free.generation = generation_;
        free.key = key;
        free.tag = tag;
        free.value = value;
    }

private:
    struct slot {
        std::uint64_t generation = 0;
        const node* key = nullptr;
        std::uint32_t tag = 0;
        Value value{};
    };

    [[gnu::cold]] void grow() {
        const std::vector<slot> before = std::exchange(slots_, std::vector<slot>(2 * slots_.size()));
        mask_ = slots_.size() - 1;
        for (const slot& old : before) {
            if (old.generation == generation_) slots_[locate(old.key, old.tag)] = old;
        }
    }

    std::size_t locate(const node* key, std::uint32_t tag) const {
        std::size_t at = ((reinterpret_cast<std::uintptr_t>(key) + tag) * 0x9e3779b97f4a7c15U) >> 32U;
        for (;; ++at) {
            const slot& next = slots_[at & mask_];
            if (next.generation != generation_ || (next.key == key && next.tag == tag)) return at & mask_;
        }
    }

    std::vector<slot> slots_ = std::vector<slot>(128);
    std::size_t mask_ = slots_.size() - 1;
    std::uint64_t generation_ = 1;
    std::size_t count_ = 0;
};

} // namespace kiln::detail
