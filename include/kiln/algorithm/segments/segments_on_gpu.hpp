#pragma once

#include <kiln/algorithm/lambda/ordered_on_gpu.hpp>
#include <kiln/algorithm/segments/segment_job.hpp>
#include <kiln/algorithm/take.hpp>
#include <kiln/algorithm/text/segments.hpp>

namespace kiln::detail {

/// How the merged list of elements and segments' ends is cut. Other sizes that were tried gain 3% at most.
struct segment_tiling {
    /// Whether neighbouring threads take neighbouring columns, and else neighbouring elements.
    bool is_across;
    static constexpr int threads = 128;
    int unroll;
    std::int64_t items;

    segment_tiling(const ordered_job& states, std::int64_t length, std::int64_t columns)
        : is_across(columns >= 8) {
        const auto bytes = static_cast<std::int64_t>(tuple_values::state_bytes(states));
        unroll = is_across ? power_of_two_below(64 / bytes, 8)
                           : static_cast<int>(std::min<std::int64_t>(63 / bytes, 15)) | 1;
        // Longer tiles leave less to join, and fewer threads.
        items = is_across ? (length * columns >= 1 << 26 ? 512 : 128) : std::int64_t{threads} * unroll;
    }

    std::int64_t tiles(std::int64_t length, std::int64_t segments) const {
        return ceil_div(length + segments, items);
    }

    /// A search for each tile, over ends that are not stored.
    node_ptr bounds(const node_ptr& offsets, std::int64_t length) const {
        const std::int64_t segments = offsets->size - 1, count = tiles(length, segments);
        const index_expr tile = positions("segments", count + 1);
        std::array operands{node_of(tile * items), make_address(offsets),
                            node_as<std::int64_t>("segments", segments)};
        const index_expr found{make_call(
            offsets->type == dtype::i32
                ? operation_for<ops::count_ended<std::int32_t>, std::int64_t, std::uint64_t, std::int64_t>
                : operation_for<ops::count_ended<std::int64_t>, std::int64_t, std::uint64_t, std::int64_t>,
            operands)};
        return evaluate(node_of(where(tile == 0, 0, where(tile == count, segments, found))));
    }
};

class segments_on_gpu final : tuple_values {
public:
    segments_on_gpu(const program& code, const segment_job& job, const segment_tiling& tiling,
                    const node& bounds, stream_state& stream)
        : tuple_values(job.states, job.results), code_(code), job_(job), tiling_(tiling), bounds_(bounds),
          stream_(stream), columns_(code.kept_size()),
          tiles_(tiling.tiles(code.reduced_size(), job.segments())),
          edges_(allocate_storage(stream.context,
                                  2 * static_cast<std::size_t>(tiles_ * columns_) * element_bytes, stream)) {}

    void run() const {
        const schedule_limits limits = limits_for(stream_.context);
        kernel_form form = form_for(code_, 1, stream_.context);
        form.threads = segment_tiling::threads;
        form.unroll = tiling_.unroll;
        form.resident_blocks =
            limits.resident(element_bytes > 16 || code_.inputs.size() > 3 ? 4
                            : code_.inputs.size() > 1                     ? 10
                                                                          : 12,
                            form.threads, form.tile_size() * static_cast<std::int64_t>(element_bytes));
        form.has_wide_indices = form.has_wide_indices ||
                                (job_.segments() + code_.reduced_size()) > limits.max_narrow_index / columns_;
        if (tiling_.is_across)
            start("segments_across", kernel_text::segments_across, ceil_div(tiles_ * columns_, form.threads),
                  form, job_.alarm);
        else
            start("segments", kernel_text::segments_along, tiles_ * columns_, form, job_.alarm);
        if (tiles_ > 1)
            start("segments_joined", kernel_text::segments_joined, ceil_div(tiles_, form.threads) * columns_,
                  form, {});
    }

private:
    void start(std::string_view name, std::string_view text, std::int64_t blocks, const kernel_form& form,
               const region& alarm) const {
        launch({.name = name,
                .text = {kernel_text::warp_scans, kernel_text::shares, kernel_text::segment_tiles, text},
                .constants = {{"tile_items", tiling_.items}, {"averages", job_.averages}},
                .types = {{"offset_t", job_.offsets->type}},
                .part = this,
                .job = {{"const offset_t* offsets", region_of(*job_.offsets), use::read},
                        {"const long long* bounds", region_of(bounds_), use::read},
                        {"void* edges", whole(edges_), use::write},
                        {"long long* alarm", alarm, use::write},
                        {"length", code_.reduced_size()},
                        {"columns", columns_},
                        {"tiles", tiles_}},
                .blocks = blocks},
               form, code_, stream_);
    }

    const program& code_;
    const segment_job& job_;
    const segment_tiling& tiling_;
    const node& bounds_;
    stream_state& stream_;
    std::int64_t columns_, tiles_;
    storage_ptr edges_;
};

} // namespace kiln::detail
