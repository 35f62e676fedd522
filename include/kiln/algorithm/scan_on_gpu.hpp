#pragma once

#include <kiln/algorithm/passes.hpp>
#include <kiln/algorithm/text/look_back.hpp>
#include <kiln/algorithm/text/scan.hpp>

namespace kiln::detail {

/// What a scan's kernel reads, combines and stores: single elements, or tuples of them.
class scanned_values : public recipe_part {
public:
    /// With more, one for each of a block's threads would not fit its shared memory twice.
    static constexpr std::size_t most_bytes = 128;

    std::size_t element_bytes = 0;
    std::size_t total_bytes = 0;
    /// The most elements in a chunk.
    int width = 1;
    /// A scan_request's `is_rounded_sum`.
    bool rounds = false;

    /// Keeps a block's tile within the shared memory that a kernel may declare.
    void fit(kernel_form& form) const {
        if (element_bytes > 32) form.threads = 128;
        form.unroll = power_of_two_below(
            static_cast<std::int64_t>(most_bytes / (element_bytes * static_cast<std::size_t>(form.width))),
            form.unroll);
    }

protected:
    ~scanned_values() = default;
};

/// Scans the rows of a program, which follow one another in the result.
inline void scan_along(const program& code, const scanned_values& values, stream_state& stream) {
    kernel_form form = form_for(code, values.width, stream.context);
    values.fit(form);
    // A tile that waits needs few registers.
    form.resident_blocks = code.inputs.size() > 4 || values.total_bytes > 8 ? 3 : 4;
    fit_tile_to_shared_memory(form, values.element_bytes, 0, stream.context);
    const std::int64_t tiles = ceil_div(code.points(), form.tile_size());
    const tile_chain chain{tiles, tiles, values.total_bytes, stream};
    launch(
        {.name = "scan",
         .text = {kernel_text::warp_scans, kernel_text::tile_reading, kernel_text::tile_chain,
                  kernel_text::parking, kernel_text::row_ends,
                  values.rounds ? kernel_text::nested_warp_scan : kernel_text::plain_warp_scan,
                  kernel_text::scan_along},
         .constants = {{"rounds", values.rounds},
                       {"rows_end_in_chunks", code.kept_rank() > 0 && code.reduced_size() % form.width != 0}},
         .part = &values,
         .job = {chain.claimed(), chain.statuses(), chain.group_statuses(),
                 prefetch_lead(code.reduced_size() > form.tile_size() ? 1.5 : 1, stream)},
         .blocks = tiles},
        form, code, stream);
}

/// Scans lines that lie side by side in the result.
inline void scan_down(const program& code, const scanned_values& values, stream_state& stream) {
    const schedule_limits limits = limits_for(stream.context);
    const int last_kept = code.kept_rank() - 1;
    kernel_form form = form_for(code, std::min(values.width, 4), last_kept, last_kept, limits);
    values.fit(form);
    form.unroll = std::min(form.unroll, 8);
    form.chunks_stay_in_rows = code.extents[last_kept] % form.width == 0;
    if (!form.chunks_stay_in_rows) {
        // Each column then needs registers for an address of its own.
        form.patterns = {};
        form.resident_blocks = 2;
    }

    const std::int64_t bundles = ceil_div(code.kept_size(), form.width);
    const std::int64_t length = code.reduced_size();
    // One thread takes whole columns if they are short, or enough to keep the device busy.
    if (length <= 8 * form.unroll || bundles >= limits.multiprocessors * form.threads * 2) {
        return launch({.name = "scan_down",
                       .text = {kernel_text::columns, kernel_text::scan_down},
                       .part = &values,
                       .job = {},
                       .blocks = ceil_div(bundles, form.threads)},
                      form, code, stream);
    }
    const std::size_t bundle_bytes = static_cast<std::size_t>(form.width) * values.total_bytes;
    form.resident_blocks += form.chunks_stay_in_rows ? 1 : 0;
    fit_tile_to_shared_memory(form, values.element_bytes,
                              static_cast<std::size_t>(form.threads) * bundle_bytes, stream.context);
    const int across = power_of_two_above(bundles, form.threads / 32);
    const std::int64_t strips = ceil_div(bundles, across);
    const std::int64_t bands = ceil_div(length, form.threads / across * form.unroll);
    const tile_chain chain{strips * bands, strips * across * bands, bundle_bytes, stream};
    launch({.name = "scan_down_in_bands",
            .text = {kernel_text::warp_scans, kernel_text::parking, kernel_text::columns,
                     kernel_text::tile_chain, kernel_text::scan_down_in_bands},
            .constants = {{"across", across}, {"rounds", values.rounds}},
            .part = &values,
            .job = {chain.claimed(),
                    chain.statuses(),
                    chain.group_statuses(),
                    {"strips", strips},
                    {"bands", bands}},
            .blocks = strips * bands},
           form, code, stream);
}

/// `columns` is the distance between a line's elements in the result.
inline void scan_on_gpu(const program& code, const scanned_values& values, std::int64_t columns,
                        stream_state& stream) {
    (columns > 1 && code.reduced_size() > 1 ? scan_down : scan_along)(code, values, stream);
}

} // namespace kiln::detail
