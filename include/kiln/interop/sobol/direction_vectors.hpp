#pragma once

#include <kiln/interop/library/nvidia_library.hpp>

namespace kiln::detail {

/// cuRAND's tables of Joe and Kuo's direction vectors, for words of one size. Reading them needs no GPU.
template <class Word>
class direction_vectors : nvidia_library {
public:
    static constexpr std::int64_t dimensions = 20'000;
    static constexpr std::size_t bits = 8 * sizeof(Word);

    static const direction_vectors& get() {
        static const direction_vectors tables;
        return tables;
    }

    /// One for each bit of a point's Gray code.
    const Word* of(std::size_t dimension, bool is_scrambled) const {
        return (is_scrambled ? scrambled_ : plain_) + dimension * bits;
    }

    /// The scrambled sequence's first point.
    Word scrambled_start(std::size_t dimension) const { return starts_[dimension]; }

private:
    // The functions are spelled out, because curand.h brings all of the CUDA runtime's headers.
    direction_vectors() : nvidia_library({"cuRAND", "libcurand", "libcurand.so.10", "libcurand.so.10"}, 12) {
        constexpr bool is_short = bits == 32;
        constexpr int plain_set = is_short ? 101 : 103;
        const auto vectors = find<int (*)(Word**, int)>(is_short ? "curandGetDirectionVectors32"
                                                                 : "curandGetDirectionVectors64");
        const auto starts =
            find<int (*)(Word**)>(is_short ? "curandGetScrambleConstants32" : "curandGetScrambleConstants64");
        for (const int status :
             {vectors(&plain_, plain_set), vectors(&scrambled_, plain_set + 1), starts(&starts_)}) {
            if (status != 0) fail("sobol", fmt::format("status {}", status), false);
        }
    }

    Word* plain_ = nullptr;
    Word* scrambled_ = nullptr;
    Word* starts_ = nullptr;
};

} // namespace kiln::detail
