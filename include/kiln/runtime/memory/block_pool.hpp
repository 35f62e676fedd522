#pragma once

#include <kiln/runtime/memory/free_blocks.hpp>
#include <kiln/runtime/memory/memory_pool.hpp>
#include <kiln/runtime/memory/user_allocator.hpp>

#include <map>

namespace kiln::detail {

/// The caching allocator's policy: when to reuse, when to grow and when to give back. A block is handed out
/// with the work that last used it, so reuse is safe on any stream; the choice of block only avoids needless
/// waits.
class block_pool {
public:
    block_pool(const native_context& context, memory_kind on_gpu)
        : context_(context), source_(context, on_gpu) {}

    memory_kind kind() const noexcept { return source_.kind(); }

    block* allocate(std::size_t wanted, stream_id stream, storage* user) {
        const auto lock = enter();
        const std::size_t bytes = round_up(wanted, memory_source::alignment);
        if (suits_again(bytes, stream)) return note_use(std::exchange(last_freed_, nullptr), user);
        block* found = find_ready(bytes, stream);
        if (found) return hand_out(found, bytes, user);
        if (arena_for(bytes) == arena::large) release_outgrown(bytes);
        found = grow(bytes, arena_for(bytes));
        if (!found) found = find_behind_wait(bytes, true);
        if (!found) {
            release_unused();
            found = grow(bytes, arena_for(bytes));
        }
        if (!found) found = find_behind_wait(bytes, false);
        if (!found) refuse(wanted);
        return hand_out(found, bytes, user);
    }

    /// Null when no cached block will do.
    block* try_allocate(std::size_t wanted, stream_id stream, storage* user) {
        const auto lock = enter();
        const std::size_t bytes = round_up(wanted, memory_source::alignment);
        block* found = find_ready(bytes, stream);
        if (!found) found = find_behind_wait(bytes, false);
        return found ? hand_out(found, bytes, user) : nullptr;
    }

    /// The caller has put the work that last used the block into its `pending`.
    void free(block* freed) noexcept {
        if (context_.is_forked()) return;
        const std::lock_guard lock{mutex_};
        stats_.in_use -= freed->bytes;
        stats_.cached += freed->bytes;
        freed->user = nullptr;
        file_last_freed();
        if (std::exchange(last_handed_out_, nullptr) != freed) return free_.give(freed);
        freed->update_claim();
        last_freed_ = freed;
    }

    void reserve(std::size_t wanted) {
        const auto lock = enter();
        const std::size_t bytes = round_up(wanted, memory_source::alignment);
        if (bytes == 0 || grow(bytes, arena::reserved)) return;
        release_unused();
        if (!grow(bytes, arena::reserved)) refuse(wanted);
    }

    void trim() {
        const auto lock = enter();
        release_unused();
    }

    void set_limit(std::size_t bytes) {
        const auto lock = enter();
        stats_.limit = bytes;
        if (held() > bytes) release_unused();
    }

    /// Null for the driver.
    void set_allocator(std::shared_ptr<const user_allocator> chosen) {
        const auto lock = enter();
        allocator_.swap(chosen);
    }

    std::size_t free_bytes() const { return source_.free_bytes(); }

    pool_stats stats() const {
        const auto lock = enter();
        return stats_;
    }

    void reset_peak() {
        const auto lock = enter();
        stats_.peak_in_use = stats_.in_use;
    }

    /// The live storage of this pool that holds an address, if any does.
    storage* user_of(const std::byte* address) const {
        if (context_.is_forked()) return nullptr;
        const std::lock_guard lock{mutex_};
        const auto next = segments_.upper_bound(address);
        if (next == segments_.begin()) return nullptr;
        const block* piece = std::prev(next)->second;
        if (!std::less{}(address, piece->address + piece->segment_bytes)) return nullptr;
        while (address >= piece->address + piece->bytes) piece = piece->after;
        return piece->user;
    }

private:
    static constexpr std::size_t mebibyte = std::size_t{1} << 20U;
    static constexpr std::size_t segment_granularity = 2 * mebibyte;

    static std::size_t round_up(std::size_t bytes, std::size_t unit) {
        return (bytes + unit - 1) / unit * unit;
    }
    static arena arena_for(std::size_t bytes) { return bytes <= mebibyte ? arena::small : arena::large; }

    // A segment goes back to the driver only whole, so a small survivor must not settle in a huge one.
    static bool is_good_home(const block& candidate, std::size_t bytes) {
        if (candidate.arena == arena::reserved) return true;
        return candidate.arena == arena_for(bytes) &&
               candidate.segment_bytes <= std::max(64 * mebibyte, 8 * bytes);
    }

    std::unique_lock<std::mutex> enter() const {
        context_.require_same_process();
        return std::unique_lock{mutex_};
    }

    std::size_t held() const { return stats_.in_use + stats_.cached + promised_; }

    /// The user's functions may drop arrays, or wait for a thread that does, as Python's lock makes them.
    class unlocked {
    public:
        explicit unlocked(block_pool& pool, std::size_t growth = 0) : pool_(pool), growth_(growth) {
            pool_.promised_ += growth_;
            pool_.mutex_.unlock();
        }
        unlocked(const unlocked&) = delete;
        unlocked& operator=(const unlocked&) = delete;
        ~unlocked() {
            pool_.mutex_.lock();
            pool_.promised_ -= growth_;
            pool_.file_last_freed();
        }

    private:
        block_pool& pool_;
        std::size_t growth_;
    };

    [[gnu::cold]] std::byte* borrow_segment(std::size_t bytes) {
        user_allocator::segment lent;
        {
            auto chosen = allocator_;
            const unlocked meanwhile{*this, bytes};
            lent = std::exchange(chosen, nullptr)->allocate(bytes);
        }
        if (lent) borrowed_[lent.get()] = lent;
        return lent.get();
    }

    block* find_claimed_by(stream_id claim, std::size_t bytes) const {
        const auto suits = [&](const block& candidate) { return is_good_home(candidate, bytes); };
        block* found = free_.best_fit(arena_for(bytes), claim, bytes, suits);
        return found || !has_reserved_ ? found : free_.best_fit(arena::reserved, claim, bytes, suits);
    }

    bool suits_again(std::size_t bytes, stream_id stream) const {
        return last_freed_ && last_freed_->bytes == bytes && is_good_home(*last_freed_, bytes) &&
               (last_freed_->claim == stream || last_freed_->claim == block::idle);
    }

    void file_last_freed() noexcept {
        if (last_freed_) free_.give(std::exchange(last_freed_, nullptr));
    }

    block* find_ready(std::size_t bytes, stream_id stream) {
        file_last_freed();
        const auto find = [&] {
            block* found = find_claimed_by(stream, bytes);
            return found ? found : find_claimed_by(block::idle, bytes);
        };
        if (block* found = find()) return found;
        free_.refresh();
        return find();
    }

    block* find_behind_wait(std::size_t bytes, bool good_homes_only) {
        block* best = nullptr;
        const auto suits = [&](const block& candidate) {
            return !good_homes_only || is_good_home(candidate, bytes);
        };
        const auto consider = [&](arena from, stream_id claim) {
            block* found = free_.best_fit(from, claim, bytes, suits);
            if (found && (!best || found->bytes < best->bytes)) best = found;
        };
        free_.for_each_group(consider);
        if (best) return best;
        free_.merge_all();
        free_.for_each_group(consider);
        return best;
    }

    /// An array that keeps growing leaves a trail of segments that are too small for it. Only such segments
    /// go, so a loop whose sizes have stopped growing keeps what it needs.
    void release_outgrown(std::size_t bytes) {
        const std::size_t allowed = std::max(stats_.peak_in_use, stats_.in_use + bytes) + 64 * mebibyte;
        if (stats_.cached <= allowed) return;
        release_where(
            [&](const block& unused) { return unused.arena == arena::large && unused.bytes < bytes; });
    }

    block* grow(std::size_t bytes, arena into) {
        const std::size_t room = stats_.limit - std::min(held(), stats_.limit);
        if (bytes > room) return nullptr;
        // Under a tight limit a whole segment would crowd out later requests that the limit allows.
        const std::size_t rounded = round_up(bytes, segment_granularity);
        const std::size_t size = rounded <= room / 2 ? rounded : bytes;
        std::byte* address = allocator_ ? borrow_segment(size) : source_.allocate(size);
        if (!address) return nullptr;
        stats_.cached += size;
        has_reserved_ = has_reserved_ || into == arena::reserved;
        return segments_[address] = free_.add_segment(address, size, into);
    }

    block* hand_out(block* found, std::size_t bytes, storage* user) {
        free_.take(found, bytes);
        return note_use(found, user);
    }

    block* note_use(block* found, storage* user) {
        found->user = user;
        stats_.cached -= found->bytes;
        stats_.in_use += found->bytes;
        stats_.peak_in_use = std::max(stats_.peak_in_use, stats_.in_use);
        return last_handed_out_ = found;
    }

    void release_unused() {
        file_last_freed();
        free_.merge_all();
        release_where([](const block&) { return true; });
    }

    template <class Predicate>
    void release_where(Predicate is_wanted) {
        decltype(borrowed_) returning;
        for (auto next = segments_.begin(); next != segments_.end();) {
            block* first = next->second;
            if (!first->is_free || !first->is_whole_segment() || !is_wanted(*first)) {
                ++next;
                continue;
            }
            first->pending.synchronize();
            if (borrowed_.contains(first->address))
                returning.insert(borrowed_.extract(first->address));
            else
                source_.free(first->address);
            stats_.cached -= first->bytes;
            free_.remove_segment(first);
            next = segments_.erase(next);
        }
        if (returning.empty()) return;
        const unlocked meanwhile{*this};
        returning.clear();
    }

    [[noreturn]] void refuse(std::size_t wanted) const {
        const bool is_limited = stats_.limit != pool_stats{}.limit;
        throw out_of_memory(fmt::format(
            "out of {} memory{}: {} bytes requested, with {} in use, {} cached and {} free{}; drop some "
            "arrays or work in smaller pieces",
            kind() == memory_kind::device ? "GPU" : "host", allocator_ ? " in the pool's allocator" : "",
            wanted, stats_.in_use, stats_.cached, source_.free_bytes(),
            is_limited ? fmt::format(", under a limit of {}", stats_.limit) : ""));
    }

    const native_context& context_;
    memory_source source_;
    mutable std::mutex mutex_;
    free_blocks free_;
    /// Null once anything has been freed since.
    block* last_handed_out_ = nullptr;
    /// That block, if it came straight back. A loop mostly asks for it again, and a search would only find it
    /// again, so it is not yet among the free blocks.
    block* last_freed_ = nullptr;
    /// Each segment's first block, which splitting and merging both keep.
    std::map<const std::byte*, block*> segments_;
    std::shared_ptr<const user_allocator> allocator_;
    /// The segments that are not the driver's.
    std::map<const std::byte*, user_allocator::segment> borrowed_;
    /// What calls of the allocator that are under way will add. It counts against the limit.
    std::size_t promised_ = 0;
    pool_stats stats_;
    bool has_reserved_ = false;
};

} // namespace kiln::detail
