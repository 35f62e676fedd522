#pragma once

#include <kiln/exec/batch/queued_statement.hpp>
#include <kiln/exec/cuda/kernel/transcript.hpp>

#include <cstring>

namespace kiln::detail {

/// A storage of a group, and the first element that the group names in it.
struct bound_array {
    storage* memory;
    const std::byte* origin;
};

/// The launches of a group that was planned before, to repeat for other arrays and scalars.
class known_plan {
public:
    /// Nothing if its temporaries are so large that they should be freed as early as a planner does.
    static std::optional<known_plan> from(const transcript& notes, std::span<const bound_array> arrays) {
        constexpr std::size_t most_temporary_bytes = std::size_t{16} << 20U;
        known_plan plan;
        std::vector<transcript::memory> slots;
        for (const bound_array& each : arrays)
            slots.push_back({each.memory, each.memory->address, each.memory->bytes});
        std::size_t temporary_bytes = 0;
        const auto slot_of = [&](const transcript::memory& used) {
            const auto slot = static_cast<std::size_t>(std::ranges::find(slots, used) - slots.begin());
            if (slot < slots.size()) return slot;
            slots.push_back(used);
            plan.temporaries_.push_back({used.bytes, used.is_zeroed_scratch});
            temporary_bytes += used.bytes;
            return slot;
        };
        for (const transcript::launch& each : notes.launches) {
            launch& made = plan.launches_.emplace_back(
                launch{each.kernel, each.size, each.takes, each.words, each.scalars});
            for (const auto& [word, into] : each.pointers) {
                const std::size_t slot = slot_of(into);
                made.pointers.push_back(
                    {word, slot,
                     each.words[word] - word_for(slot < arrays.size() ? arrays[slot].origin : into.address)});
            }
            for (const auto& [used, intent] : each.accesses)
                made.accesses.emplace_back(slot_of(used), intent);
        }
        return temporary_bytes <= most_temporary_bytes ? std::optional{std::move(plan)} : std::nullopt;
    }

    /// Buffers, so that a repeat allocates nothing on the host.
    struct workspace {
        std::vector<bound_array> slots;
        std::vector<storage_ptr> temporaries;
        std::vector<access> accesses;
        /// By their labels, less 1.
        std::vector<const scalar_value*> scalars;
        bool has_launched = false;
    };

    /// The workspace has the group's arrays and scalars, and gets the temporaries.
    void run(workspace& room, stream_state& stream) {
        for (const auto [bytes, is_zeroed] : temporaries_) {
            const storage_ptr& made = room.temporaries.emplace_back(
                is_zeroed ? stream.zeroed_scratch(bytes) : allocate_storage(stream.context, bytes, stream));
            room.slots.push_back({made.get(), made->address});
        }
        for (launch& each : launches_) {
            for (const auto [word, slot, distance] : each.pointers)
                each.words[word] = word_for(room.slots[slot].origin) + distance;
            for (const auto [word, label] : each.scalars) {
                const scalar_value& given = *room.scalars[label - 1U];
                std::memcpy(&each.words[word], given.bytes.data(), sizeof(argument_word));
                if (bytes_of(given.type) > sizeof(argument_word))
                    std::memcpy(&each.words[word], given.bytes.data(), given.bytes.size());
            }
            room.accesses.clear();
            for (const auto& [slot, intent] : each.accesses)
                room.accesses.push_back({room.slots[slot].memory, intent});
            // The last word is the room for padding.
            launch_generated(stream, *each.kernel, each.size, {each.words.data(), each.words.size() - 1}, {},
                             room.accesses, each.takes);
            room.has_launched = true;
        }
    }

    std::size_t words() const {
        std::size_t count = 0;
        for (const launch& each : launches_) count += each.words.size();
        return count;
    }

private:
    struct pointer {
        std::size_t word;
        std::size_t slot;
        /// From the slot's origin. It wraps if it is negative.
        argument_word distance;
    };

    struct launch {
        const loaded_kernel* kernel;
        launch_shape size;
        duration takes;
        std::vector<argument_word> words;
        std::vector<transcript::scalar> scalars;
        std::vector<pointer> pointers{};
        std::vector<std::pair<std::size_t, use>> accesses{};
    };

    struct temporary {
        std::size_t bytes;
        bool is_zeroed;
    };

    static argument_word word_for(const std::byte* address) {
        return reinterpret_cast<std::uintptr_t>(address);
    }

    std::vector<launch> launches_;
    /// Their slots follow those of the group's arrays.
    std::vector<temporary> temporaries_;
};

} // namespace kiln::detail
