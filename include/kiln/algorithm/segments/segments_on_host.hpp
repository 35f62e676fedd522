#pragma once

#include <kiln/algorithm/lambda/ordered_on_host.hpp>
#include <kiln/algorithm/segments/segment_job.hpp>

namespace kiln::detail {

/// Takes a column a block of elements at a time. Threads share out columns, and groups of whole segments.
class segments_on_host {
public:
    static void run(const program& code, const segment_job& job) {
        const segments_on_host reader{code, job};
        if (!reader.are_offsets_sound()) {
            constexpr std::int64_t refused = 1;
            return void(job.alarm.address && std::memcpy(job.alarm.address, &refused, sizeof refused));
        }
        const std::int64_t groups = ceil_div(job.segments(), group);
        share_among_cores(
            groups * code.kept_size(), code.points(), [&](std::int64_t first, std::int64_t count) {
                segments_on_host mine{code, job};
                for (std::int64_t task = first; task < first + count; ++task) {
                    const std::int64_t segment = task / code.kept_size() * group;
                    mine.reduce(task % code.kept_size(), segment, std::min(segment + group, job.segments()));
                }
            });
    }

private:
    static constexpr std::int64_t group = 1024;

    segments_on_host(const program& code, const segment_job& job)
        : code_(code), job_(job), block_(block_evaluator::rows_per_block(code)),
          offsets_(region_of(*job.offsets).address), values_(code),
          table_(job.states, static_cast<std::size_t>(block_)) {}

    std::int64_t offset(std::int64_t segment) const {
        return job_.offsets->type == dtype::i32 ? reinterpret_cast<const std::int32_t*>(offsets_)[segment]
                                                : reinterpret_cast<const std::int64_t*>(offsets_)[segment];
    }

    bool are_offsets_sound() const {
        bool ascend = offset(0) >= 0 && offset(job_.segments()) <= code_.reduced_size();
        for (std::int64_t i = 0; i < job_.segments(); ++i) ascend = ascend && offset(i) <= offset(i + 1);
        return ascend;
    }

    void reduce(std::int64_t column, std::int64_t segment, std::int64_t end_segment) {
        for (std::int64_t first = offset(segment); segment < end_segment; first += block_) {
            const std::int64_t end = std::min(first + block_, offset(end_segment));
            values_.for_each_block(
                column * code_.reduced_size() + first, end - first,
                [&](auto, std::int64_t count) { table_.load(values_, static_cast<std::size_t>(count)); });
            std::int64_t closed = segment;
            while (closed < end_segment && offset(closed + 1) <= end) ++closed;
            const bool has_open = closed < end_segment && offset(closed) < end;
            lines_.clear();
            for (std::int64_t each = segment; each < closed + (has_open ? 1 : 0); ++each) {
                const std::int64_t start = std::max(offset(each), first),
                                   stop = std::min(offset(each + 1), end);
                if (start < stop)
                    lines_.push_back(
                        {static_cast<std::size_t>(start - first), static_cast<std::size_t>(stop - start)});
            }
            table_.reduce(lines_);
            const std::span<const state_table::line> all = lines_;
            if (offset(segment) < first) table_.prepend_spare(all.first(1));
            table_.set_spare(job_.states.start);
            table_.prepend_spare(all.first(all.size() - (has_open ? 1 : 0)));
            for (auto line = all.begin(); segment < closed; ++segment)
                deliver(segment, column,
                        offset(segment) < offset(segment + 1) ? line++->start : table_.spare());
            if (has_open) table_.set(table_.spare(), table_, all.back().start);
        }
    }

    void deliver(std::int64_t segment, std::int64_t column, std::size_t place) const {
        for (std::size_t i = 0; i < job_.results.size(); ++i) {
            const dtype type = job_.states.type_of(i);
            std::byte* result =
                job_.results[i].address +
                static_cast<std::size_t>(segment * code_.kept_size() + column) * bytes_of(type);
            pick(bytes_of(type), table_.values_of(i), {&place, 1}, result);
            if (!job_.averages) continue;
            const std::int64_t count = offset(segment + 1) - offset(segment);
            if (type == dtype::f32)
                *reinterpret_cast<float*>(result) /= static_cast<float>(count);
            else
                *reinterpret_cast<double*>(result) /= static_cast<double>(count);
        }
    }

    const program& code_;
    const segment_job& job_;
    std::int64_t block_;
    const std::byte* offsets_;
    host_values values_;
    state_table table_;
    std::vector<state_table::line> lines_;
};

} // namespace kiln::detail
