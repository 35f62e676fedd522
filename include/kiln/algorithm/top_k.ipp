#pragma once

#include <kiln/algorithm/ranks_on_gpu.hpp>
#include <kiln/algorithm/settle.hpp>
#include <kiln/array/reductions.hpp>
#include <kiln/core/config.hpp>

namespace kiln::detail {

inline shape with_last(shape extents, std::int64_t extent) {
    extents[extents.rank() - 1] = extent;
    return extents;
}

/// Finds the positions of the least keys along the last axis, the earlier of equal ones first.
///
/// The k least lie in the k chunks whose own least keys come first, whatever the data. So one pass finds each
/// chunk's least, and two far smaller searches of the same kind remain.
template <class Key>
class least_keys {
public:
    least_keys(const order_keys& order, std::int64_t count, context_state& where)
        : order_(order), count_(count), where_(where) {}

    /// In the keys' order if they are to be `ranked`, and else in their own.
    index_expr among(const expr<Key>& keys, bool is_ranked) const {
        const std::int64_t length = keys.shape()[-1];
        const bool suits_kernel =
            !where_.is_host() && count_ <= most_least_keys && length <= longest_held_row(order_);
        constexpr std::int64_t few_keys = 1 << 22;
        if (length >= 16 * count_ && length > 512 && !(suits_kernel && keys.size() <= few_keys))
            return by_chunks(keys, is_ranked);
        return suits_kernel ? by_kernel(keys, is_ranked) : by_sorting(keys, is_ranked);
    }

private:
    index_expr by_chunks(const expr<Key>& keys, bool is_ranked) const {
        const std::int64_t length = keys.shape()[-1], chunk = chunk_for(length);
        const std::int64_t whole_chunks = length / chunk, covered = whole_chunks * chunk;
        gpu_array<Key> least{make_array("top_k", dtype_of<Key>,
                                        with_last(keys.shape(), ceil_div(length, chunk)), context{where_})};
        const axes last{-1};
        const expr<Key> windows{make_sliding_windows(node_of(keys), chunk, &last)};
        least(ellipsis, slice{0, whole_chunks}) =
            kiln::min(windows(ellipsis, slice{0, covered, chunk}, all), {-1});
        if (covered < length) least(ellipsis, -1) = kiln::min(keys(ellipsis, slice{covered, {}}), {-1});

        const index_expr chunks = among(least, false);
        const auto position_of = [&](const index_expr& candidate) {
            const int shift = std::countr_zero(static_cast<std::uint64_t>(chunk));
            return kiln::take_along_axis(chunks, candidate >> shift, -1, clamp) * chunk +
                   (candidate & (chunk - 1));
        };
        const index_expr places =
            position_of(indices_along("top_k", keys.rank(), keys.rank() - 1, count_ * chunk));
        // What lies beyond the end has the highest key and the last positions, so it is never chosen.
        const expr<Key> candidates = where(places < length, kiln::take_along_axis(keys, places, -1, clamp),
                                           std::numeric_limits<Key>::max() >>
                                               (8 * sizeof(Key) - static_cast<unsigned>(order_.bits())));
        const bool is_last = count_ * chunk <= longest_held_row(order_);
        const index_expr found =
            position_of(among(is_last ? candidates : expr<Key>{gpu_array{candidates}}, is_ranked));
        return is_ranked ? found : index_expr{gpu_array{found}};
    }

    /// It makes the two searches about as long as each other.
    std::int64_t chunk_for(std::int64_t length) const {
        return std::int64_t{1} << std::bit_width(static_cast<std::uint64_t>(length / count_)) / 2;
    }

    index_expr by_kernel(const expr<Key>& keys, bool is_ranked) const {
        const node_ptr found =
            make_array("top_k", dtype::i64, with_last(keys.shape(), count_), context{where_});
        feed({&node_of(keys), 1}, keys.shape(), axis_set::of("top_k", -1, keys.rank()), where_,
             [&](const program& code, stream_state& stream) {
                 find_least(code, order_, count_, is_ranked, *found, stream);
             });
        return index_expr{found};
    }

    index_expr by_sorting(const expr<Key>& keys, bool is_ranked) const {
        const sort_request request{.operation = "top_k",
                                   .axis = -1,
                                   .wants_keys = false,
                                   .wants_positions = true,
                                   .key_bytes = static_cast<std::size_t>(order_.bits() / 8)};
        const index_expr first = index_expr{sort(node_of(keys), request).items}(ellipsis, slice{0, count_});
        return is_ranked ? first : index_expr{kiln::sort(first)};
    }

    const order_keys& order_;
    std::int64_t count_;
    context_state& where_;
};

/// The views go to the arrays beneath a formula, since a gather from a view of one would store it.
inline node_ptr with_axis_last(const node_ptr& source, int axis) {
    if (axis == source->extents.rank() - 1) return source;
    const auto moved = [&](const node_ptr& part) {
        return part->extents.empty() ? part : make_moveaxis(with_shape(part, source->extents), axis, -1);
    };
    return rewriter{moved}(source);
}

KILN_API sorted top_k(const node_ptr& keys, std::int64_t count, std::int64_t axis, sort_order order) {
    const int along = checked_axis("top_k", axis, keys->extents.rank());
    if (count < 0 || count > keys->extents[along]) {
        throw value_error(fmt::format("top_k: cannot take {} along axis {} of shape {}; ask for 0 to {}",
                                      count, along, to_string(keys->extents), keys->extents[along]));
    }
    const stream_scope together = on_device_of("top_k", {keys});
    context_state& where = state_of(context::current());
    shape extents = keys->extents;
    extents[along] = count;
    if (count == 0 || keys->size == 0)
        return {make_array("top_k", keys->type, extents, context{where}),
                make_array("top_k", dtype::i64, extents, context{where})};

    std::array source{keys};
    settle(source);
    node_ptr rows = with_axis_last(source[0], along);
    const shape row_extents = rows->extents;
    // Chunks take one more axis.
    if (row_extents.rank() == max_rank) rows = make_reshape(evaluate(rows), {-1, row_extents[-1]});

    const order_keys ordering{keys->type, order, false};
    const node_ptr numbers = ordering.of(rows);
    const index_expr places =
        numbers->type == dtype::u32
            ? least_keys<std::uint32_t>{ordering, count, where}.among(expr<std::uint32_t>{numbers}, true)
            : least_keys<std::uint64_t>{ordering, count, where}.among(expr<std::uint64_t>{numbers}, true);
    std::array found{gather_along("top_k", rows, places, rows->extents.rank() - 1), node_of(places)};
    for (node_ptr& each : found)
        each = make_moveaxis(make_reshape(each, with_last(row_extents, count)), -1, along);
    evaluate(found);
    return {found[0], found[1]};
}

} // namespace kiln::detail
