#pragma once

#include <kiln/algorithm/take.hpp>

// Writing at computed indices. All indices and values are read before anything is written.

namespace kiln {
namespace detail {

/// Where a kernel adds or writes: an offset from the target's lowest element, or a negative number for
/// nowhere. A null `add` replaces, and null values count.
void scatter(const node_ptr& target, const index_expr& offsets, const node_ptr& values, const operation* add);

/// The layout that gives an array's elements those offsets.
layout layout_to_write(const node& target);
/// Replaces, and of equal offsets the last wins. The values broadcast.
void write_in_order(std::string_view operation, const node_ptr& target, const index_expr& offsets,
                    const node_ptr& values);

void put(const node_ptr& target, const index_expr& indices, const node_ptr& values, const picking& how);
void add_at(const node_ptr& target, const index_expr& indices, const node_ptr& values, const index_mode* mode,
            const operation& add);

/// The totals in float that some values add to rows of a target, which they leave as it is.
struct row_totals {
    /// Null for every row in turn. Equal rows have equal totals.
    node_ptr rows;
    expr<float> old_values;
    expr<float> totals;
};
row_totals total_by_row(const expr<float>& target, const index_expr& indices, const expr<float>& values,
                        const index_mode* mode);
/// Rows may repeat, if their values do too.
void put_rows(const node_ptr& target, const node_ptr& rows, const node_ptr& values);

template <class A, class V>
node_ptr values_for(const V& values) {
    require_writable<A>();
    return node_to_assign<element_of<A>>(values);
}

/// Nothing, or an index_mode.
template <class... Mode>
concept optional_mode = sizeof...(Mode) <= 1 && (std::same_as<Mode, index_mode> && ...);

inline const index_mode* mode_in() { return nullptr; }
inline const index_mode* mode_in(const index_mode& mode) { return &mode; }

} // namespace detail

/// Writes values at row-major positions. Fewer values than indices are repeated. The last of equal indices
/// wins.
/// @bad_index @throws shape_error if there are no values.
/// @waits to check the indices, unless an index_mode comes last.
template <array_like A, array_like I, operand V, class... Mode>
requires detail::optional_mode<Mode...>
void put(A&& target, const I& indices, const V& values, Mode... mode) {
    detail::put(node_of(target), detail::as_indices(indices), detail::values_for<A>(values),
                {"put", {}, false, detail::mode_in(mode...)});
}

/// The reverse of take_along_axis. The values broadcast.
/// @bad_index @throws shape_error if the indices or the values do not suit the target.
/// @waits to check the indices, unless an index_mode comes last.
template <array_like A, array_like I, operand V, class... Mode>
requires detail::optional_mode<Mode...>
void put_along_axis(A&& target, const I& indices, const V& values, detail::any_integer axis, Mode... mode) {
    detail::put(node_of(target), detail::as_indices(indices), detail::values_for<A>(values),
                {"put_along_axis", std::int64_t{axis}, true, detail::mode_in(mode...)});
}

/// `target(index) += value` along axis 0, for each index, equal ones too. The values broadcast. Floating sums
/// may differ in their last digits from run to run.
/// @bad_index @throws shape_error if the values do not broadcast.
/// @waits to check the indices, unless an index_mode comes last.
template <array_like A, array_like I, operand V, class... Mode>
requires detail::optional_mode<Mode...>
void add_at(A&& target, const I& indices, const V& values, Mode... mode) {
    using T = detail::element_of<A>;
    const expr<T> terms{detail::values_for<A>(values)};
    if constexpr (detail::narrow<T>) {
        // Rounding after each term would soon stop a total from growing.
        const auto [rows, old, totals] =
            detail::total_by_row(astype<float>(target), detail::as_indices(indices), astype<float>(terms),
                                 detail::mode_in(mode...));
        detail::put_rows(node_of(target), rows, node_of(astype<T>(where(totals == 0, old, old + totals))));
    } else {
        detail::add_at(node_of(target), detail::as_indices(indices), node_of(terms), detail::mode_in(mode...),
                       detail::operation_for<detail::ops::add, T, T>);
    }
}

} // namespace kiln
