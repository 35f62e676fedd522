#pragma once

#include <kiln/core/callback.hpp>

#include <array>
#include <cstdint>
#include <string_view>

// A form is all that decides a kernel's source, beside its program's steps and types.

namespace kiln::detail {

/// How a thread reaches an array's elements in a chunk of consecutive points.
enum class access_pattern : std::uint8_t {
    /// One address for each point. Always right.
    strided,
    /// One aligned vector.
    packed,
    /// One element for all points.
    repeated,
    /// Through a tile.
    staged,
    /// A packed counter whose chunks start at multiples of their length.
    aligned,
    /// Consecutive elements at any alignment, cut from the vectors that hold them.
    shifted
};

/// The part of a form that every family has. It has no padding, and is compared as bytes.
struct kernel_form {
    static constexpr std::size_t max_arrays = 57;

    int threads = 256;
    /// Blocks that must fit a multiprocessor at once, which decides how many registers the compiler may use.
    /// 0 leaves that to it.
    int resident_blocks = 0;
    /// Consecutive points in a chunk.
    int width = 1;
    /// Chunks, or rows, that a thread reads before it uses the first.
    int unroll = 1;

    /// No chunk crosses the end of its axis.
    bool chunks_stay_in_rows = true;
    bool has_wide_indices = false;
    /// Vectors leave the cache first, so that it keeps what the steps read at computed places.
    bool spares_cache = false;

    /// Inputs, then outputs.
    std::array<access_pattern, max_arrays> patterns{};

    /// The points that a block reads at once.
    int tile_size() const { return threads * width * unroll; }
};

/// A value in a family's own part of the form.
struct setting {
    template <std::integral I>
    setting(I given) : value(static_cast<std::int64_t>(given)), is_truth(std::same_as<I, bool>) {}

    std::int64_t value;
    bool is_truth;
};

/// Takes a setting and the placeholder that it fills. One that only the writer reads needs no name.
using form_list = callback<std::string_view, setting>;

} // namespace kiln::detail
