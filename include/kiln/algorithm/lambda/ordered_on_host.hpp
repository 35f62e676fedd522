#pragma once

#include <kiln/algorithm/lambda/ordered_job.hpp>
#include <kiln/algorithm/passes.hpp>
#include <kiln/exec/host/picking.hpp>

namespace kiln::detail {

/// Lines of states, one after another, as an array for each of a job's outputs. They are combined as trees,
/// so that each call of the lambda's operations has many pairs.
class state_table {
public:
    struct line {
        std::size_t start, length;
    };

    state_table(const ordered_job& job, std::size_t capacity) : job_(job), capacity_(capacity) {
        for (std::size_t i = 0; i < job.outputs(); ++i) columns_.emplace_back((capacity + 1) * width_of(i));
    }

    /// The place of one more state, beyond the lines.
    std::size_t spare() const { return capacity_; }
    const std::byte* values_of(std::size_t output) const { return columns_[output].data(); }

    void load(const host_values& block, std::size_t count) {
        for (std::size_t i = 0; i < job_.outputs(); ++i)
            std::memcpy(columns_[i].data(), block.of(i), count * width_of(i));
    }

    void set(std::size_t place, const state_table& other, std::size_t others_place) {
        for (std::size_t i = 0; i < job_.outputs(); ++i)
            pick(width_of(i), other.values_of(i), {&others_place, 1}, &columns_[i][place * width_of(i)]);
    }

    void set_spare(std::span<const scalar_value> state) {
        for (std::size_t i = 0; i < state.size(); ++i)
            std::memcpy(&columns_[i][spare() * width_of(i)], state[i].bytes.data(), width_of(i));
    }

    /// Leaves each line's total in its first place.
    void reduce(std::span<const line> lines) {
        for (std::size_t gap = 1; list_pairs(lines, 0, gap); gap *= 2) combine(earlier_);
    }

    /// Brent and Kung's way, with two calls for each state.
    void scan(std::span<const line> lines) {
        std::size_t gap = 1;
        for (; list_pairs(lines, gap - 1, gap); gap *= 2) combine(later_);
        for (gap /= 2; gap > 0; gap /= 2) {
            list_pairs(lines, 2 * gap - 1, gap);
            combine(later_);
        }
    }

    /// Puts the spare state before the first of each line.
    void prepend_spare(std::span<const line> lines) {
        earlier_.assign(lines.size(), spare());
        later_.clear();
        for (const line& each : lines) later_.push_back(each.start);
        combine(later_);
    }

    /// So many of one length. They last until the next call.
    std::span<const line> equal_lines(std::size_t count, std::size_t length) {
        equal_lines_.resize(count);
        for (std::size_t i = 0; i < count; ++i) equal_lines_[i] = {i * length, length};
        return equal_lines_;
    }

private:
    std::size_t width_of(std::size_t output) const { return bytes_of(job_.type_of(output)); }

    /// False if there are none.
    bool list_pairs(std::span<const line> lines, std::size_t first, std::size_t gap) {
        earlier_.clear();
        later_.clear();
        for (const auto [start, length] : lines) {
            for (std::size_t i = start + first; i + gap < start + length; i += 2 * gap) {
                earlier_.push_back(i);
                later_.push_back(i + gap);
            }
        }
        return !earlier_.empty();
    }

    void combine(place_list into) {
        constexpr std::size_t most_pairs = 1024, bytes_each = 16 * most_pairs + 64;
        const std::size_t values = job_.values(), parameters = values + job_.outputs();
        packed_.resize((parameters + values) * bytes_each);
        std::vector<const void*> arguments;
        std::vector<compound::destination> results;
        for (std::size_t i = 0; i < parameters; ++i) arguments.push_back(&packed_[i * bytes_each]);
        for (std::size_t i = 0; i < values; ++i)
            results.push_back({i, &packed_[(parameters + i) * bytes_each]});

        for (std::size_t done = 0; done < into.size(); done += most_pairs) {
            const std::size_t count = std::min(most_pairs, into.size() - done);
            for (std::size_t i = 0; i < parameters; ++i) {
                const std::size_t output = i < values ? i : i - values;
                pick(width_of(output), values_of(output),
                     place_list{i < values ? earlier_ : later_}.subspan(done, count),
                     &packed_[i * bytes_each]);
            }
            job_.combine().host(job_.combine(), arguments.data(), results, count);
            for (const auto [i, made] : results)
                put_back(width_of(i), made, into.subspan(done, count), columns_[i].data());
        }
    }

    const ordered_job& job_;
    std::size_t capacity_;
    std::vector<std::vector<std::byte>> columns_;
    std::vector<std::size_t> earlier_, later_;
    std::vector<line> equal_lines_;
    std::vector<std::byte> packed_;
};

/// Cuts a job into blocks: of several whole lines, or of a piece of one.
class ordered_on_host {
public:
    ordered_on_host(const program& code, const ordered_job& job, const result_regions& results)
        : code_(code), job_(job), results_(results), lines_(static_cast<std::size_t>(code.kept_size())),
          length_(static_cast<std::size_t>(code.reduced_size())),
          block_(static_cast<std::size_t>(block_evaluator::rows_per_block(code))),
          group_(std::max<std::size_t>(block_ / length_, 1)), pieces_((length_ + block_ - 1) / block_) {}

    void run() const { job_.is_scan() ? scan() : pieces_ == 1 ? reduce_short() : reduce_long(); }

private:
    struct workspace {
        host_values values;
        state_table table;

        void load(std::size_t first, std::size_t count) {
            values.for_each_block(static_cast<std::int64_t>(first), static_cast<std::int64_t>(count),
                                  [&](auto, auto) { table.load(values, count); });
        }
    };

    void share_out(std::size_t tasks, callback<workspace&, std::size_t> work) const {
        share_among_cores(static_cast<std::int64_t>(tasks), code_.points(),
                          [&](std::int64_t first, std::int64_t count) {
                              workspace mine{host_values{code_}, {job_, block_}};
                              for (std::int64_t task = first; task < first + count; ++task)
                                  work(mine, static_cast<std::size_t>(task));
                          });
    }

    std::size_t groups() const { return (lines_ + group_ - 1) / group_; }
    std::size_t lines_in(std::size_t group) const { return std::min(group_, lines_ - group * group_); }
    std::size_t length_of(std::size_t piece) const { return std::min(block_, length_ - piece * block_); }

    void for_each_result(auto visit) const {
        for (std::size_t i = 0; i < results_.size(); ++i) {
            if (results_[i].owner) visit(i, static_cast<std::int64_t>(bytes_of(job_.type_of(i))));
        }
    }

    void scan() const {
        share_out(groups(), [&](workspace& mine, std::size_t group) {
            for (std::size_t piece = 0; piece < pieces_; ++piece) {
                const std::size_t first = group * group_ * length_ + piece * block_;
                const std::size_t count = lines_in(group) * length_of(piece);
                mine.load(first, count);
                mine.table.scan(mine.table.equal_lines(lines_in(group), length_of(piece)));
                if (piece > 0) mine.table.prepend_spare(mine.table.equal_lines(count, 1));
                mine.table.set(mine.table.spare(), mine.table, count - 1);
                for_each_result([&](std::size_t i, std::int64_t width) {
                    strided_memory{code_.extents, code_.outputs[0].target.place.strides, width}.scatter(
                        mine.table.values_of(i), static_cast<std::int64_t>(first),
                        static_cast<std::int64_t>(count), results_[i].address);
                });
            }
        });
    }

    void reduce_short() const {
        share_out(groups(), [&](workspace& mine, std::size_t group) {
            mine.load(group * group_ * length_, lines_in(group) * length_);
            finish(mine.table, group * group_, lines_in(group), length_);
        });
    }

    void reduce_long() const {
        state_table totals{job_, lines_ * pieces_};
        share_out(lines_ * pieces_, [&](workspace& mine, std::size_t task) {
            const std::size_t piece = task % pieces_;
            mine.load(task / pieces_ * length_ + piece * block_, length_of(piece));
            mine.table.reduce(mine.table.equal_lines(1, length_of(piece)));
            totals.set(task, mine.table, 0);
        });
        finish(totals, 0, lines_, pieces_);
    }

    void finish(state_table& table, std::size_t first_line, std::size_t lines, std::size_t length) const {
        const std::span all = table.equal_lines(lines, length);
        table.reduce(all);
        table.set_spare(job_.start);
        table.prepend_spare(all);
        for_each_result([&](std::size_t i, std::int64_t width) {
            copy_run(width, table.values_of(i), static_cast<std::int64_t>(length),
                     results_[i].address + static_cast<std::int64_t>(first_line) * width, 1,
                     static_cast<std::int64_t>(lines));
        });
    }

    const program& code_;
    const ordered_job& job_;
    const result_regions& results_;
    std::size_t lines_, length_, block_;
    /// The lines in a block, and the blocks in a line. One of the two is 1.
    std::size_t group_, pieces_;
};

} // namespace kiln::detail
