#pragma once

#include <kiln/algorithm/sort_job.hpp>
#include <kiln/algorithm/text/look_back.hpp>
#include <kiln/algorithm/text/sort.hpp>
#include <kiln/exec/cuda/families/recipes/text.hpp>

namespace kiln::detail {

class gpu_sorter {
public:
    gpu_sorter(const program& code, const sort_job& job, stream_state& stream)
        : code_(code), job_(job), stream_(stream), limits_(limits_for(stream.context)),
          rows_(code.kept_size()), length_(code.reduced_size()) {}

    void run() const {
        // Shared memory holds each key's order and origin.
        const int most_held = limited(bytes_of(job_.key_type) > 4 ? 8 : 16);
        if (length_ <= most_held * threads) return sort_in_blocks(most_held);
        sort_by_passes(true);
    }

private:
    static constexpr int threads = 256;
    static constexpr std::int64_t digits = 256;
    /// Up to here, comparing each key with all others in its row is less work than the radix passes.
    static constexpr std::int64_t shortest_radix_row = 49;
    /// The shared memory that a block needs beside its tile.
    static constexpr std::int64_t counter_bytes = 11 << 10;

    /// Of a pass, of which two blocks must fit a multiprocessor. A kernel may declare 48 KiB.
    std::size_t tile_bytes() const {
        return static_cast<std::size_t>(
            std::min<std::int64_t>(48 << 10, limits_.shared_bytes_per_multiprocessor / 2) - counter_bytes);
    }

    /// A type of the same size that is only moved.
    static dtype word_for(dtype type) {
        return bytes_of(type) > 8 ? type : dtype_with(kind::unsigned_integer, bytes_of(type));
    }

    int limited(std::size_t held) const {
        return static_cast<int>(std::min(static_cast<std::int64_t>(held), limits_.most_held));
    }
    dtype order_type() const { return bytes_of(job_.key_type) > 4 ? dtype::u64 : dtype::u32; }
    /// A status holds a count in all but two of its bits.
    dtype count_type() const { return length_ <= limits_.max_narrow_index / 2 ? dtype::u32 : dtype::u64; }
    job_member flip() const { return {"flip", static_cast<std::int64_t>(job_.flip())}; }
    std::int64_t passes() const { return static_cast<std::int64_t>(job_.passes); }

    void sort_in_blocks(int most_held) const {
        kernel_form form = form_for(code_, 1, stream_.context);
        form.unroll = 1;
        const bool compares_all = length_ < shortest_radix_row;
        const int held = compares_all || rows_ * length_ <= 4 * threads ? std::min(4, most_held) : most_held;
        form.resident_blocks = limits_.resident(
            3, threads,
            counter_bytes + threads * held * static_cast<std::int64_t>(bytes_of(job_.key_type) + 2));
        const std::int64_t rows_in_tile = std::min(threads * held / length_, rows_);
        launch({.name = "sort",
                .text = {kernel_text::warp_scans, kernel_text::key_order, kernel_text::voting,
                         kernel_text::ranking, kernel_text::sort_in_block},
                .constants = {{"infinity", job_.infinity()}, {"held", held}, {"compares_all", compares_all}},
                .types = {{"bits_t", word_for(job_.key_type)},
                          {"order_t", order_type()},
                          {"item_t", word_for(job_.item_type)}},
                .job = {{"bits_t* keys", job_.keys, use::write},
                        {"item_t* items", job_.items, use::write},
                        {"long long* positions", job_.positions, use::write},
                        flip(),
                        {"passes", passes()},
                        {"rows_in_tile", rows_in_tile}},
                .blocks = ceil_div(rows_, rows_in_tile)},
               form, code_, stream_);
    }

    /// The two arrays between which keys, or items, go back and forth, so that the last pass writes the
    /// result.
    class shuttle {
    public:
        shuttle(const gpu_sorter& sorter, dtype type, const region& given, const region& result)
            : stream_(sorter.stream_),
              bytes_(static_cast<std::size_t>(sorter.rows_ * sorter.length_) * bytes_of(type)),
              passes_(sorter.passes()), given_(given), places_{result, region{}} {}

        region read_by(std::int64_t pass) {
            return pass == 0 && given_.owner ? given_ : written_by(pass - 1);
        }
        region written_by(std::int64_t pass) {
            const auto turn = static_cast<std::size_t>(passes_ - 1 - pass) % 2;
            if (!places_[turn].owner)
                places_[turn] = whole(scratch_[turn] = allocate_storage(stream_.context, bytes_, stream_));
            return places_[turn];
        }

    private:
        stream_state& stream_;
        std::size_t bytes_;
        std::int64_t passes_;
        region given_;
        std::array<region, 2> places_;
        std::array<storage_ptr, 2> scratch_;
    };

    /// Many short rows need much memory for their counts, which halving the spare keys and items makes up
    /// for.
    void sort_halves() const {
        const std::int64_t extent = code_.extents[0];
        for (const auto& [first, count] :
             {std::pair{std::int64_t{0}, extent / 2}, {extent / 2, extent - extent / 2}}) {
            program half = code_;
            half.extents[0] = count;
            for (array_operand& input : half.inputs) input.place.offset += first * input.place.strides[0];
            gpu_sorter{half, job_.part(first, count, extent), stream_}.sort_by_passes(false);
        }
    }

    void sort_by_passes(bool may_halve) const {
        const bool has_positions = job_.positions.owner != nullptr;
        const bool has_items = has_positions || job_.items.owner;
        // Positions stay as narrow as counts until the last pass.
        const dtype item_type = has_positions ? count_type() : word_for(job_.item_type);
        const std::size_t pair_bytes = bytes_of(job_.key_type) + (has_items ? bytes_of(item_type) : 0);
        // Each key costs two registers beside its own and its item's, and more than 90 in all would spill.
        const std::size_t in_registers = 90 / (2 + (pair_bytes + 3) / 4);
        const int held = limited(std::min(in_registers, tile_bytes() / threads / pair_bytes));
        const std::int64_t row_tiles = ceil_div(length_, threads * held);

        // The counts, then the counter of claimed tiles, then the statuses.
        const std::size_t set_bytes = digits * bytes_of(count_type());
        const std::size_t counts_bytes = static_cast<std::size_t>(passes() * rows_) * set_bytes;
        const std::size_t chain_bytes = static_cast<std::size_t>(1 + rows_ * row_tiles) * set_bytes;
        if (may_halve && rows_ >= 64 &&
            10 * (counts_bytes + chain_bytes) > static_cast<std::size_t>(rows_ * length_) * pair_bytes)
            return sort_halves();
        const storage_ptr scratch = allocate_storage(stream_.context, counts_bytes + chain_bytes, stream_);
        const region counts = whole(scratch);
        const region chain = part_of(counts, counts_bytes, chain_bytes);
        shuttle keys{*this, job_.key_type, job_.given_keys, job_.keys};
        shuttle items{*this, item_type, job_.given_items, has_positions ? job_.positions : job_.items};

        clear(counts, stream_);
        count_digits(counts, job_.given_keys.owner ? region{} : keys.read_by(0),
                     job_.items.owner && !job_.given_items.owner ? items.read_by(0) : region{});
        for (std::int64_t pass = 0; pass < passes(); ++pass) {
            const bool is_last = pass == passes() - 1;
            if (pass > 0) clear(chain, stream_);
            launch({.name = "sort_pass",
                    .text = {kernel_text::warp_scans, kernel_text::key_order, kernel_text::voting,
                             kernel_text::ranking, kernel_text::digit_chain, kernel_text::positions_as_items,
                             kernel_text::prefetch, kernel_text::prefetching, kernel_text::move_by_digit},
                    .constants = {{"infinity", job_.infinity()}, {"held", held}, {"has_items", has_items}},
                    .types = {{"bits_t", word_for(job_.key_type)},
                              {"order_t", order_type()},
                              {"item_t", item_type},
                              {"count_t", count_type()}},
                    .job = {{"const bits_t* keys_in", keys.read_by(pass), use::read},
                            {"bits_t* keys_out", is_last ? job_.keys : keys.written_by(pass), use::write},
                            {"const item_t* items_in",
                             has_items && (pass > 0 || !has_positions) ? items.read_by(pass) : region{},
                             use::read},
                            {"item_t* items_out", has_items ? items.written_by(pass) : region{}, use::write},
                            {"long long* positions_out", is_last ? job_.positions : region{}, use::write},
                            {"const count_t* counts", counts, use::read},
                            {"unsigned* claimed", chain, use::write},
                            {"count_t* statuses", part_of(chain, set_bytes, 0), use::write},
                            flip(),
                            {"pass", pass},
                            {"shift", 8 * pass},
                            {"rows", rows_},
                            {"length", length_},
                            {"row_tiles", row_tiles},
                            prefetch_lead(1.5, stream_)},
                    .blocks = rows_ * row_tiles},
                   {.threads = threads, .resident_blocks = 2}, stream_);
        }
    }

    /// Also stores the keys or the items, if there is a place for them.
    void count_digits(const region& counts, const region& keys, const region& items) const {
        int width = std::min({vector_of(job_.key_type), vector_of(job_.item_type), 4});
        while (rows_ > 1 && length_ % width != 0) width /= 2;
        kernel_form form = form_for(code_, width, stream_.context);
        form.unroll = std::min(form.unroll, 4);
        form.resident_blocks = 4;
        // Long enough to make up for adding a block's counts to the row's, and short enough for 32 bits.
        const std::int64_t share = rows_ * length_ / (4 * limits_.multiprocessors * form.resident_blocks);
        const std::int64_t stretch =
            ceil_div(std::clamp<std::int64_t>(share, 1, 1 << 30), form.tile_size()) * form.tile_size();
        const std::int64_t stretches = ceil_div(length_, stretch);
        launch({.name = "count_digits",
                .text = {kernel_text::key_order, kernel_text::count_digits},
                .constants = {{"infinity", job_.infinity()},
                              {"passes", passes()},
                              {"stores_keys", keys.owner != nullptr},
                              {"stores_items", items.owner != nullptr}},
                .types = {{"bits_t", word_for(job_.key_type)},
                          {"order_t", order_type()},
                          {"item_t", word_for(job_.item_type)},
                          {"count_t", count_type()}},
                .job = {{"count_t* counts", counts, use::write},
                        {"bits_t* keys", keys, use::write},
                        {"item_t* items", items, use::write},
                        flip(),
                        {"stretch_size", stretch},
                        {"stretches", stretches}},
                .blocks = rows_ * stretches},
               form, code_, stream_);
    }

    const program& code_;
    const sort_job& job_;
    stream_state& stream_;
    schedule_limits limits_;
    std::int64_t rows_;
    std::int64_t length_;
};

} // namespace kiln::detail
