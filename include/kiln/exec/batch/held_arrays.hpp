#pragma once

#include <kiln/core/hash.hpp>
#include <kiln/exec/batch/queued_statement.hpp>
#include <kiln/runtime/graph/recorder.hpp>

namespace kiln::detail {

/// The arrays of a batch's queued statements. It has a node of its own for each view, and the statements use
/// only those. So equal views are one node, and a storage with no other reference is dead.
class held_arrays {
public:
    /// While a graph is recorded nothing runs, so other threads need not come after it.
    recorder* recording = nullptr;

    std::size_t view_count() const { return view_count_; }
    bool holds(const storage& memory) const { return find(&memory) != nullptr; }

    /// A storage that another batch must run its statements on first, if there is one.
    const storage* contested_by(const queued_statement& statement) const {
        const auto is_contested = [&](const storage* memory, use intent) {
            if (!memory->awaits_batches(intent)) return false;
            const entry* own = find(memory);
            return !own || memory->awaits_batches(intent, own->is_read ? 1 : 0, own->is_written ? 1 : 0);
        };
        if (recording) return nullptr;
        for (const queued_statement::read& each : statement.reads) {
            const storage* memory = storage_of(*each.array);
            if (is_contested(memory, use::read)) return memory;
        }
        const storage* written = storage_of(*statement.target);
        return is_contested(written, use::write) ? written : nullptr;
    }

    /// Moves the last of the queued statements from the user's arrays to the batch's.
    void hold(std::span<queued_statement> queued) {
        queued_statement& added = queued.back();
        for (queued_statement::read& each : added.reads) {
            entry& held = entry_for(*each.array, use::read);
            view& seen = view_of(held, *each.array);
            held.last_read = seen.last_use = added.place;
            each.array = seen.array.get();
        }
        entry& held = entry_for(*added.target, use::write);
        view& written = view_of(held, *added.target);
        written.last_use = added.place;
        if (queued_statement* overwritten = at(queued, std::exchange(written.last_store, added.place)))
            overwritten->needed_until = held.last_read;
        added.target = written.array.get();
        added.needed_until = forever;
    }

    /// Ends the need for the last stores to dead arrays at their last readers.
    void note_deaths(std::span<queued_statement> queued) const {
        for (const entry& held : entries()) {
            if (!held.is_written || !is_dead(held)) continue;
            for (const view& each : held.views) {
                if (queued_statement* store = at(queued, each.last_store))
                    store->needed_until = held.last_read;
            }
        }
    }

    std::size_t dead_bytes() const {
        std::size_t bytes = 0;
        for (const entry& held : entries()) bytes += is_dead(held) ? held.memory->bytes : 0;
        return bytes;
    }

    /// Lets go of what only the statements up to that one use.
    void release_up_to(serial last) noexcept {
        const auto is_unused = [&](const view& each) { return each.last_use <= last; };
        for (std::size_t i = count_; i-- > 0;) {
            entry& held = entries_[i];
            // Its last view may take the storage with it.
            const bool is_over = std::ranges::all_of(held.views, is_unused);
            if (is_over && held.is_read && !recording) --held.memory->queued_readers;
            if (is_over && held.is_written && !recording) --held.memory->queued_writers;
            view_count_ -= std::erase_if(held.views, is_unused);
            if (is_over && i != --count_) std::swap(held, entries_[count_]);
        }
    }

private:
    struct view {
        node_ptr array;
        /// Saves a look at the node.
        std::int64_t offset;
        serial last_use = 0;
        serial last_store = 0;
    };

    struct entry {
        storage* memory = nullptr;
        std::vector<view> views;
        /// Of any of the views.
        serial last_read = 0;
        bool is_read = false;
        bool is_written = false;
    };

    bool is_dead(const entry& held) const {
        const std::size_t others = held.memory->references.count() - held.views.size();
        if (!recording) return others == 0;
        return !recording->may_carry_over(*held.memory) && others == (recording->holds(held.memory) ? 1 : 0);
    }

    static queued_statement* at(std::span<queued_statement> queued, serial place) {
        return !queued.empty() && place >= queued.front().place ? &queued[place - queued.front().place]
                                                                : nullptr;
    }

    std::span<const entry> entries() const { return {entries_.data(), count_}; }

    const entry* find(const storage* memory) const {
        std::uint16_t& hint = hints_[mixed(0, reinterpret_cast<std::uintptr_t>(memory)) % hints_.size()];
        if (hint < count_ && entries_[hint].memory == memory) return &entries_[hint];
        if (!recording && !memory->awaits_batches(use::write)) return nullptr;
        const auto found = std::ranges::find(entries(), memory, &entry::memory);
        hint = static_cast<std::uint16_t>(found - entries().begin());
        return found != entries().end() ? &*found : nullptr;
    }

    entry& entry_for(const node& array, use intent) {
        storage* memory = storage_of(array);
        auto* held = const_cast<entry*>(find(memory));
        if (!held) {
            if (count_ == entries_.size()) entries_.emplace_back();
            held = &entries_[count_++];
            *held = {memory, std::move(held->views)};
        }
        const bool is_write = intent == use::write;
        if (!std::exchange(is_write ? held->is_written : held->is_read, true) && !recording)
            ++(is_write ? memory->queued_writers : memory->queued_readers);
        return *held;
    }

    view& view_of(entry& held, const node& array) {
        const node::leaf& elements = *array.as<node::leaf>();
        const auto is_same = [&](const node& other) {
            const axis_values& strides = other.as<node::leaf>()->place.strides;
            return other.type == array.type && other.extents == array.extents &&
                   std::equal(strides.values.begin(), strides.values.begin() + array.extents.rank(),
                              elements.place.strides.values.begin());
        };
        for (view& each : held.views) {
            if (each.offset == elements.place.offset && is_same(*each.array)) return each;
        }
        node_ptr own = make_leaf(elements, array.type, array.extents, array.size, array.context);
        ++view_count_;
        return held.views.emplace_back(view{std::move(own), elements.place.offset});
    }

    /// Those beyond the count keep their memory for later.
    std::vector<entry> entries_;
    std::size_t count_ = 0;
    std::size_t view_count_ = 0;
    /// By a storage's hash, where it was last found.
    mutable std::array<std::uint16_t, 512> hints_{};
};

} // namespace kiln::detail
