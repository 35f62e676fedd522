#pragma once

#include <kiln/algorithm/lambda/ordered_job.hpp>
#include <kiln/algorithm/scan_on_gpu.hpp>
#include <kiln/algorithm/text/look_back.hpp>
#include <kiln/algorithm/text/ordered.hpp>
#include <kiln/algorithm/text/scan.hpp>
#include <kiln/exec/cuda/kernel/combining.hpp>

namespace kiln::detail {

/// A job's states, as a struct on the device. It has a member for each output but the uniform ones.
class tuple_values : public scanned_values {
public:
    tuple_values(const ordered_job& job, const result_regions& results) : job_(job), results_(results) {
        element_bytes = total_bytes = state_bytes(job);
        width = power_of_two_below(32 / static_cast<std::int64_t>(element_bytes), 16);
        for (std::size_t i = 0; i < job.values(); ++i) width = std::min(width, vector_of(job.type_of(i)));
    }
    virtual ~tuple_values() = default;

    static std::size_t state_bytes(const ordered_job& job) {
        const std::vector<std::size_t> members = members_of(job);
        std::size_t bytes = 0;
        for (const std::size_t each : members) bytes += bytes_of(job.type_of(each));
        const std::size_t alignment = alignment_of(job.type_of(members[0]));
        return (bytes + alignment - 1) / alignment * alignment;
    }

    std::uint64_t fingerprint() const override {
        std::uint64_t state = job_.combine().fingerprint;
        for (const bool is_uniform : job_.is_uniform) state = mixed(state, is_uniform ? 1 : 0);
        for (const region& each : results_) state = mixed(state, each.owner ? 1 : 0);
        return state;
    }

    std::string text(definition_writer& definitions) const override {
        placeholders parts{
            {"function", definitions.function(job_.combine())}, {"captures", ""}, {"capturing", ""}};
        for (const std::size_t each : members_of(job_)) {
            parts["members"] += fmt::format("{} m{};\n", definitions.type(job_.type_of(each)), each);
            parts["reads"] += fmt::format("x.at[i].m{0} = given.y{0}.at[i];\n", each);
        }
        for (std::size_t i = 0; i < job_.values(); ++i) {
            parts["arguments"] += fmt::format("{}a.m{}", i > 0 ? ", " : "", i);
            parts["updates"] += fmt::format("b.m{0} = both.r{0};\n", i);
            parts["starts"] +=
                fmt::format("memcpy(&start.m{0}, job.start + {1}, sizeof start.m{0});\n", i, 2 * i);
            if (!results_[i].owner) continue;
            parts["single_stores"] += fmt::format("((decltype(x.m{0})*)job.result{0})[place] = x.m{0};\n", i);
            parts["vector_stores"] +=
                fmt::format("store_member(job.result{0}, place, x, &element_t::m{0});\n", i);
        }
        for (std::size_t i = 0; i < job_.outputs(); ++i) {
            parts["arguments"] +=
                job_.is_uniform[i] ? fmt::format(", captured().m{}", i) : fmt::format(", b.m{}", i);
            if (!job_.is_uniform[i]) continue;
            parts["captures"] += fmt::format("{} m{};\n", definitions.type(job_.type_of(i)), i);
            parts["capturing"] += fmt::format("captured().m{0} = given.y{0}.at[0];\n", i);
        }
        parts["has_captures"] = parts["captures"].empty() ? "false" : "true";
        if (!job_.is_scan()) parts["vector_stores"].clear();
        return fill_in(kernel_text::tuples, parts) +
               fill_in(job_.is_scan() ? kernel_text::plain_values : kernel_text::starting_state, parts);
    }

    void list_job(argument_list& list) const override {
        for (std::size_t i = 0; i < results_.size(); ++i) {
            if (results_[i].owner) list.pointer(fmt::format("void* result{}", i), results_[i], use::write);
        }
        std::vector<std::int64_t> words;
        for (const scalar_value& each : job_.start) {
            for (const std::int64_t word : std::bit_cast<std::array<std::int64_t, 2>>(each.bytes))
                words.push_back(word);
        }
        if (!words.empty()) list.table("start", words);
    }

private:
    static std::size_t alignment_of(dtype type) { return bytes_of(real_part_of(type)); }

    /// The most aligned come first, which leaves no gaps.
    static std::vector<std::size_t> members_of(const ordered_job& job) {
        std::vector<std::size_t> members;
        for (const std::size_t alignment : {8U, 4U, 2U, 1U}) {
            for (std::size_t i = 0; i < job.outputs(); ++i) {
                if (!job.is_uniform[i] && alignment_of(job.type_of(i)) == alignment) members.push_back(i);
            }
        }
        return members;
    }

    const ordered_job& job_;
    const result_regions& results_;
};

/// Lays out the kernel of a reduction, and adds the memory through which its blocks pass on their totals.
class ordered_reduction final : tuple_values {
public:
    ordered_reduction(const program& code, const ordered_job& job, const result_regions& results,
                      stream_state& stream)
        : tuple_values(job, results), code_(code), stream_(stream), limits_(limits_for(stream.context)),
          has_lanes_(reduces_along_memory(code)) {
        choose_form();
        choose_grid();
    }

    void run() const {
        launch({.name = "reduce_in_order",
                .text = {kernel_text::warp_scans, kernel_text::parking, kernel_text::last_block,
                         kernel_text::shares, kernel_text::ordered_reduction},
                .constants = {{"has_lanes", has_lanes_}, {"fills_warp", lanes_ == 32}},
                .part = this,
                .job = {{"lanes_log2", log2_of(lanes_)},
                        {"team_log2", log2_of(team_)},
                        {"splits", splits_},
                        {"stretch", stretch_}},
                .blocks = tiles_ * splits_},
               form_, code_, stream_);
    }

private:
    static std::int64_t log2_of(std::int64_t count) { return std::countr_zero(static_cast<unsigned>(count)); }

    void choose_form() {
        const auto vector = static_cast<int>(std::min<std::int64_t>(vector_bytes / main_element(code_), 8));
        // Each element of a chunk is a copy of the lambda in the source.
        const int widest = element_bytes > 32 || code_.reduced_size() < 2 * vector ? 1 : vector;
        form_ =
            form_for(code_, has_lanes_ ? widest : 1, code_.kept_rank(), code_.extents.rank() - 1, limits_);
        if (element_bytes > 32) form_.threads = 128;
        const std::int64_t longest = has_lanes_ ? 32 / form_.width : 16;
        form_.unroll = power_of_two_below(static_cast<std::int64_t>(most_bytes / element_bytes),
                                          std::min<std::int64_t>({form_.unroll, longest,
                                                                  !has_lanes_         ? 16
                                                                  : element_bytes > 8 ? 4
                                                                                      : 8}));
        form_.resident_blocks =
            limits_.resident(element_bytes > 16 || code_.inputs.size() > 4 ? 2 : 4, form_.threads,
                             form_.threads * (form_.unroll + 1) * static_cast<std::int64_t>(element_bytes));
    }

    void choose_grid() {
        const std::int64_t results = code_.kept_size(), chunks = code_.reduced_size() / form_.width;
        lanes_ = has_lanes_ ? power_of_two_above(ceil_div(chunks, form_.unroll), 32) : 1;
        const std::int64_t turns = ceil_div(chunks, lanes_ * form_.unroll);
        const std::int64_t wave = limits_.multiprocessors * form_.resident_blocks * form_.threads;
        const std::int64_t stretches =
            std::max(std::min(ceil_div((results == 1 ? 1 : 4) * wave, results * lanes_), turns / 2),
                     ceil_div(turns, limits_.max_serial_rounds));
        // Across memory, a warp reads neighbouring results.
        const std::int64_t side_by_side = has_lanes_ ? 1 : power_of_two_above(results, 32);
        const std::int64_t parts = power_of_two_below(stretches, form_.threads / (lanes_ * side_by_side));
        team_ = lanes_ * parts;
        tiles_ = ceil_div(results, form_.threads / team_);
        stretch_ = ceil_div(turns, stretches / parts * parts) * lanes_ * form_.unroll;
        splits_ = ceil_div(chunks, stretch_ * parts);
    }

    void list_job(argument_list& list) const override {
        tuple_values::list_job(list);
        const auto shared_tiles = static_cast<std::size_t>(splits_ > 1 ? tiles_ : 0);
        list.scratch("void* partials", shared_tiles *
                                           static_cast<std::size_t>(splits_ * form_.threads / team_) *
                                           element_bytes);
        list.zeroed_scratch("unsigned* tickets", shared_tiles * sizeof(unsigned));
    }

    const program& code_;
    stream_state& stream_;
    schedule_limits limits_;
    /// Whether neighbouring threads work on one result.
    bool has_lanes_;
    kernel_form form_;
    /// The threads that read one stretch together, and those of a block that share a result.
    std::int64_t lanes_ = 1, team_ = 1;
    std::int64_t tiles_ = 0, splits_ = 1;
    /// In chunks.
    std::int64_t stretch_ = 0;
};

} // namespace kiln::detail
