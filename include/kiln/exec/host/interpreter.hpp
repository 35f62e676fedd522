#pragma once

#include <kiln/core/parallel.hpp>
#include <kiln/exec/host/block_evaluator.hpp>
#include <kiln/exec/host/strip_reducer.hpp>
#include <kiln/exec/host/tiling.hpp>

namespace kiln::detail {

/// Runs a program on the host: a small one on the calling thread, and a large one on all cores. The work is
/// cut at the same places whatever their number, so it does not change the results.
class interpreter {
public:
    explicit interpreter(const program& code)
        : code_(code), kept_(std::span{code.extents.begin(), static_cast<std::size_t>(code.kept_rank())}),
          results_(code.kept_size()), length_(code.reduced_size()),
          block_(block_evaluator::rows_per_block(code)) {}

    void run() const {
        if (const std::optional<int> axis = map_tiling::axis_for(code_))
            return map_tiling::for_each_piece(code_, *axis,
                                              [](const program& piece) { interpreter{piece}.map(); });
        if (!code_.is_reduction()) return map();
        if (const std::optional<int> axis = strip_reducer::axis_for(code_))
            return strip_reducer{code_, *axis}.run();
        length_ <= block_ ? reduce_short() : reduce_long();
    }

private:
    struct workspace {
        block_evaluator values;
        std::array<state_tree, program::max_reductions> trees;
        std::array<std::complex<double>, 1024> finished;

        std::byte* results() { return reinterpret_cast<std::byte*>(finished.data()); }
    };

    /// Calls `work(workspace, task)` for each of so many tasks.
    template <class Work>
    void share_out(std::int64_t tasks, Work work) const {
        constexpr std::int64_t points_like_a_loop = 16;
        share_among_cores(tasks, code_.points() * (code_.has_loop() ? points_like_a_loop : 1),
                          [&](std::int64_t first, std::int64_t count) {
                              const per_thread_level<workspace> mine;
                              mine->values.prepare(code_);
                              for (state_tree& each : mine->trees) each.clear();
                              for (std::int64_t task = first; task < first + count; ++task) work(*mine, task);
                          });
    }

    static void write(const shape& extents, const array_operand& target, const std::byte* packed,
                      std::int64_t first, std::int64_t count) {
        strided_memory{extents, target.place.strides, target.element_bytes()}.scatter(packed, first, count,
                                                                                      target.address());
    }

    void map() const {
        const std::int64_t row_length = code_.row_length();
        share_out(ceil_div(results_, block_), [&](workspace& mine, std::int64_t task) {
            const std::int64_t first = task * block_;
            const std::int64_t rows = std::min(block_, results_ - first);
            mine.values.evaluate(first, rows);
            for (const output& each : code_.outputs) {
                if (code_.varies_along(each.target, axis_role::in_row)) {
                    write(code_.extents, each.target, mine.values.values_of(each.source), first * row_length,
                          rows * row_length);
                } else {
                    write(kept_, each.target,
                          mine.values.values_of_rows(each.source, each.target.type, rows, 0), first, rows);
                }
            }
        });
    }

    static std::pair<const std::byte*, const std::byte*> operands_of(workspace& mine, const output& each,
                                                                     std::int64_t rows) {
        return {mine.values.values_of_rows(each.source, each.fold->parameter, rows, 0),
                each.takes_position() ? mine.values.values_of_rows(each.position, dtype::i64, rows, 1)
                                      : nullptr};
    }

    /// A block holds several whole results.
    void reduce_short() const {
        const std::int64_t group = block_ / std::max<std::int64_t>(length_, 1);
        share_out(ceil_div(results_, group), [&](workspace& mine, std::int64_t task) {
            const std::int64_t count = std::min(group, results_ - task * group);
            mine.values.evaluate(task * group * length_, count * length_);
            for (const output& each : code_.outputs) {
                const auto [values, positions] = operands_of(mine, each, count * length_);
                for (std::int64_t i = 0; i < count; ++i) {
                    mine.trees[0].add(*each.fold, values, positions, i * length_, length_);
                    mine.trees[0].finish(*each.fold, length_, each.option,
                                         mine.results() + i * each.target.element_bytes());
                }
                write(kept_, each.target, mine.results(), task * group, count);
            }
        });
    }

    /// A result spans several blocks, which are grouped into segments for the threads.
    void reduce_long() const {
        const std::int64_t segment = 256 * block_;
        const std::int64_t segments = ceil_div(length_, segment);
        const std::size_t outputs = code_.outputs.size();
        std::vector<state_tree::state> partials(
            segments > 1 ? static_cast<std::size_t>(results_ * segments) * outputs : 0);
        const auto partial = [&](std::int64_t task, std::size_t i) -> auto& {
            return partials[static_cast<std::size_t>(task) * outputs + i];
        };

        share_out(results_ * segments, [&](workspace& mine, std::int64_t task) {
            const std::int64_t first = task % segments * segment;
            const std::int64_t end = std::min(first + segment, length_);
            for (std::int64_t next = first; next < end; next += block_) {
                const std::int64_t rows = std::min(block_, end - next);
                const std::int64_t first_row = task / segments * length_ + next;
                mine.values.evaluate(first_row, rows, false);
                for (std::size_t i = 0; i < outputs; ++i) {
                    const output& each = code_.outputs[i];
                    const std::byte* values =
                        mine.values.values_of_rows(each.source, each.fold->parameter, rows, 0);
                    if (!mine.trees[i].may_change(*each.fold, values, rows)) continue;
                    if (each.takes_position() && each.position.from == value::list::inputs)
                        mine.values.load(each.position.index, first_row, rows);
                    mine.trees[i].add(*each.fold, values, operands_of(mine, each, rows).second, 0, rows);
                }
            }
            if (segments == 1) return finish(mine, task);
            for (std::size_t i = 0; i < outputs; ++i)
                partial(task, i) = mine.trees[i].total(*code_.outputs[i].fold);
        });
        const per_thread_level<workspace> level;
        workspace& mine = *level;
        for (std::int64_t task = 0; segments > 1 && task < results_ * segments; ++task) {
            for (std::size_t i = 0; i < outputs; ++i)
                mine.trees[i].add(*code_.outputs[i].fold, partial(task, i));
            if ((task + 1) % segments == 0) finish(mine, task / segments);
        }
    }

    void finish(workspace& mine, std::int64_t result) const {
        for (std::size_t i = 0; i < code_.outputs.size(); ++i) {
            const output& each = code_.outputs[i];
            mine.trees[i].finish(*each.fold, length_, each.option, mine.results());
            write(kept_, each.target, mine.results(), result, 1);
        }
    }

    const program& code_;
    shape kept_;
    std::int64_t results_;
    std::int64_t length_;
    std::int64_t block_;
};

} // namespace kiln::detail
