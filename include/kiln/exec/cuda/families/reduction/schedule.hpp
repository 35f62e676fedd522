#pragma once

#include <kiln/exec/cuda/kernel/combining.hpp>

#include <optional>

namespace kiln::detail::families::reduction {

inline bool combines_lifted(const program& code) {
    return std::ranges::any_of(code.outputs, [](const output& each) { return each.fold->combines_lifted; });
}

/// A block makes a tile of results with `lanes` threads for each chunk of them, and `splits` blocks share a
/// tile.
struct schedule final : detail::schedule {
    static constexpr std::int64_t few_results = 1 << 15;
    /// More fill any GPU, and the code for splitting would only slow them, by about 5%.
    static constexpr std::int64_t few_tiles = 4096;

    lane_order order;
    /// See `schedule_limits::small_points`.
    bool is_plain = false;
    /// The main input takes so little time that waits for memory, and for other blocks, are most of the
    /// kernel.
    bool is_short = false;
    /// This input is fetched into the cache while the kernel before still runs; -1 for none.
    int prefetched = -1;
    std::int64_t prefetched_bytes = 0;
    /// The neighbouring results that a chunk covers.
    int breadth = 1;
    /// The input at whose first aligned element each result's chunks start; -1 to start at once.
    int aligned_by = -1;
    /// A bit for each input that has one element for each result.
    std::uint64_t constant_inputs = 0;

    std::int64_t results;
    std::int64_t length;
    int lanes = 1;
    std::int64_t tiles = 0;
    std::int64_t splits = 1;
    /// What a thread holds for one result.
    std::int64_t state_bytes = 0;

    explicit schedule(const program& code)
        : detail::schedule("reduction", code), results(code.kept_size()), length(code.reduced_size()) {}

    /// Suits any program with reduced outputs and no rows, and any fold_then_map.
    static std::optional<schedule> choose(const program& code, const schedule_limits& limits);

    void list_form(form_list add) const override {
        order.list(add);
        add("breadth", breadth);
        add("is_plain", is_plain);
        // Where a longer reduction could be split, one kernel serves both.
        add("may_split", splits > 1 || is_plain || (results <= few_results && tiles <= few_tiles));
        add("masks_rounds", is_plain || is_short);
        add({}, prefetched);
        add({}, aligned_by);
        add({}, constant_inputs);
    }

    void list_geometry(argument_list& list, bool runs_backwards) const override {
        list.numbers({{"results", results},
                      {"length", length},
                      {"lanes_log2", std::countr_zero(static_cast<unsigned>(lanes))},
                      {"tiles", tiles},
                      {"splits", splits},
                      {"runs_backwards", runs_backwards}});
        if (prefetched >= 0) list.numbers({{"prefetched_bytes", prefetched_bytes}});
        const auto if_split = [&](std::int64_t count) {
            return static_cast<std::size_t>(splits > 1 ? count : 0);
        };
        list.scratch("void* partials", if_split(blocks * (form.threads / lanes) * breadth * state_bytes));
        list.zeroed_scratch("unsigned* tickets", if_split(tiles) * sizeof(unsigned));
    }

    inline kernel_source write(const program& code) const override;

    bool is_brief() const override { return is_short; }

    std::string summary(const program& code) const override {
        return summary_with(code, code.has_rows() ? fmt::format(", reducing {} to one", length) : "", "");
    }

    /// A constant input mostly comes from a pass that has just left the data's end in the cache. The
    /// direction decides a sum's last bits, so it may not depend on what really ran before.
    bool runs_backwards(bool) const override { return constant_inputs != 0; }
};

} // namespace kiln::detail::families::reduction
