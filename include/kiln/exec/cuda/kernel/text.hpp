#pragma once

#include <string_view>

// The parts that every generated kernel has. kernel_writer fills in each $placeholder.

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view settings = R"(constexpr int threads = $threads;
constexpr int rank = $rank;
constexpr int width = $width;
constexpr int unroll = $unroll;
constexpr bool chunks_stay_in_rows = $chunks_stay_in_rows;
constexpr bool spares_cache = $spares_cache;
using index_t = $index_type;

)"sv;

inline constexpr std::string_view indexing =
    R"(inline void wait_for_earlier_kernels() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
inline void let_later_kernels_start() { asm volatile("griddepcontrol.launch_dependents;"); }

// Divides by its extent with a multiplication and a shift.
struct axis {
    long long extent;
    unsigned long long multiplier;
    long long shift;

    index_t divide(index_t n) const { return ($multiply_high(n, multiplier) + n) >> (int)shift; }
};

struct point {
    index_t along[rank];
};

// Sets a point's indices along axes [first, end) from its row-major position among them.
template <int first, int end>
__forceinline__ point unravel(const axis (&axes)[rank], index_t position, point at) {
#pragma unroll
    for (int i = end - 1; i > first; --i) {
        const index_t outer = axes[i].divide(position);
        at.along[i] = position - outer * (index_t)axes[i].extent;
        position = outer;
    }
    if constexpr (first < end) at.along[first] = position;
    return at;
}

template <class T, int count>
struct pack {
    T at[count];
};

template <int direction, int count>
__forceinline__ pack<point, count> straight_chunk(point start) {
    pack<point, count> chunk;
#pragma unroll
    for (int i = 0; i < count; ++i, ++start.along[direction]) chunk.at[i] = start;
    return chunk;
}

// Consecutive points along the axes from `first` on.
template <int first, int count>
__forceinline__ pack<point, count> chunk_at(const axis (&axes)[rank], index_t position, const point& outer) {
    auto chunk = straight_chunk<rank - 1, count>(unravel<first, rank>(axes, position, outer));
    if constexpr (!chunks_stay_in_rows) {
#pragma unroll
        for (int i = 1; i < count; ++i) chunk.at[i] = unravel<first, rank>(axes, position + i, outer);
    }
    return chunk;
}

enum access { strided, packed, repeated };

// The machine words that move a pack.
template <int bytes> struct word;
template <> struct word<1> { using type = unsigned char; };
template <> struct word<2> { using type = unsigned short; };
template <> struct word<4> { using type = unsigned; };
template <> struct word<8> { using type = uint2; };
template <> struct word<16> { using type = uint4; };

template <class Origin>
struct strided_from {
    Origin origin;
    long long strides[rank];

    __forceinline__ Origin operator[](const point& at) const {
        index_t offset = 0;
#pragma unroll
        for (int i = 0; i < rank; ++i) offset += at.along[i] * (index_t)strides[i];
        return origin + offset;
    }
};

template <class T>
using array = strided_from<T*>;

template <access how, class T, int count>
__forceinline__ pack<T, count> load(const array<T>& from, const pack<point, count>& chunk) {
    pack<T, count> values;
    if constexpr (how == packed) {
        constexpr int bytes = sizeof values % 16 == 0 ? 16 : sizeof values & -sizeof values;
        typename word<bytes>::type words[sizeof values / bytes];
        const auto* first = (const typename word<bytes>::type*)from[chunk.at[0]];
#pragma unroll
        for (int i = 0; i < sizeof values / bytes; ++i) {
            if constexpr (spares_cache) words[i] = __ldcs(first + i);
            else words[i] = first[i];
        }
        memcpy(&values, words, sizeof values);
    } else {
#pragma unroll
        for (int i = 0; i < count; ++i) values.at[i] = *from[chunk.at[how == repeated ? 0 : i]];
    }
    return values;
}

)"sv;

inline constexpr std::string_view counter = R"(// An input whose values are its own offsets.
using counter = strided_from<long long>;

template <access how, int count>
__forceinline__ pack<long long, count> load(const counter& from, const pack<point, count>& chunk) {
    pack<long long, count> values;
#pragma unroll
    for (int i = 0; i < count; ++i) values.at[i] = how == packed ? from[chunk.at[0]] + i : from[chunk.at[i]];
    return values;
}

)"sv;

inline constexpr std::string_view aligned_counter =
    R"(// The mask changes nothing. It shows the compiler that a chunk's values differ in their last bits alone.
struct aligned_counter : counter {};

template <access how, int count>
__forceinline__ pack<long long, count> load(const aligned_counter& from, const pack<point, count>& chunk) {
    pack<long long, count> values;
#pragma unroll
    for (int i = 0; i < count; ++i) values.at[i] = how == packed ? (from[chunk.at[0]] & -count) | i : from[chunk.at[i]];
    return values;
}

)"sv;

inline constexpr std::string_view store = R"(template <access how, class T, int count>
__forceinline__ void store(const array<T>& to, const pack<point, count>& chunk, const pack<T, count>& values) {
    if constexpr (how == packed) {
        typename word<sizeof values>::type bits;
        memcpy(&bits, &values, sizeof values);
        auto* place = (decltype(bits)*)to[chunk.at[0]];
        if constexpr (spares_cache) __stcs(place, bits);
        else *place = bits;
    } else {
#pragma unroll
        for (int i = 0; i < count; ++i) *to[chunk.at[i]] = values.at[i];
    }
}

)"sv;

inline constexpr std::string_view prefetch =
    R"(inline void prefetch(const void* place) { asm volatile("prefetch.global.L2 [%0];" ::"l"(place)); }

)"sv;

// Nothing may touch memory before the wait. Nor may inputs be `const __restrict__`: the compiler could then
// move their loads above it.
inline constexpr std::string_view kernel_head =
    R"(extern "C" __global__ void __launch_bounds__($bounds)$more_attributes $kernel_name(const arguments args) {
    $before_wait
#if __CUDA_ARCH__ >= 900
    wait_for_earlier_kernels();
    let_later_kernels_start();
#endif
)"sv;

inline constexpr std::string_view arguments = R"(struct arguments {
    $argument_members
};

)"sv;

} // namespace kiln::detail::kernel_text
