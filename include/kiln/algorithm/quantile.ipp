#pragma once

#include <kiln/algorithm/quantile.hpp>
#include <kiln/algorithm/ranks_on_gpu.hpp>
#include <kiln/algorithm/settle.hpp>
#include <kiln/core/config.hpp>

#include <set>

namespace kiln::detail {

inline std::vector<std::int64_t> ranks_around(std::span<const double> fractions, std::int64_t length) {
    std::set<std::int64_t> ranks;
    for (const double each : fractions) {
        const double place = each * static_cast<double>(length - 1);
        ranks.insert({static_cast<std::int64_t>(place), static_cast<std::int64_t>(std::ceil(place))});
    }
    return {ranks.begin(), ranks.end()};
}

/// The walked axes are the source's last. The result has those extents and one more.
inline node_ptr elements_of_ranks(std::string_view operation, const node_ptr& source, axis_set walked,
                                  const shape& extents, std::span<const std::int64_t> ranks) {
    context_state& where = state_of(context::current());
    const order_keys order{source->type, ascending, true};
    std::array keys{source};
    settle(keys);
    keys[0] = order.of(keys[0]);
    std::vector<node_ptr> pieces;
    feed(keys, source->extents, walked, where, [&](const program& code, stream_state& stream) {
        for (std::size_t done = 0; done < ranks.size(); done += most_ranks) {
            const std::span some = ranks.subspan(done, std::min(most_ranks, ranks.size() - done));
            shape own = extents;
            own.push_back(std::ssize(some));
            pieces.push_back(make_array(operation, keys[0]->type, own, context{where}));
            rank_finder{code, order, some, *pieces.back(), stream}.run();
        }
    });
    return order.elements_of(pieces.size() == 1 ? pieces[0] : concatenate(pieces, -1));
}

KILN_API ranked_lines rank_lines(std::string_view operation, const node_ptr& source,
                                 const reduction_request& request, std::span<const double> fractions) {
    const shape& original = source->extents;
    auto [over, extents] = reduced_shape(operation, original, request);
    axes reduced, last_places;
    std::int64_t length = 1;
    for (int axis = 0; axis < original.rank(); ++axis) {
        if (!over.contains(axis)) continue;
        reduced.push_back(axis);
        length *= original[axis];
    }
    for (int place = -reduced.rank(); place < 0; ++place) last_places.push_back(place);

    const stream_scope together = on_device_of(operation, {source});
    const bool are_last =
        length == source->size || reduced.empty() || reduced[0] == original.rank() - reduced.rank();
    const node_ptr lines = are_last ? source : evaluate(make_moveaxis(source, reduced, last_places));
    std::vector<std::int64_t> ranks = ranks_around(fractions, length);
    // For more ranks, a sort is quicker.
    const std::size_t most = length <= 4096 ? most_ranks : 3 * most_ranks;
    if (source->size > 0 && ranks.size() <= most && !context::current().device().is_host()) {
        const axis_set walked = axis_set::of(operation, are_last ? reduced : last_places, original.rank());
        return {elements_of_ranks(operation, lines, walked, extents, ranks), length, std::move(ranks)};
    }
    extents.push_back(length);
    if (length == source->size) return {make_reshape(sort(source, {operation}).keys, extents), length, {}};
    return {sort(make_reshape(lines, extents), {operation, -1}).keys, length, {}};
}

KILN_API void check_fractions(std::span<const double> fractions) {
    if (fractions.empty()) throw value_error("quantile: there are no fractions; give at least one");
    for (const double each : fractions) {
        if (!(each >= 0 && each <= 1))
            throw value_error(
                fmt::format("quantile: {} is not from 0 to 1; divide a percentage by 100", each));
    }
}

} // namespace kiln::detail
