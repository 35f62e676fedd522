#pragma once

#include <kiln/algorithm/passes.hpp>
#include <kiln/algorithm/segments/segment_request.hpp>
#include <kiln/algorithm/sparse/pattern.hpp>
#include <kiln/algorithm/unique.hpp>
#include <kiln/array/reductions.hpp>
#include <kiln/core/config.hpp>

namespace kiln::detail {

inline void require_matrix(std::string_view operation, const shape& extents) {
    checked_size(operation, extents);
    if (extents.rank() != 2)
        throw shape_error(fmt::format("{}: shape {} does not have two axes", operation, to_string(extents)));
}

/// Negative ones do not count from the end, as in SciPy.
inline void check_coordinates(std::string_view operation, const index_expr& given, const node& values,
                              const shape& extents, int axis) {
    const std::string_view what = axis == 0 ? "row" : "column";
    if (given.rank() != 1 || given.shape() != values.extents) {
        throw shape_error(
            fmt::format("{}: {}s of shape {} and values of shape {} are not two vectors of one length",
                        operation, what, to_string(given.shape()), to_string(values.extents)));
    }
    const expr<bool> is_outside = given < 0 || given >= extents[axis];
    if (!any_of(is_outside).item()) return;
    const std::int64_t entry = argmax(is_outside).item();
    throw index_error(fmt::format("{}: entry {} has {} {}, which is out of range for shape {}", operation,
                                  entry, what, given(entry).item(), to_string(extents)));
}

inline sparse_pattern stored_pattern(const index_expr& offsets, const index_expr& columns,
                                     const shape& extents) {
    const auto stored = [](const index_expr& numbers, std::int64_t largest) {
        return evaluate(std::in_range<std::int32_t>(largest) ? node_of(astype<std::int32_t>(numbers))
                                                             : node_of(numbers));
    };
    return {extents, stored(offsets, columns.size()), stored(columns, extents[1])};
}

/// For ascending row-major positions.
inline sparse_pattern pattern_at(const gpu_array<std::int64_t>& places, const shape& extents) {
    return stored_pattern(searchsorted(places, positions("csr_matrix", extents[0] + 1) * extents[1]),
                          places % std::max<std::int64_t>(extents[1], 1), extents);
}

KILN_API sorted_entries sort_entries(const index_expr& rows, const index_expr& columns,
                                     const node_ptr& values, const shape& extents) {
    constexpr std::string_view name = "from_coo";
    require_matrix(name, extents);
    const stream_scope together = on_device_of(name, {node_of(rows), node_of(columns), values});
    check_coordinates(name, rows, *values, extents, 0);
    check_coordinates(name, columns, *values, extents, 1);
    const sorted in_order =
        sort(node_of(rows * extents[1] + columns),
             {.operation = name, .items = values, .key_bytes = bytes_to_hold(extents[0] * extents[1])});
    const gpu_array<std::int64_t> keys{in_order.keys};
    const gpu_array<std::int64_t> starts = flatnonzero(starts_a_run(keys));
    gpu_array<std::int64_t> runs = full<std::int64_t>(starts.size() + 1, keys.size());
    runs(slice{{}, -1}) = starts;
    return {pattern_at(kiln::take(keys, starts, clamp), extents), in_order.items, node_of(runs)};
}

KILN_API sparse_pattern checked_pattern(const index_expr& offsets, const index_expr& columns,
                                        const node& values, const shape& extents) {
    constexpr std::string_view name = "from_csr";
    require_matrix(name, extents);
    const stream_scope together =
        on_device_of(name, {node_of(offsets), node_of(columns), node_ptr::share(const_cast<node*>(&values))});
    if (offsets.shape() != shape{extents[0] + 1}) {
        throw shape_error(fmt::format(
            "from_csr: offsets of shape {} do not suit shape {}; give one for each row, and one more",
            to_string(offsets.shape()), to_string(extents)));
    }
    check_coordinates(name, columns, values, extents, 1);
    check_offsets(name, offsets, values.size);
    if (!(offsets(0) == 0 && offsets(-1) == values.size).item())
        throw value_error(
            fmt::format("from_csr: the offsets must start at 0, and end at the {} entries", values.size));
    return stored_pattern(offsets, columns, extents);
}

KILN_API std::pair<sparse_pattern, node_ptr> nonzero_entries(const expr<bool>& is_kept,
                                                             const node_ptr& dense) {
    require_matrix("from_dense", dense->extents);
    const stream_scope together = on_device_of("from_dense", {dense});
    const gpu_array<std::int64_t> places = flatnonzero(is_kept);
    return {pattern_at(places, dense->extents), take(dense, places, {"from_dense"})};
}

} // namespace kiln::detail
