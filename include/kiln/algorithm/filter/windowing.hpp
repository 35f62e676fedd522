#pragma once

#include <kiln/algorithm/rearrange.hpp>
#include <kiln/algorithm/windows.hpp>
#include <kiln/array/copy.hpp>
#include <kiln/array/elementwise.hpp>
#include <kiln/array/evaluation.hpp>
#include <kiln/array/reductions.hpp>
#include <kiln/array/shaping.hpp>
#include <kiln/core/layout.hpp>

#include <optional>
#include <vector>

// What the filters share: their types, their edges, and their windows.

namespace kiln {

/// What lies beyond an array's ends: an index_mode or a constant, as in `pad`. @header{filter}
template <class E>
concept edges_like = std::same_as<E, index_mode> || scalar<E>;

namespace detail {

/// Of a sum of products. Integers get at least 32 bits.
constexpr dtype weighted_type(dtype x, dtype weights) {
    const dtype both = promote(x, weights);
    return is_inexact(both) || bytes_of(both) >= 4 ? both : dtype::i32;
}

template <class A, class W>
using weighted_t = type_of<weighted_type(operand_type_of<A>.type, operand_type_of<W>.type)>;

/// Of a filter that has fractions.
template <class A>
using fractional_t = std::conditional_t<is_inexact(operand_type_of<A>.type), element_of<A>, float>;

/// Padded, and converted to R.
template <class R, class T, edges_like E>
expr<R> extended(const expr<T>& x, const pad_widths& widths, E edges) {
    if constexpr (scalar<E>) {
        // T may not hold any other constant.
        if (edges != E{}) return pad(astype<R>(x), widths, edges);
        return astype<R>(pad(x, widths));
    } else {
        return astype<R>(pad(x, widths, edges));
    }
}

/// A window's length along each axis of an array.
class filter_window {
public:
    /// One length serves all axes.
    filter_window(std::string_view operation, const shape& given, const shape& array) {
        if (given.rank() != 1 && given.rank() != array.rank()) {
            throw shape_error(
                fmt::format("{}: size {} does not suit shape {}; give one size, or one for each axis",
                            operation, to_string(given), to_string(array)));
        }
        if (std::ranges::any_of(given, [](std::int64_t length) { return length < 1; }))
            throw value_error(
                fmt::format("{}: size {} is not positive; give 1 or more", operation, to_string(given)));
        for (int axis = 0; axis < array.rank(); ++axis) {
            lengths_.push_back(given[given.rank() == 1 ? 0 : axis]);
            if (lengths_[axis] > 1) long_axes_.push_back(axis);
        }
        size_ = checked_size(operation, lengths_);
    }

    static filter_window along(std::string_view operation, int axis, std::int64_t length,
                               const shape& array) {
        shape lengths = array;
        for (int each = 0; each < array.rank(); ++each) lengths[each] = each == axis ? length : 1;
        return {operation, lengths, array};
    }

    const shape& lengths() const { return lengths_; }
    std::int64_t size() const { return size_; }

    /// Whether the array's axes and the window's can be those of one expression.
    bool fits_rank() const { return lengths_.rank() + long_axes_.rank() <= max_rank; }
    void require_rank(std::string_view operation) const {
        if (fits_rank()) return;
        throw shape_error(fmt::format(
            "{}: rank {} and a window over {} axes make more than {} axes; merge some with reshape",
            operation, lengths_.rank(), long_axes_.rank(), max_rank));
    }

    /// With which each element is the middle of its window. Of two middles it is the later, unless
    /// `is_flipped`.
    pad_widths margins(bool is_flipped = false) const {
        shape before, after;
        for (const std::int64_t length : lengths_) {
            before.push_back((length - (is_flipped ? 1 : 0)) / 2);
            after.push_back(length - 1 - before[-1]);
        }
        return pad_widths::each_axis(before, after);
    }

    /// The windows, whose own axes are those longer than 1.
    template <class T>
    expr<T> slide_over(const expr<T>& padded) const {
        shape long_lengths;
        for (const std::int64_t axis : long_axes_) long_lengths.push_back(lengths_[axis]);
        return sliding_window_view(padded, long_lengths, long_axes_);
    }

    axes own_axes() const {
        axes last;
        for (int i = 0; i < long_axes_.rank(); ++i) last.push_back(lengths_.rank() + i);
        return last;
    }

    /// The sum of each window's products with weights of the window's size.
    template <class R>
    expr<widened<R>> weigh(const expr<widened<R>>& padded, const expr<R>& weights) const {
        return reduce_wide<reductions::sum, R>(slide_over(padded) * astype<widened<R>>(squeeze(weights)),
                                               own_axes(), {});
    }

private:
    shape lengths_;
    axes long_axes_;
    std::int64_t size_ = 1;
};

/// Runs `pass(input, window)` once for a small window, and else along each axis. Each result replaces the
/// last, so one array is scratch.
template <class R, class T, class Pass>
gpu_array<R> filter_by_axes(std::string_view operation, const expr<T>& x, const filter_window& window,
                            Pass pass) {
    constexpr std::int64_t most_at_once = 49;
    if (x.size() == 0) return eval(astype<R>(x));
    if (window.size() <= most_at_once && window.fits_rank()) return eval(pass(x, window));
    std::optional<gpu_array<R>> result;
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (window.lengths()[axis] == 1) continue;
        const auto line = filter_window::along(operation, axis, window.lengths()[axis], x.shape());
        line.require_rank(operation);
        result.emplace(result ? eval(pass(expr<R>{*result}, line)) : eval(pass(x, line)));
    }
    return std::move(result).value();
}

inline void require_same_rank(std::string_view operation, const shape& x, const shape& weights) {
    if (x.rank() == weights.rank()) return;
    throw shape_error(
        fmt::format("{}: weights of shape {} do not have the rank of shape {}; add axes with newaxis",
                    operation, to_string(weights), to_string(x)));
}

inline void require_elements(std::string_view operation, std::string_view what, const shape& extents) {
    if (std::ranges::count(extents, 0) > 0)
        throw shape_error(
            fmt::format("{}: {} shape {}; give at least one element", operation, what, to_string(extents)));
}

template <class T>
expr<T> conjugated(const expr<T>& weights) {
    if constexpr (complex_number<T>)
        return conj(weights);
    else
        return weights;
}

} // namespace detail
} // namespace kiln
