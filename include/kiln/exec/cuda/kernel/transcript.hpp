#pragma once

#include <kiln/jit/launch.hpp>

namespace kiln::detail {

/// The launches of one statement, with the origin of each argument that another such statement may change.
struct transcript {
    /// A storage as it was then. A temporary's may since have become another.
    struct memory {
        const storage* identity = nullptr;
        const std::byte* address = nullptr;
        std::size_t bytes = 0;
        /// It keeps the stream's scratch apart from a temporary that had the same block.
        bool is_zeroed_scratch = false;

        bool operator==(const memory&) const = default;
    };

    struct pointer {
        std::size_t word;
        memory into;
    };

    struct scalar {
        std::size_t word;
        std::uint16_t label;
    };

    struct launch {
        const loaded_kernel* kernel = nullptr;
        launch_shape size;
        duration takes{};
        std::vector<argument_word> words;
        std::vector<pointer> pointers;
        std::vector<scalar> scalars;
        std::vector<std::pair<memory, use>> accesses;
        const storage* zeroed_scratch = nullptr;

        memory seen(const storage& used) const {
            return {&used, used.address, used.bytes, &used == zeroed_scratch};
        }
    };

    std::vector<launch> launches{};
    /// Whether the plan may have relied on the scalars' values, or on how the arrays are aligned.
    bool has_looked_closely = false;

    [[gnu::cold]] void note_argument(std::size_t word, const storage* points_into, std::uint16_t label = 0) {
        launch& last = launches.back();
        if (points_into) last.pointers.push_back({word, last.seen(*points_into)});
        if (label > 0) last.scalars.push_back({word, label});
    }

    [[gnu::cold]] void finish_launch(const loaded_kernel& kernel, const launch_shape& size, duration takes,
                                     std::span<const argument_word> words, std::span<const access> accesses) {
        launch& last = launches.back();
        last.kernel = &kernel;
        last.size = size;
        last.takes = takes;
        last.words.assign(words.begin(), words.end());
        // The driver also reads the padding that may end a parameter.
        last.words.push_back(0);
        for (const access& each : accesses) {
            if (each.memory) last.accesses.emplace_back(last.seen(*each.memory), each.intent);
        }
    }
};

} // namespace kiln::detail
