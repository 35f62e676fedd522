#pragma once

#include <kiln/runtime/stream/fence.hpp>

#include <set>
#include <tuple>

namespace kiln::detail {

struct storage;

/// Segments serve one class of request, so that small blocks do not chop up large ones. Reserved segments
/// serve any.
enum class arena : std::uint8_t { small, large, reserved };

/// A piece of a segment, linked to its neighbours.
struct block {
    /// Who may reuse a free block without waiting: one stream, everyone (`idle`) or nobody (`contested`).
    static constexpr stream_id idle{0, 0};
    static constexpr stream_id contested{0, 1};

    struct best_fit_order {
        bool operator()(const block* a, const block* b) const { return a->rank() < b->rank(); }
        using is_transparent = void;
        using key = std::tuple<detail::arena, std::uintptr_t, std::uint64_t, std::size_t, std::uintptr_t>;
        bool operator()(const block* a, const key& b) const { return a->rank() < b; }
    };
    using index = std::set<block*, best_fit_order>;

    std::byte* address = nullptr;
    std::size_t bytes = 0;
    std::size_t segment_bytes = 0;
    detail::arena arena = detail::arena::small;
    block* before = nullptr;
    block* after = nullptr;

    bool is_free = false;
    storage* user = nullptr;
    /// The work that last used a free block.
    fence_set pending;
    stream_id claim;

    /// The block keeps its node while it is out of the index, so that freeing allocates nothing.
    index::node_type node;
    index::iterator place;

    best_fit_order::key rank() const {
        return {arena, claim.context, claim.serial, bytes, reinterpret_cast<std::uintptr_t>(address)};
    }
    bool is_whole_segment() const { return !before && !after; }

    void update_claim() {
        claim = pending.empty() ? idle : pending.size() == 1 ? (*pending.begin())->stream : contested;
    }
};

/// A pool's free blocks: best fit, splitting and merging. It knows nothing of where memory comes from.
class free_blocks {
public:
    /// The smallest block of that arena and claim that holds `bytes` and that `suits`; null if none does.
    template <class Predicate>
    block* best_fit(arena from, stream_id claim, std::size_t bytes, Predicate suits) const {
        auto next =
            index_.lower_bound(block::best_fit_order::key{from, claim.context, claim.serial, bytes, 0});
        for (; next != index_.end() && (*next)->arena == from && (*next)->claim == claim; ++next) {
            if (suits(**next)) return *next;
        }
        return nullptr;
    }

    block* add_segment(std::byte* address, std::size_t bytes, arena into) {
        block* whole = make_block();
        whole->address = address;
        whole->bytes = whole->segment_bytes = bytes;
        whole->arena = into;
        whole->before = whole->after = nullptr;
        insert(whole);
        return whole;
    }

    void remove_segment(block* whole) noexcept {
        remove(whole);
        recycle(whole);
    }

    /// Takes the first `bytes` of a free block. The rest stays free, behind the same pending work.
    void take(block* found, std::size_t bytes) {
        block* rest = found->bytes > bytes ? make_block() : nullptr;
        remove(found);
        if (!rest) return;
        rest->address = found->address + bytes;
        rest->bytes = found->bytes - bytes;
        rest->segment_bytes = found->segment_bytes;
        rest->arena = found->arena;
        rest->pending.add(found->pending);
        rest->before = found;
        rest->after = found->after;
        if (rest->after) rest->after->before = rest;
        found->after = rest;
        found->bytes = bytes;
        insert(rest);
    }

    /// Frees a block. It merges with neighbours that the same stream could use, or with any if
    /// `across_streams`.
    void give(block* freed, bool across_streams = false) {
        is_merged_ = false;
        freed->update_claim();
        const auto merges_with = [&](const block* other) {
            return other && other->is_free &&
                   (across_streams || other->claim == freed->claim || other->claim == block::idle ||
                    freed->claim == block::idle);
        };
        while (merges_with(freed->after)) {
            remove(freed->after);
            absorb_next(freed);
        }
        while (merges_with(freed->before)) {
            freed = freed->before;
            remove(freed);
            absorb_next(freed);
        }
        insert(freed);
    }

    /// Calls `visit(arena, claim)` for each pair that some free block has.
    template <class Visit>
    void for_each_group(Visit visit) const {
        for (auto next = index_.begin(); next != index_.end();
             next = end_of_group((*next)->arena, (*next)->claim))
            visit((*next)->arena, (*next)->claim);
    }

    /// Forgets work that has finished, and merges what can now be merged. It gives up on a stream's blocks,
    /// largest first, once a few are still busy, so that it costs little however many there are.
    void refresh() { refile_busy_blocks(32, false); }

    /// The same for every block, and they merge whichever streams are using them.
    void merge_all() {
        if (!is_merged_) refile_busy_blocks(index_.size(), true);
        is_merged_ = true;
    }

private:
    block::index::const_iterator end_of_group(arena from, stream_id claim) const {
        return index_.lower_bound(
            block::best_fit_order::key{from, claim.context, claim.serial, ~std::size_t{0}, 0});
    }

    void refile_busy_blocks(std::size_t patience, bool across_streams) {
        busy_.clear();
        for_each_group([&](arena from, stream_id claim) {
            if (claim == block::idle) return;
            auto next = end_of_group(from, claim);
            for (std::size_t still_busy = 0; still_busy < patience && next != index_.begin();) {
                block* each = *--next;
                if (each->arena != from || each->claim != claim) break;
                each->pending.drop_finished();
                still_busy += each->pending.empty() ? 0U : 1U;
                busy_.push_back(each);
            }
        });
        // All leave the index first: merging would otherwise recycle a block that is still on the list.
        for (block* each : busy_) remove(each);
        for (block* each : busy_) give(each, across_streams);
    }

    block* make_block() {
        if (spares_) return std::exchange(spares_, spares_->after);
        block* made = &all_.emplace_back();
        block::index scratch{made};
        made->node = scratch.extract(scratch.begin());
        return made;
    }

    void recycle(block* unused) noexcept {
        unused->pending.clear();
        unused->after = std::exchange(spares_, unused);
    }

    void insert(block* freed) noexcept {
        freed->update_claim();
        freed->is_free = true;
        freed->place = index_.insert(std::move(freed->node)).position;
    }

    void remove(block* taken) noexcept {
        taken->is_free = false;
        taken->node = index_.extract(taken->place);
    }

    void absorb_next(block* first) {
        block* second = first->after;
        first->bytes += second->bytes;
        first->pending.add(second->pending);
        first->update_claim();
        first->after = second->after;
        if (first->after) first->after->before = first;
        recycle(second);
    }

    std::deque<block> all_;
    block* spares_ = nullptr;
    block::index index_;
    std::vector<block*> busy_;
    /// No two free blocks are neighbours.
    bool is_merged_ = true;
};

} // namespace kiln::detail
