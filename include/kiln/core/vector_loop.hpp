#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

// Programs are usually built for any x86-64, so the host's loops choose wider instructions at run time.

// Hints for g++ alone: nvcc warns of them, and clang needs none.
#if defined(__clang__) || defined(__NVCC__)
#define KILN_LOOP_HINT(text)
#else
#define KILN_LOOP_HINT(text) _Pragma(text)
#endif

namespace kiln::detail {

template <class T>
using word_of = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

/// `condition ? a : b` for numbers of 4 or 8 bytes. The compiler may turn that into a branch, which then
/// keeps floating arithmetic from vectorising.
template <class T>
constexpr T bit_select(bool condition, T a, T b) {
    using word = word_of<T>;
    const word mask = word{0} - condition;
    return std::bit_cast<T>((std::bit_cast<word>(a) & mask) | (std::bit_cast<word>(b) & ~mask));
}

#ifdef __x86_64__
inline bool has_wide_vectors() { return __builtin_cpu_supports("avx2"); }

/// AVX2 brings no fused multiplication, so the results keep their bits.
template <class Work>
[[gnu::target("avx2"), gnu::flatten]] auto with_wide_vectors(Work work) {
    return work();
}
#else
inline bool has_wide_vectors() { return true; }
auto with_wide_vectors(auto work) { return work(); }
#endif

auto with_best_vectors(auto work) { return has_wide_vectors() ? with_wide_vectors(work) : work(); }

/// Sets each result to `element(i)`, which reads none of the others.
template <class Result, class Element>
void fill_in_vectors(Result* results, std::size_t count, Element element) {
    // At -O2 g++ vectorises only a loop that needs no remainder, and no test for overlap.
    const auto whole_vectors = [](Result* out, std::size_t end, Element own) {
        KILN_LOOP_HINT("GCC ivdep")
        for (std::size_t i = 0; i < end / 32 * 32; ++i) out[i] = own(i);
        return end / 32 * 32;
    };
    std::size_t done = 0;
    if (count >= 32 && has_wide_vectors())
        done = with_wide_vectors([=] { return whole_vectors(results, count, element); });
    for (; done < count; ++done) results[done] = element(done);
}

} // namespace kiln::detail
