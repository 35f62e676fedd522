#pragma once

#include <kiln/ops/definition.hpp>

#include <algorithm>

// Operations on indices, and those that reach memory through an address. None widens half or bfloat16.

namespace kiln::detail::ops {

template <class T>
const T* elements_at(std::uint64_t address) {
    return reinterpret_cast<const T*>(address);
}

/// The element at an offset from an address.
template <class T>
struct take {
    static constexpr typed_name name{"take_", dtype_of<T>};
    static constexpr definition is{
        name.text(), type_rule::promoted, cost{4}, {.any = "((const $R*)a)[b]"}, operation_kind::gather};
    static T host(std::uint64_t address, std::int64_t offset) { return elements_at<T>(address)[offset]; }
};

/// These five bring an index into [0, extent), which is not empty.
struct wrap_index {
    static constexpr definition is{"wrap",
                                   type_rule::promoted,
                                   cost{14},
                                   {.any = R"(
if (a < 0) a += b;
if (a >= 0 && a < b) return a;
return a % b < 0 ? a % b + b : a % b;)"},
                                   operation_kind::wrapped_index};
    static std::int64_t host(std::int64_t index, std::int64_t extent) {
        if (index >= 0 && index < extent) return index;
        return index % extent < 0 ? index % extent + extent : index % extent;
    }
};

struct clamp_index {
    static constexpr definition is{"clamp",
                                   type_rule::promoted,
                                   cost{8},
                                   {.any = "a < 0 ? 0 : a < b ? a : b - 1"},
                                   operation_kind::clamped_index};
    static std::int64_t host(std::int64_t index, std::int64_t extent) {
        return std::clamp<std::int64_t>(index, 0, extent - 1);
    }
};

/// The extent is at least 2.
struct reflect_index {
    static constexpr definition is{"reflect",
                                   type_rule::promoted,
                                   cost{18},
                                   {.any = R"(
const long long period = 2 * b - 2;
if (a <= -period || a >= period) a %= period;
if (a < 0) a = -a;
return a < b ? a : period - a;)"},
                                   operation_kind::reflected_index};
    static std::int64_t host(std::int64_t index, std::int64_t extent) {
        const std::int64_t phase = wrap_index::host(index, 2 * extent - 2);
        return std::min(phase, 2 * extent - 2 - phase);
    }
};

struct symmetric_index {
    static constexpr definition is{"symmetric",
                                   type_rule::promoted,
                                   cost{18},
                                   {.any = R"(
if (a < 0) a = -1 - a;
if (a >= 2 * b) a %= 2 * b;
return a < b ? a : 2 * b - 1 - a;)"},
                                   operation_kind::symmetric_index};
    static std::int64_t host(std::int64_t index, std::int64_t extent) {
        const std::int64_t phase = wrap_index::host(index, 2 * extent);
        return std::min(phase, 2 * extent - 1 - phase);
    }
};

/// A negative index counts from the end. One out of range sets an int64 at an address.
struct check_index {
    static constexpr definition is{"check", type_rule::promoted, cost{10}, {.any = R"(
if (a >= -b && a < b) return a < 0 ? a + b : a;
*(long long*)c = 1;
return 0;)"}};
    static std::int64_t host(std::int64_t index, std::int64_t extent, std::uint64_t alarm) {
        if (index >= -extent && index < extent) return index < 0 ? index + extent : index;
        __atomic_store_n(reinterpret_cast<std::int64_t*>(alarm), 1, __ATOMIC_RELAXED);
        return 0;
    }
};

struct is_within {
    static constexpr definition is{
        "within", type_rule::promoted, cost{2}, {.any = "($U)a < ($U)b"}, operation_kind::range_test};
    static bool host(std::int64_t index, std::int64_t extent) { return index >= 0 && index < extent; }
};

/// How many of the sorted elements at an address come before a value, or with `takes_equal`, not after it.
/// NaN is last.
struct search_sorted {
    static constexpr definition is{"searchsorted", type_rule::promoted, cost{380}, {.real = R"(
const auto is_before = [](auto x, auto y) { return x < y || (y != y && x == x); };
long long first = 0;
for (long long count = c; count > 0; count /= 2) {
    const $T middle = ((const $T*)b)[first + count / 2];
    if (d ? is_before(a, middle) : !is_before(middle, a)) continue;
    first += count / 2 + 1;
    --count;
}
return first;)"}};
    template <class T>
    static std::int64_t host(T value, std::uint64_t address, std::int64_t count, bool takes_equal) {
        const auto is_before = [](auto x, auto y) { return x < y || (std::isnan(+y) && !std::isnan(+x)); };
        const T* first = elements_at<T>(address);
        return (takes_equal ? std::upper_bound(first, first + count, value, is_before)
                            : std::lower_bound(first, first + count, value, is_before)) -
               first;
    }
};

inline constexpr device_helper ended_search{R"(
// Eight parts at a time, since each round waits for memory.
template <class Offset>
long long count_ended(long long item, const Offset* offsets, long long count) {
    long long first = 0;
    while (count > 0) {
        const long long part = count / 8 + 1;
        int passed = 0;
#pragma unroll
        for (int i = 1; i < 8; ++i) {
            const long long segment = first + min(i * part, count) - 1;
            passed += (offsets[segment + 1] < item - segment) & (i * part <= count);
        }
        first += passed * part;
        count = passed < 7 ? min(part - 1, count - passed * part) : count - 7 * part;
    }
    return first;
}
)"};

/// How many of c segments, whose offsets are at an address, end before item a of the list that merges their
/// ends with their elements.
template <class Offset>
struct count_ended {
    static constexpr definition is{sizeof(Offset) == 4 ? "ended_int32" : "ended_int64",
                                   type_rule::promoted,
                                   cost{380},
                                   {.any = {sizeof(Offset) == 4 ? "count_ended(a, (const int*)b, c)"
                                                                : "count_ended(a, (const long long*)b, c)",
                                            ended_search}}};
    static std::int64_t host(std::int64_t item, std::uint64_t address, std::int64_t count) {
        const Offset* ends = elements_at<Offset>(address) + 1;
        return std::partition_point(ends, ends + count,
                                    [&](const Offset& end) { return end < item - (&end - ends); }) -
               ends;
    }
};

/// Which of `last + 1` equal bins holds a value, or -1. The edges decide: the estimate is far off where the
/// type is too coarse for the bins, or its arithmetic overflows.
struct find_bin {
    static constexpr definition is{"bin", type_rule::promoted, cost{20}, {.floating = R"(
if (!(a >= c && a <= d)) return -1;
const $T estimate = (a - c) * e;
const $T* edges = (const $T*)b;
int bin = estimate < f ? (int)estimate : f;
if (a >= edges[bin] && (a < edges[bin + 1] || bin == f)) return bin;
bin = 0;
#pragma unroll 1
for (int last = f; bin < last;) {
    const int middle = last - (last - bin) / 2;
    if (a >= edges[middle]) bin = middle;
    else last = middle - 1;
}
return bin;)"}};
    template <class T>
    static std::int64_t host(T value, std::uint64_t address, T low, T high, T bins_per_unit,
                             std::int32_t last) {
        if (!(value >= low && value <= high)) return -1;
        const T estimate = (value - low) * bins_per_unit;
        const T* edges = elements_at<T>(address);
        const std::int32_t bin = estimate < static_cast<T>(last) ? static_cast<std::int32_t>(estimate) : last;
        if (value >= edges[bin] && (value < edges[bin + 1] || bin == last)) return bin;
        return std::upper_bound(edges + 1, edges + 1 + last, value) - (edges + 1);
    }
};

} // namespace kiln::detail::ops
