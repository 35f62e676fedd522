#pragma once

#include <kiln/plan/assignment.hpp>
#include <kiln/plan/collapse.hpp>
#include <kiln/plan/contraction.hpp>
#include <kiln/plan/executor.hpp>
#include <kiln/plan/fed_pass.hpp>
#include <kiln/plan/input_copies.hpp>
#include <kiln/plan/lowering.hpp>
#include <kiln/plan/readers.hpp>
#include <kiln/plan/splitter.hpp>

namespace kiln::detail {

/// Turns a statement into kernels. It lowers the last kernel first, runs the stages that turn out to be
/// missing, and tries again. It keeps its buffers between statements, so a warm one allocates nothing.
class planner {
public:
    /// Every value is read before any target is written. `are_new` promises that no value reads a target.
    void run(std::span<const assignment> statement, bool are_new, executor& target) {
        work_for(target);
        if (statement.size() == 1 && is_reshaped_into_place(statement[0])) {
            run_behind_reshape(statement[0]);
        } else if (are_new || statement.size() == 1) {
            run_in_place(statement, true);
        } else if (!can_share_kernel(statement) || !run_in_place(statement, false)) {
            run_in_two_rounds(statement);
        }
    }

    /// Runs the stages beneath some values, and hands `consume` a program without folds that computes them,
    /// for a kernel of its own. The `walked` axes come last. In place of a target, each output has a counter
    /// of row-major positions.
    void feed(std::span<const node_ptr> values, const shape& extents, axis_set walked, executor& target,
              callback<const program&> consume) {
        const clean_up at_exit{*this};
        work_for(target);
        remaining_.clear();
        for (const node_ptr& each : values) stages_.add_root(*each);
        stages_.analyse();
        for (;; run_missing_stages()) {
            lowering_.restart(extents, walked);
            for (const node_ptr& each : values) add_fed_output(lowering_.lower(*each));
            if (lowering_.missing().empty()) return dispatch(code_, consume);
        }
    }

private:
    static constexpr std::int64_t few_points = 1 << 15;

    struct clean_up {
        planner& owner;
        ~clean_up() {
            owner.stages_.clear();
            owner.input_copies_.clear();
        }
    };

    /// A few stages that become one kernel.
    struct batch {
        std::array<assignment, compound::most_results> items{};
        std::size_t count = 0;

        std::span<assignment> all() { return {items.data(), count}; }
    };

    void work_for(executor& target) {
        executor_ = &target;
        stencil_threshold_ = target.stencil_threshold();
    }

    void add_fed_output(value source) {
        code_.add(output{source, {dtype::i64, true, nullptr, row_major(code_.extents)}});
    }

    static bool is_reshaped_into_place(const assignment& only) {
        return !only.value->is_plain && only.value->as<node::reshape>() &&
               only.value->size == only.target->size && only.target->size > 0 && is_contiguous(*only.target);
    }

    /// Nothing beneath a reshape can be a fold, so the target is reshaped instead.
    void run_behind_reshape(const assignment& only) {
        const node& value = *only.value->operands[0];
        const node::leaf& elements = *only.target->as<node::leaf>();
        const node_ptr target =
            make_leaf({elements.memory, {elements.place.offset, row_major(value.extents).strides}},
                      value.type, value.extents, value.size, only.target->context);
        const assignment behind{target.get(), &value};
        run_in_place({&behind, 1}, true);
    }

    static bool can_share_kernel(std::span<const assignment> statement) {
        if (statement.size() > program::max_outputs) return false;
        const shape& extents = statement.front().target->extents;
        for (const assignment& each : statement) {
            if (each.target->extents != extents) return false;
            for (const assignment* other = statement.data(); other != &each; ++other) {
                if (may_overlap(*each.target, *other->target)) return false;
            }
        }
        return true;
    }

    /// A value whose target matters to another assignment waits in a temporary until all are computed.
    void run_in_two_rounds(std::span<const assignment> statement) {
        std::vector<node_ptr> temporaries(statement.size());
        std::vector<assignment> first(statement.begin(), statement.end());
        readers_.find(statement);
        for (std::size_t i = 0; i < first.size(); ++i) {
            if (readers_.has_target_to_itself(i)) continue;
            temporaries[i] = executor_->temporary(first[i].value->type, first[i].value->extents,
                                                  "another assignment uses its target");
            first[i].target = temporaries[i].get();
        }
        run_in_place(first, true);
        for (std::size_t i = 0; i < first.size(); ++i) {
            if (temporaries[i]) copy(*temporaries[i], *statement[i].target);
        }
    }

    /// With `may_write_early`, a value goes to its target although other kernels may follow. Without, this
    /// returns false and writes no target if one kernel cannot write them all.
    bool run_in_place(std::span<const assignment> statement, bool may_write_early) {
        const clean_up at_exit{*this};
        may_write_early_ = may_write_early;
        remaining_.clear();
        const bool may_have_stages =
            std::any_of(statement.begin(), statement.end(), [](auto& each) { return !each.value->is_plain; });
        for (const assignment& each : statement) {
            if (each.target->size == 0) continue;
            remaining_.push_back(each);
            if (may_have_stages) stages_.add_root(*each.value, each.target->size > each.value->size);
        }
        stages_.analyse();
        for (std::size_t most_outputs = program::max_outputs; !remaining_.empty();) {
            const shape& extents = remaining_.front().target->extents;
            together_.clear();
            for (const assignment& each : remaining_) {
                if (together_.size() < most_outputs && each.target->extents == extents)
                    together_.push_back(each);
            }
            lower_elementwise(together_, extents, false);
            if (together_.size() > program::usual_outputs && !fits_one_kernel(code_)) {
                if (lowering_.missing().empty() && together_.size() == remaining_.size() &&
                    write_if_stencil(together_))
                    return true;
                if (!may_write_early) return false;
                most_outputs = program::usual_outputs;
            } else if (!lowering_.missing().empty()) {
                run_missing_stages();
            } else {
                write(together_);
                std::size_t left = together_.size();
                std::erase_if(remaining_, [&](const assignment& each) {
                    return each.target->extents == extents && left > 0 && left-- > 0;
                });
            }
        }
        return true;
    }

    /// Works through a stack instead of recursing: stages may be nested deeper than the call stack.
    void run_missing_stages() {
        for (demanded_.clear(), demand_missing(); !demanded_.empty();) {
            if (stages_.is_finished(*demanded_.back())) {
                demanded_.pop_back();
                continue;
            }
            if (demanded_.back()->as<node::routine>()) {
                run_routine(*demanded_.back());
                continue;
            }
            if (demanded_.back()->as<node::fed>()) {
                run_pass(*demanded_.back());
                continue;
            }
            batch next = next_stages(false);
            const bool is_empty = next.items[0].value->size == 0;
            if (!is_empty) lower_stages(next);
            if (!is_empty && !lowering_.missing().empty()) {
                demand_missing();
                continue;
            }
            std::array<node_ptr, compound::most_results> results;
            for (std::size_t i = 0; i < next.count; ++i) {
                auto& [target, value] = next.items[i];
                target = claim_target(*value, [](const node&) { return true; });
                if (!target) target = (results[i] = temporary_for(*value)).get();
            }
            if (!is_empty) write(next.all());
            for (std::size_t i = 0; i < next.count; ++i)
                stages_.finish(*next.items[i].value, std::move(results[i]));
        }
    }

    node_ptr temporary_for(const node& stage) const {
        return executor_->temporary(stage.type, stage.extents, stages_.reason_for(stage));
    }

    /// If an operand is not stored yet, this only demands it.
    void run_routine(const node& stage) {
        std::array<const node*, max_arity> arrays{};
        for (std::size_t i = 0; i < stage.arity; ++i) {
            const node& operand = stage_behind(*stage.operands[i]);
            arrays[i] = operand.arity == 0 ? &operand : stages_.result_of(operand);
            if (!arrays[i]) return demanded_.push_back(&operand);
        }
        const std::span operands{arrays.data(), stage.arity};
        const node* target = claim_target(stage, [&](const node& place) {
            return is_contiguous(place) && std::ranges::none_of(operands, [&](const node* each) {
                       return may_overlap(*each, place);
                   });
        });
        node_ptr result = target ? node_ptr{} : temporary_for(stage);
        executor_->run_routine(*stage.as<node::routine>(), operands, target ? *target : *result);
        stages_.finish(stage, std::move(result));
    }

    /// Makes all the results that the statement wants, and no others. If stages are missing, it only demands
    /// them.
    [[gnu::cold]] void run_pass(const node& stage) {
        const auto& pass = static_cast<const fed_pass&>(*shared_work_of(stage));
        lowering_.restart(stage.operands[0]->extents, pass.walked);
        for (const value each : lowering_.lower_bundle(*stage.operands[0])) add_fed_output(each);
        if (!lowering_.missing().empty()) return demand_missing();

        std::vector<const node*> wanted;
        stages_.for_each_sibling(stage, [&](const node& each) { wanted.push_back(&each); });
        const auto is_wanted = [&](const assignment& each) {
            return std::ranges::count(wanted, each.value) > 0;
        };
        may_write_early_ = may_write_early_ || std::ranges::all_of(remaining_, is_wanted);
        const auto suits = [&](const node& place) {
            return is_contiguous(place) &&
                   reinterpret_cast<std::uintptr_t>(elements_of(place).address()) % 16 == 0 &&
                   !may_read(code_, storage_of(place));
        };
        std::array<const node*, fed_pass::most_results> targets{};
        std::array<node_ptr, fed_pass::most_results> results;
        for (const node* each : wanted) {
            const std::size_t i = each->as<node::fed>()->result;
            targets[i] = claim_target(*each, suits);
            if (!targets[i]) targets[i] = (results[i] = temporary_for(*each)).get();
        }
        dispatch(code_, [&](const program& last) { executor_->run_pass(pass, last, targets); });
        for (const node* each : wanted) stages_.finish(*each, results[each->as<node::fed>()->result]);
    }

    /// Lower levels run first, so that a long chain of results is dropped as it goes.
    void demand_missing() {
        std::vector<const node*>& missing = lowering_.missing();
        const auto is_earlier = [&](const node* a, const node* b) {
            return stages_.level_of(*a) < stages_.level_of(*b);
        };
        if (!std::is_sorted(missing.begin(), missing.end(), is_earlier))
            std::stable_sort(missing.begin(), missing.end(), is_earlier);
        // Once the rest are stored, the highest may become folds, which saves a small kernel a launch.
        if (!code_.is_reduction() && code_.points() <= few_points) {
            const auto highest = std::ranges::lower_bound(missing, missing.back(), is_earlier);
            if (highest != missing.begin()) missing.erase(highest, missing.end());
        }
        demanded_.insert(demanded_.end(), missing.rbegin(), missing.rend());
    }

    /// The stage on top of the stack, and those near it that can share its pass. Only a kernel that reduces
    /// its outputs can give some of them their reduced axes and others not.
    batch next_stages(bool reduces_outputs) {
        constexpr std::ptrdiff_t horizon = 32;
        batch next;
        const node& first = *demanded_.back();
        next.items[next.count++].value = &first;
        if (shared_work_of(first)) {
            stages_.for_each_sibling(first, [&](const node& other) {
                if (&other != &first && next.count < next.items.size())
                    next.items[next.count++].value = &other;
            });
            return next;
        }
        for (const node* other :
             std::span{demanded_}.last(static_cast<std::size_t>(std::min(std::ssize(demanded_), horizon)))) {
            const bool is_listed = std::any_of(next.all().begin(), next.all().end(),
                                               [&](const assignment& each) { return each.value == other; });
            if (next.count < program::max_reductions && !is_listed && can_share_pass(first, *other) &&
                (reduces_outputs || first.extents == other->extents))
                next.items[next.count++].value = other;
        }
        return next;
    }

    bool can_share_pass(const node& a, const node& b) const {
        const auto* first = a.as<node::reduce>();
        const auto* second = b.as<node::reduce>();
        return first && second && first->over == second->over &&
               a.operands[0]->extents == b.operands[0]->extents && !stages_.is_finished(b) &&
               stages_.level_of(a) == stages_.level_of(b);
    }

    /// The statement's target, if all that is wanted of this stage is to assign it there.
    const node* claim_target(const node& value, std::predicate<const node&> auto suits) {
        const auto found = std::find_if(remaining_.begin(), remaining_.end(), [&](const assignment& each) {
            return each.value == &value && each.target->extents == value.extents;
        });
        if (!may_write_early_ || found == remaining_.end() || !stages_.has_one_use(value) ||
            !suits(*found->target))
            return nullptr;
        const node* target = found->target;
        remaining_.erase(found);
        return target;
    }

    /// Tries with folds first. The outputs have no targets yet. They `are_on_top` if one is more than a
    /// reduction.
    void lower_fused_or_not(const shape& extents, std::optional<axis_set> reduced, bool are_on_top,
                            callback<> lower_outputs) {
        const fold_policy folds = executor_->folds();
        const auto try_fusing = [&](std::int64_t longest_row) {
            lowering_.restart(extents, reduced, longest_row);
            lower_outputs();
            if (!code_.has_rows()) return true;
            const bool spans_rows = code_.extents.rank() == extents.rank();
            if (!spans_rows && (reduced || !lowering_.may_miss_folds_user()) &&
                contraction::in(code_, folds.small_points))
                return true;
            if (are_on_top && !spans_rows && folds.is_worth_streaming && lowering_.may_stream_folds() &&
                folds.is_worth_streaming(code_))
                return true;
            // A fold over a stage that is still missing may do better as the outer half of a nested
            // reduction.
            return (spans_rows || reduced || lowering_.missing().empty()) &&
                   folds.is_worth_fusing(code_, spans_rows, longest_row);
        };
        if (try_fusing(folds.longest_row)) {
            if (code_.has_rows() && executor_->narrows_folds_for(code_, folds.longest_row))
                lower_fused_or_not(extents, reduced, are_on_top, lower_outputs);
            return;
        }
        // That long row may have kept a shorter one from being chosen.
        if (code_.row_length() > folds.longest_in_block && try_fusing(folds.longest_in_block)) return;
        lowering_.restart(extents, reduced);
        lower_outputs();
    }

    void lower_elementwise(std::span<const assignment> work, const shape& extents, bool are_stages) {
        const bool are_on_top =
            std::ranges::any_of(work, [](const assignment& each) { return !each.value->as<node::reduce>(); });
        lower_fused_or_not(extents, std::nullopt, are_on_top, [&] {
            for (const assignment& each : work)
                code_.add(output{lowering_.lower(*each.value, are_stages), {}});
        });
    }

    void lower_stages(batch& next) {
        std::span<const assignment> work = next.all();
        const node& first = *work.front().value;
        lower_elementwise(work, first.extents, true);
        const std::vector<const node*>& missing = lowering_.missing();
        const auto is_missing = [&](const assignment& each) {
            return std::find(missing.begin(), missing.end(), each.value) != missing.end();
        };
        if (std::none_of(work.begin(), work.end(), is_missing)) return;

        // These reductions did not become folds, so they get a kernel that reduces its outputs.
        next = next_stages(true);
        work = next.all();
        lower_fused_or_not(first.operands[0]->extents, first.as<node::reduce>()->over, false, [&] {
            for (const assignment& each : work) {
                const node::reduce& role = *each.value->as<node::reduce>();
                output result{lowering_.lower(*each.value->operands[0]), {}, role.function, role.option};
                if (result.takes_position())
                    result.position = code_.add(position_along(code_, axis_role::reduced));
                code_.add(result);
            }
        });
    }

    /// Runs the lowered program into these targets.
    void write(std::span<const assignment> work) {
        for (std::size_t i = 0; i < work.size(); ++i) aim(i, work[i]);
        if (input_copies_.protect(code_, *executor_)) {
            dispatch();
            return input_copies_.clear();
        }

        std::array<node_ptr, program::max_outputs> temporaries;
        for (std::size_t i = 0; i < work.size(); ++i) {
            temporaries[i] = executor_->temporary(work[i].target->type, work[i].target->extents,
                                                  "its target overlaps an input");
            aim(i, {temporaries[i].get(), work[i].value});
        }
        dispatch();
        for (std::size_t i = 0; i < work.size(); ++i) copy(*temporaries[i], *work[i].target);
    }

    /// The arithmetic of many rolls is too much for a general kernel, but none of it is left in a stencil.
    bool write_if_stencil(std::span<const assignment> work) {
        if (code_.points() <= stencil_threshold_) return false;
        for (std::size_t i = 0; i < work.size(); ++i) aim(i, work[i]);
        const auto is_overwritten = [&](const array_operand& input) { return overwrites(code_, input); };
        return !overwrites_reached(code_) && std::ranges::none_of(code_.inputs, is_overwritten) &&
               executor_->run_if_stencil(code_);
    }

    void aim(std::size_t index, const assignment& at) {
        output& result = code_.outputs[index];
        result.target = elements_of(*at.target);
        if (!result.fold) return;

        const axis_values own = std::exchange(result.target.place.strides, {});
        const int rank = at.value->operands[0]->extents.rank();
        const bool keeps_axes = at.target->extents.rank() == rank;
        for (int axis = 0, next = 0; axis < rank; ++axis) {
            if (code_.roles[axis] == axis_role::kept)
                result.target.place.strides[axis] = own[keeps_axes ? axis : next++];
        }
    }

    void copy(const node& source, const node& target) {
        if (target.size == 0) return;
        const assignment only{&target, &source};
        lower_elementwise({&only, 1}, target.extents, false);
        aim(0, only);
        dispatch();
    }

    void dispatch(program& code, callback<const program&> finish) {
        collapse(code);
        if (fits_one_kernel(code)) return finish(code);
        splitter{code, *executor_}.run([this](const program& early) { executor_->run(early); }, finish);
    }
    void run_generally(program& code) {
        dispatch(code, [this](const program& last) { executor_->run(last); });
    }
    void dispatch() {
        if (code_.points() <= stencil_threshold_ || !run_as_stencils()) run_generally(code_);
    }

    /// A stencil with too many taps for one kernel is cut into pieces that are still stencils.
    [[gnu::noinline]] bool run_as_stencils() {
        if (executor_->run_if_stencil(code_)) return true;
        const array_operand* main = code_.largest_input();
        if (!main || code_.has_rows()) return false;
        if (std::cmp_less_equal(std::ranges::count(code_.inputs, main->memory, &array_operand::memory),
                                most_taps))
            return false;
        const auto run_piece = [this](program piece) {
            if (!executor_->run_if_stencil(piece)) run_generally(piece);
        };
        splitter{code_, *executor_, {6 * most_taps, 3 * most_taps / 2, most_taps + 5}}.run(run_piece,
                                                                                           run_piece);
        return true;
    }

    executor* executor_ = nullptr;
    std::int64_t stencil_threshold_ = 0;
    bool may_write_early_ = false;
    stages stages_;
    program code_;
    lowering lowering_{code_, stages_};
    readers readers_;
    input_copies input_copies_;
    std::vector<assignment> remaining_;
    std::vector<assignment> together_;
    std::vector<const node*> demanded_;
};

} // namespace kiln::detail
