#pragma once

#include <kiln/core/parallel.hpp>
#include <kiln/exec/host/block_evaluator.hpp>
#include <kiln/exec/host/state_rows.hpp>

#include <optional>

namespace kiln::detail {

/// Reduces a strip of neighbouring results at once, so that it reads along memory where the reduced axes run
/// across it. A task takes several strips: in a contraction those of neighbouring rows, which find the part
/// of an operand that they share in the cache.
class strip_reducer {
public:
    /// The kept axis that is cheaper to read along than the last reduced one, if there is one.
    static std::optional<int> axis_for(const program& code) {
        const int last = code.extents.rank() - 1;
        if (code.has_rows() || code.kept_rank() > last || code.points() < block) return std::nullopt;
        const auto cost_along = [&](int axis) {
            const auto length = static_cast<double>(code.extents[axis]);
            double total = axis == last ? 64 / length : 0;
            for (const array_operand& input : code.inputs) {
                const axis_values& strides = input.place.strides;
                const bool is_whole =
                    axis != last && strides[axis] == 1 && strides[last] == code.extents[axis];
                const double if_strided = code.footprint(input) > (256 << 10) ? 16 : 3;
                total += input.is_counter || strides[axis] == 0 ? 1 : strides[axis] == 1 ? 0 : if_strided;
                total += is_whole ? 0 : 16 / length;
            }
            return total;
        };
        int best = last;
        for (int axis = 0; axis < code.kept_rank(); ++axis)
            best = cost_along(axis) < cost_along(best) ? axis : best;
        return best == last ? std::nullopt : std::optional{best};
    }

    strip_reducer(const program& code, int axis)
        : code_(*reordered_ = code), breadth_(code.extents[axis]), length_(code.reduced_size()),
          lines_(code.kept_size() / breadth_), strips_(ceil_div(breadth_, block)),
          layers_(std::clamp<std::int64_t>(block / breadth_, 1, length_)),
          rounds_(ceil_div(length_, layers_)) {
        move_to_end(axis);
        const int line_axis = code.kept_rank() - 2;
        shares_reads_ = line_axis >= 0 && std::ranges::any_of(code_.inputs, [&](const array_operand& input) {
                            return !input.is_counter && input.place.strides[line_axis] == 0 &&
                                   code_.varies_along(input, axis_role::reduced);
                        });
        groups_ = ceil_div(lines_ * strips_, group);
        // The cuts do not depend on the number of cores, so neither do the results.
        segments_ = std::clamp<std::int64_t>(rounds_ / 256, 1, ceil_div(64, groups_));
    }

    strip_reducer(const strip_reducer&) = delete;
    strip_reducer& operator=(const strip_reducer&) = delete;
    ~strip_reducer() { code_.owners.clear(); }

    void run() {
        partials_.resize(
            segments_ > 1 ? static_cast<std::size_t>(segments_ * groups_ * group) * code_.outputs.size() : 0);
        share_among_cores(groups_ * segments_, code_.points(), [&](std::int64_t first, std::int64_t count) {
            const per_thread_level<workspace> mine;
            mine->values.prepare(code_);
            for (std::int64_t task = first; task < first + count; ++task)
                reduce(*mine, task / segments_, task % segments_);
        });
        for (std::int64_t number = 0; segments_ > 1 && number < lines_ * strips_; ++number) {
            const strip own = strip_at(number);
            for (std::size_t i = 0; i < code_.outputs.size(); ++i) {
                const reduction& function = *code_.outputs[i].fold;
                for (std::int64_t left = segments_; left > 1; --left) {
                    function.host_combine(function, partial(number, (left - 2) / 2, i).data(),
                                          partial(number, left - 1, i).data(),
                                          static_cast<std::size_t>(own.count));
                }
                finish(own, code_.outputs[i], reinterpret_cast<std::byte*>(partial(number, 0, i).data()));
            }
        }
    }

private:
    static constexpr std::int64_t block = 1024;
    static constexpr std::int64_t group = 8;

    struct workspace {
        block_evaluator values;
        std::array<std::array<state_rows, program::max_reductions>, group> states;
    };

    /// Along the last axis, at one index of the other kept ones.
    struct strip {
        std::int64_t line, first, count;
    };

    void move_to_end(int axis) {
        const auto rotate = [&](auto* values) {
            std::rotate(values + axis, values + axis + 1, values + code_.extents.rank());
        };
        rotate(&code_.extents[0]);
        rotate(code_.roles.values.data());
        program::for_each_array(code_,
                                [&](array_operand& array) { rotate(array.place.strides.values.data()); });
    }

    strip strip_at(std::int64_t number) const {
        const std::int64_t first = (shares_reads_ ? number / lines_ : number % strips_) * block;
        return {shares_reads_ ? number % lines_ : number / strips_, first, std::min(block, breadth_ - first)};
    }

    std::vector<state_tree::state>& partial(std::int64_t number, std::int64_t segment, std::size_t output) {
        return partials_[static_cast<std::size_t>(number * segments_ + segment) * code_.outputs.size() +
                         output];
    }

    void reduce(workspace& mine, std::int64_t which, std::int64_t segment) {
        const auto for_each_strip = [&](auto visit) {
            for (std::int64_t number = which * group;
                 number < std::min((which + 1) * group, lines_ * strips_); ++number)
                visit(number, strip_at(number), mine.states[static_cast<std::size_t>(number % group)]);
        };
        for_each_strip([&](std::int64_t, const strip& own, auto& states) {
            for (std::size_t i = 0; i < code_.outputs.size(); ++i)
                states[i].restart(*code_.outputs[i].fold, layers_ * own.count);
        });
        const std::int64_t end = (segment + 1) * rounds_ / segments_;
        const std::int64_t turn = shares_reads_ ? 16 : is_direct() ? 4 : 1;
        for (std::int64_t start = segment * rounds_ / segments_; start < end; start += turn) {
            for_each_strip([&](std::int64_t, const strip& own, auto& states) {
                if (turn == 4 && start + 4 <= std::min(end, length_ / layers_))
                    return add_four(own, start, states[0]);
                for (std::int64_t round = start; round < std::min(start + turn, end); ++round)
                    add(mine.values, own, round, states);
            });
        }
        for_each_strip([&](std::int64_t number, const strip& own, auto& states) {
            for (std::size_t i = 0; i < code_.outputs.size(); ++i) {
                const std::byte* totals = states[i].totals(layers_);
                if (segments_ == 1) {
                    finish(own, code_.outputs[i], totals);
                    continue;
                }
                const std::size_t bytes =
                    static_cast<std::size_t>(own.count) * code_.outputs[i].fold->state_bytes;
                partial(number, segment, i).resize(bytes / sizeof(state_tree::state) + 1);
                std::memcpy(partial(number, segment, i).data(), totals, bytes);
            }
        });
    }

    /// Whether the program reduces an array whose rounds each lie in one piece. Four at once then keep more
    /// reads under way.
    bool is_direct() const {
        if (code_.inputs.size() != 1 || !code_.steps.empty() || code_.outputs.size() != 1) return false;
        const array_operand& input = code_.inputs[0];
        const int last = code_.extents.rank() - 1;
        return code_.outputs[0].fold->host_accumulate_four && !input.is_counter &&
               input.place.strides[last] == 1 && code_.rank_of(axis_role::reduced) == 1 &&
               (layers_ == 1 || input.place.strides[last - 1] == breadth_);
    }

    void add_four(const strip& own, std::int64_t round, state_rows& states) const {
        const array_operand& input = code_.inputs[0];
        for_each_run(
            code_.extents, input.place.strides, (own.line * length_ + round * layers_) * breadth_ + own.first,
            1, [&](std::int64_t offset, std::int64_t, std::int64_t, std::int64_t) {
                states.add_four(input.address() + offset * input.element_bytes(),
                                layers_ * input.place.strides[code_.extents.rank() - 2], layers_ * own.count);
            });
    }

    void add(block_evaluator& values, const strip& own, std::int64_t round,
             std::span<state_rows> states) const {
        const std::int64_t position = round * layers_,
                           count = std::min(layers_, length_ - position) * own.count;
        values.evaluate((own.line * length_ + position) * breadth_ + own.first, count);
        for (std::size_t i = 0; i < code_.outputs.size(); ++i) {
            const output& each = code_.outputs[i];
            states[i].add(values.values_of(each.source),
                          each.takes_position() ? values.values_of(each.position) : nullptr, count);
        }
    }

    void finish(const strip& own, const output& each, const std::byte* states) const {
        const std::int64_t bytes = each.target.element_bytes();
        const reduction& function = *each.fold;
        for_each_run(
            code_.extents, each.target.place.strides, own.line * length_ * breadth_ + own.first, own.count,
            [&](std::int64_t offset, std::int64_t stride, std::int64_t count, std::int64_t done) {
                const std::byte* state = states + static_cast<std::size_t>(done) * function.state_bytes;
                std::byte* result = each.target.address() + offset * bytes;
                for (std::int64_t i = 0; i < count;
                     ++i, state += function.state_bytes, result += stride * bytes)
                    function.host_finish(function, state, length_, each.option, result);
            });
    }

    per_thread_level<program> reordered_;
    program& code_;
    std::int64_t breadth_, length_, lines_, strips_;
    /// A round takes so many positions of a narrow strip at once.
    std::int64_t layers_, rounds_;
    bool shares_reads_ = false;
    std::int64_t groups_ = 0, segments_ = 0;
    std::vector<std::vector<state_tree::state>> partials_;
};

} // namespace kiln::detail
