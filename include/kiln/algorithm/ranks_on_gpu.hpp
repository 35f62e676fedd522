#pragma once

#include <kiln/algorithm/order_keys.hpp>
#include <kiln/algorithm/text/look_back.hpp>
#include <kiln/algorithm/text/ranks.hpp>
#include <kiln/exec/cuda/kernel/combining.hpp>

// Each function takes a program whose output is the keys of its rows.

namespace kiln::detail {

/// The ranks that one launch finds.
inline constexpr std::size_t most_ranks = 8;
/// The most least keys that a team puts in order, and all the teams of a block.
inline constexpr std::int64_t most_least_keys = 256, room_for_least_keys = 2048;

/// The longest row that a block holds in its registers.
inline std::int64_t longest_held_row(const order_keys& keys) { return keys.bits() > 32 ? 4096 : 8192; }

struct held_rows {
    kernel_form form;
    int team;
    std::int64_t blocks;

    /// Large teams are quicker for few rows, and small ones waste less on adding up their counts.
    held_rows(const program& code, const order_keys& keys, int least_team, const context_state& where)
        : form(form_for(code, 1, where)) {
        const std::int64_t length = code.reduced_size(), most_held = longest_held_row(keys) / 256;
        const std::int64_t to_fill_device = limits_for(where).multiprocessors * 1024 / code.kept_size();
        team = power_of_two_above(std::max({ceil_div(length, most_held), std::min(to_fill_device, length / 4),
                                            std::min<std::int64_t>(length / 8, 8), std::int64_t{least_team}}),
                                  256);
        form.threads = team > 32 ? team : 256;
        form.unroll = power_of_two_above(ceil_div(length, team), most_held);
        form.resident_blocks = limits_for(where).resident(768 / form.threads, form.threads);
        blocks = ceil_div(code.kept_size(), form.threads / team);
    }
};

/// The result has `count` positions for each row.
inline void find_least(const program& code, const order_keys& keys, std::int64_t count, bool is_ranked,
                       const node& result, stream_state& stream) {
    const held_rows rows{code, keys, static_cast<int>(ceil_div(256 * count, room_for_least_keys)),
                         stream.context};
    launch({.name = "least",
            .text = {kernel_text::warp_scans, kernel_text::key_limits, kernel_text::held_rows,
                     kernel_text::least_of_short_rows},
            .constants = {{"key_bits", keys.bits()},
                          {"team", rows.team},
                          {"room", rows.team > 32 ? most_least_keys : room_for_least_keys}},
            .types = {{"key_t", code.type_of(code.outputs[0].source)}},
            .job = {{"long long* result", region_of(result), use::write},
                    {"count", count},
                    {"is_ranked", is_ranked}},
            .blocks = rows.blocks},
           rows.form, code, stream);
}

/// Finds the keys of some ascending ranks, into a result with so many for each row. In a row with a NaN, all
/// are NaN.
class rank_finder final : recipe_part {
public:
    rank_finder(const program& code, const order_keys& keys, std::span<const std::int64_t> ranks,
                const node& result, stream_state& stream)
        : code_(code), keys_(keys), count_(std::ssize(ranks)), result_(result), stream_(stream) {
        std::ranges::copy(ranks, ranks_.begin());
    }

    void run() { code_.reduced_size() <= longest_held_row(keys_) ? search_held_rows() : count_digits(); }

private:
    static constexpr std::int64_t counters = 8192;

    std::uint64_t fingerprint() const override { return 0; }
    std::string text(definition_writer&) const override { return {}; }
    void list_job(argument_list& list) const override {
        list.table("ranks", ranks_);
        list.zeroed_scratch(
            "unsigned long long* totals",
            static_cast<std::size_t>(splits_ > 1 ? code_.kept_size() * (counters + 1) * 8 : 0));
    }

    void search_held_rows() const {
        const held_rows rows{code_, keys_, 1, stream_.context};
        launch({.name = "ranks",
                .text = {kernel_text::warp_scans, kernel_text::key_limits, kernel_text::held_rows,
                         kernel_text::ranks_of_short_rows},
                .constants = {{"key_bits", keys_.bits()}, {"has_nan", keys_.has_nan()}, {"team", rows.team}},
                .types = {{"key_t", result_.type}},
                .part = this,
                .job = {{"key_t* result", region_of(result_), use::write}, {"count", count_}},
                .blocks = rows.blocks},
               rows.form, code_, stream_);
    }

    void count_digits() {
        const schedule_limits limits = limits_for(stream_.context);
        kernel_form form = form_for(code_, std::min(static_cast<int>(vector_bytes / main_element(code_)), 8),
                                    code_.kept_rank(), code_.extents.rank() - 1, limits);
        form.unroll = std::min(form.unroll, 4);
        form.resident_blocks = limits.resident(4, form.threads, 4 * counters);
        const std::int64_t rows = code_.kept_size(), length = code_.reduced_size();
        // A block's counters have 32 bits, and it should read far more than it clears and adds up.
        splits_ =
            std::max(std::min(limits.multiprocessors * form.resident_blocks / rows, length / (4 * counters)),
                     (length >> 31U) + 1);
        const node_ptr left = make_array("quantile", dtype::i64, result_.extents, context{stream_.context});
        // All of a row's threads append to its list through one counter, so it is short.
        const std::int64_t list_room = keys_.bits() > 32 ? std::min<std::int64_t>(length / 64, 1 << 14) : 0;
        const node_ptr lists = make_array("quantile", dtype::i64,
                                          {list_room > 0 ? rows : 0, std::int64_t{2 + most_ranks}},
                                          context{stream_.context}),
                       listed =
                           make_array("quantile", result_.type, {rows, list_room}, context{stream_.context});
        for (int shift = keys_.bits(); shift > 0;) {
            const bool is_first = shift == keys_.bits();
            // In a double, 12 bits would not tell NaN from infinity.
            const int bits = std::min(shift, is_first                           ? keys_.bits() > 32 ? 13 : 12
                                             : count_ <= 4 && keys_.bits() > 32 ? 11
                                                                                : 10);
            shift -= bits;
            launch({.name = "ranks_by_digits",
                    .text = {kernel_text::warp_scans, kernel_text::key_limits, kernel_text::last_block,
                             kernel_text::ranks_of_long_rows},
                    .constants = {{"key_bits", keys_.bits()},
                                  {"has_nan", keys_.has_nan()},
                                  {"is_first", is_first},
                                  {"most_ranks", std::int64_t{most_ranks}},
                                  {"ranks", is_first ? 1 : power_of_two_above(count_, most_ranks)}},
                    .types = {{"key_t", result_.type}},
                    .part = this,
                    .job = {{"key_t* result", region_of(result_), use::write},
                            {"long long* left", region_of(*left), use::write},
                            {"void* lists", region_of(*lists), use::write},
                            {"key_t* listed", region_of(*listed), use::write},
                            {"list_room", list_room},
                            {"count", count_},
                            {"shift", shift},
                            {"bits", bits},
                            {"splits", splits_}},
                    .blocks = rows * splits_},
                   form, code_, stream_);
        }
    }

    const program& code_;
    const order_keys& keys_;
    std::int64_t count_;
    std::array<std::int64_t, most_ranks> ranks_{};
    const node& result_;
    stream_state& stream_;
    std::int64_t splits_ = 1;
};

} // namespace kiln::detail
