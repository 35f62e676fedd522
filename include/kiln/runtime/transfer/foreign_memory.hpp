#pragma once

#include <kiln/runtime/memory/lingering_owners.hpp>
#include <kiln/runtime/order/submit.hpp>

#include <array>
#include <map>

namespace kiln::detail {

/// Storage for what no pool holds. `owner` lives until the storage is gone and the work on it is done.
inline storage_ptr make_foreign_storage(context_state& where, memory_kind kind, std::byte* address,
                                        std::size_t bytes, std::shared_ptr<const void> owner) {
    lingering_owners::release_oldest();
    storage_ptr made = storage_ptr::adopt(new storage);
    made->context = &where;
    made->address = address;
    made->bytes = bytes;
    made->foreign_kind = kind;
    made->owner = std::move(owner);
    return made;
}

/// An owner of one of the driver's objects: `clean_up(driver)` runs when its last copy dies.
template <class CleanUp>
std::shared_ptr<const void> owner_that(const native_context& context, CleanUp clean_up) {
    return {&context, [clean_up](const native_context* where) { quietly(*where, clean_up); }};
}

/// Orders the work on a new foreign storage together with that on `base`, which `base_owner` keeps alive.
inline void share_history(storage& foreign, storage& base, std::shared_ptr<const void> base_owner) {
    // An array's elements die last to first, so the base outlasts what was made of it.
    foreign.owner = std::make_shared<std::array<std::shared_ptr<const void>, 2>>(
        std::array{std::move(base_owner), foreign.owner});
    foreign.history = base.history;
}

inline void share_history(storage& foreign, storage& base) {
    share_history(foreign, base, std::make_shared<fixed_storage>(&base));
}

/// One history for each allocation of the driver's that kiln has views of, so that views made apart are
/// still ordered.
class foreign_allocations {
public:
    static void track(storage& foreign, const std::byte* allocation) {
        static auto& all = *new foreign_allocations;
        const std::lock_guard lock{all.mutex_};
        if (all.histories_.size() >= all.next_clean_up_) {
            std::erase_if(all.histories_, [](const auto& each) { return each.second.expired(); });
            all.next_clean_up_ = 2 * all.histories_.size() + 16;
        }
        std::weak_ptr<storage>& known = all.histories_[allocation];
        std::shared_ptr<storage> history = known.lock();
        if (!history) {
            known = history = std::make_shared<storage>();
            history->context = foreign.context;
        }
        share_history(foreign, *history, history);
    }

private:
    std::mutex mutex_;
    std::map<const std::byte*, std::weak_ptr<storage>> histories_;
    std::size_t next_clean_up_ = 0;
};

/// The host ranges that are pinned by a pinned_range.
class pinned_ranges {
public:
    /// False if it overlaps another.
    static bool add(storage& range) {
        const std::lock_guard lock{instance().mutex_};
        if (last_overlapping(range.address, range.bytes)) return false;
        instance().ranges_[range.address] = &range;
        ++count_;
        return true;
    }

    static void remove(const storage& range) noexcept {
        const std::lock_guard lock{instance().mutex_};
        count_ -= instance().ranges_.erase(range.address);
    }

    /// The one that holds all of those bytes, if any does.
    static storage* around(const std::byte* address, std::size_t bytes) {
        if (count_ == 0) return nullptr;
        const std::lock_guard lock{instance().mutex_};
        storage* found = last_overlapping(address, bytes);
        const bool holds_all =
            found && found->address <= address && address + bytes <= found->address + found->bytes;
        return holds_all ? found : nullptr;
    }

private:
    static pinned_ranges& instance() {
        static auto& all = *new pinned_ranges;
        return all;
    }

    static storage* last_overlapping(const std::byte* address, std::size_t bytes) {
        const auto& ranges = instance().ranges_;
        const auto next = ranges.lower_bound(address + bytes);
        if (next == ranges.begin()) return nullptr;
        storage* before = std::prev(next)->second;
        return std::less{}(address, before->address + before->bytes) ? before : nullptr;
    }

    static inline std::atomic<std::size_t> count_{0};
    std::mutex mutex_;
    std::map<const std::byte*, storage*> ranges_;
};

/// A host range inside a pinned_vector or a pinned_range takes part in its order.
inline region with_pinned_owner(region memory) {
    for (context_state* each = newest_context; each && !memory.owner; each = each->previous) {
        memory.owner = each->pinned_memory.user_of(memory.address);
    }
    if (!memory.owner) memory.owner = pinned_ranges::around(memory.address, memory.bytes);
    return memory;
}

} // namespace kiln::detail
