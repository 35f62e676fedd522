#pragma once

#include <kiln/algorithm/histogram.hpp>
#include <kiln/algorithm/passes.hpp>
#include <kiln/core/config.hpp>

namespace kiln::detail {

KILN_API node_ptr count_in_bins(std::string_view operation, const index_expr& bins, const node_ptr& weights,
                                std::int64_t count) {
    if (weights && weights->extents != bins.shape()) {
        throw shape_error(
            fmt::format("{}: weights of shape {} do not match shape {}; give one for each element", operation,
                        to_string(weights->extents), to_string(bins.shape())));
    }
    context_state& where = device_of(operation, {node_of(bins), weights ? weights : node_of(bins)});
    node_ptr totals = make_array(operation, weights ? dtype::f64 : dtype::i64, count, context{where});
    clear(region_of(*totals), stream_for(where));
    scatter(totals, bins, weights, &operation_for<ops::add, double, double>);
    return totals;
}

KILN_API node_ptr bincount(const index_expr& bins, const node_ptr& weights, std::int64_t least_length) {
    if (bins.rank() != 1)
        throw shape_error(fmt::format("bincount: shape {} does not have one axis; flatten it with ravel",
                                      to_string(bins.shape())));
    if (least_length < 0) throw value_error(fmt::format("bincount: minlength {} is negative", least_length));
    if (bins.size() == 0) return count_in_bins("bincount", bins, weights, least_length);

    refuse_unless_host_may_read("bincount");
    const stream_scope together =
        on_device_of("bincount", {node_of(bins), weights ? weights : node_of(bins)});
    // As unsigned numbers, the negative ones are the largest.
    const auto largest = static_cast<std::int64_t>(kiln::max(astype<std::uint64_t>(bins)).item());
    if (largest < 0 || largest >= max_elements)
        throw value_error(
            fmt::format("bincount: cannot count {}; the numbers must be from 0 to 2^58 - 1", largest));
    return count_in_bins("bincount", bins, weights, std::max(largest + 1, least_length));
}

KILN_API std::array<double, 2> checked_range(std::int64_t bins, double low, double high) {
    if (bins < 1 || bins > 1 << 30)
        throw value_error(fmt::format("histogram: cannot make {} bins; ask for 1 to 2^30", bins));
    if (!(low <= high) || !std::isfinite(high - low))
        throw value_error(fmt::format(
            "histogram: cannot bin from {} to {}; the range must be finite, low end first", low, high));
    return low < high ? std::array{low, high} : std::array{low - 0.5, high + 0.5};
}

KILN_API void check_edges(const node_ptr& edges, bool (*ascend)(const node_ptr&)) {
    const shape& extents = edges->extents;
    if (extents.rank() != 1 || extents[0] < 2)
        throw shape_error(fmt::format(
            "histogram: edges of shape {} make no bins; give two or more, on one axis", to_string(extents)));
    if (!ascend(edges)) throw value_error("histogram: the edges do not ascend; sort them, and leave out NaN");
}

} // namespace kiln::detail
