#pragma once

#include <kiln/plan/node_data.hpp>
#include <kiln/plan/node_table.hpp>

#include <algorithm>
#include <utility>
#include <vector>

namespace kiln::detail {

/// Of one array, in one kernel.
inline constexpr std::size_t most_taps = 128;

/// Finds the nodes of a statement that cannot simply be computed wherever they are needed, and holds the
/// result of each for as long as something needs it.
///
/// Reductions, routines, fed passes and stored values are stages. So is a value that several kernels or views
/// would each recompute, once that has become costly: otherwise a loop like `e = e - mean(e)` would take
/// quadratic time, and a repeated stencil exponential time. The results of a user's loop are stages wherever
/// an element's loop would otherwise run twice.
class stages {
public:
    void add_root(const node& root, bool is_broadcast = false) {
        if (root.arity == 0) return;
        const std::size_t index = collect(root);
        entries_[index].is_broadcast = entries_[index].is_broadcast || is_broadcast;
        note_consumer(entries_[index], &entries_);
    }

    /// Call once, after all roots are added.
    void analyse() {
        // Consumers come later in the list, so each entry has heard from all of them before it speaks.
        std::for_each(entries_.rbegin(), entries_.rend(), [&](const entry& next) {
            const bool starts_anew = next.is_shared || !next.value->as<node::call>();
            const bool is_elementwise = next.value->as<node::call>() || next.value->as<window>();
            for_each_operand(next, [&](entry& operand) {
                note_consumer(operand, starts_anew ? next.value : next.consumer);
                operand.is_broadcast =
                    operand.is_broadcast ||
                    (is_elementwise && (next.is_broadcast || next.value->size > operand.value->size));
                operand.is_stored = operand.is_stored || next.value->as<node::store>();
            });
            if (next.value->as<node::reduce>()) mark_reused_vectors(*next.value);
        });
        for (entry& next : entries_) assess(next);
    }

    bool is_stage(const node& value) const {
        const std::size_t* index = entries_.empty() ? nullptr : indices_.find(&value);
        return index && entries_[*index].is_stage;
    }
    bool is_finished(const node& stage) const { return entry_of(stage).is_finished; }
    /// Stages of one level do not depend on each other, nor on any of a higher level.
    int level_of(const node& stage) const { return entry_of(stage).level; }
    bool has_one_use(const node& value) const { return entry_of(value).uses == 1; }
    /// Whether several kernels or views need it.
    bool is_shared(const node& value) const { return entry_of(value).is_shared; }

    std::string_view reason_for(const node& stage) const {
        if (stage.as<node::routine>() || stage.as<node::fed>())
            return "its kernel cannot be fused with later work";
        if (stage.as<node::store>() || entry_of(stage).is_stored)
            return "a reshape, a gather or a library needs it in memory";
        if (stage.as<node::reduce>())
            return "a reduction of that length and layout does not fuse with its use";
        return "it is costly, and several kernels, views or points would each compute it";
    }

    /// The unfinished stages that are results of the same work as this one, and itself.
    void for_each_sibling(const node& stage, auto visit) const {
        for (std::size_t next = entry_of(*stage.operands[0]).next_result; next != 0;
             next = entries_[next].next_result) {
            const entry& other = entries_[next];
            if (other.is_stage && !other.is_finished && shared_work_of(*other.value) == shared_work_of(stage))
                visit(*other.value);
        }
    }

    /// Whether all the stages together have at most so many elements.
    bool fit_in(std::int64_t room) const {
        return std::all_of(entries_.begin(), entries_.end(), [&](const entry& each) {
            return !each.is_stage || (room -= each.value->size) >= 0;
        });
    }

    /// The array that holds a stage; null until it is finished.
    const node* result_of(const node& stage) const { return entry_of(stage).result.get(); }

    /// Also drops the earlier results that only this stage still needed.
    void finish(const node& value, node_ptr result) {
        const std::size_t index = *indices_.find(&value);
        entries_[index].result = std::move(result);
        entries_[index].is_finished = true;
        for (work_.assign(1, index); !work_.empty();) {
            const entry& done = entries_[work_.back()];
            work_.pop_back();
            for_each_operand(done, [&](entry& operand) {
                if (--operand.uses > 0) return;
                operand.result = {};
                if (!operand.is_finished)
                    work_.push_back(static_cast<std::size_t>(&operand - entries_.data()));
            });
        }
    }

    void clear() {
        entries_.clear();
        indices_.clear();
        operand_indices_.clear();
        path_.clear();
    }

private:
    /// In the unit of an operation's weight.
    static constexpr int cost_of_another_pass = 16;
    static constexpr int cost_worth_storing = 48;
    /// For a value larger than any array beneath it, which may not even fit in memory.
    static constexpr int cost_worth_storing_broadcast = 512;
    static constexpr int views_worth_storing = 16;
    /// A larger result of a loop, if it is also larger than any array beneath it, is computed again instead.
    static constexpr std::int64_t largest_stored_loop = 1 << 28;

    static constexpr std::int64_t largest_vector = 1 << 15;
    static constexpr std::int64_t least_reuses = 64;

    struct entry {
        const node* value;
        /// Its stretch of `operand_indices_`.
        std::size_t first_operand = 0;
        std::size_t operand_count = 0;
        int uses = 0;
        /// Tells apart the kernels and views that need the value. With more than one, it is shared.
        const void* consumer = nullptr;
        bool is_shared = false;
        /// Each element is needed at several points.
        bool is_broadcast = false;
        /// From a bundle, this links the entries that have it as their only operand. 0 ends the list.
        std::size_t next_result = 0;
        bool is_reused_vector = false;
        bool is_stored = false;
        bool is_stage = false;
        bool is_finished = false;
        int level = 0;
        int cost = 0;
        /// Counts each view of a computed value beneath once for each path to it.
        int views = 0;
        std::int64_t largest_array = 0;
        node_ptr result{};
    };

    const entry& entry_of(const node& value) const { return entries_[*indices_.find(&value)]; }

    template <class Visit>
    void for_each_operand(const entry& parent, Visit visit) {
        for (std::size_t i = 0; i < parent.operand_count; ++i)
            visit(entries_[operand_indices_[parent.first_operand + i]]);
    }

    static void note_consumer(entry& used, const void* consumer) {
        used.is_shared = used.is_shared || (used.uses > 0 && used.consumer != consumer);
        used.consumer = consumer;
        ++used.uses;
    }

    /// Lists every computed node beneath the root after its operands.
    std::size_t collect(const node& root) {
        if (const std::size_t* known = indices_.find(&root)) return *known;
        for (path_.push_back(&root); !path_.empty();) {
            const node* next = path_.back();
            const std::size_t first = operand_indices_.size();
            if (const node* unlisted = note_operands(*next)) {
                operand_indices_.resize(first);
                path_.push_back(unlisted);
                continue;
            }
            indices_.insert(next, 0, entries_.size());
            entries_.push_back({next, first, operand_indices_.size() - first});
            if (shared_work_of(*next)) {
                entries_.back().next_result =
                    std::exchange(entries_[operand_indices_[first]].next_result, entries_.size() - 1);
            }
            path_.pop_back();
        }
        return entries_.size() - 1;
    }

    /// Stops at the first that is not listed yet, and returns it.
    const node* note_operands(const node& parent) {
        for (const node* operand : parent.inputs()) {
            if (operand->arity == 0) continue;
            const std::size_t* index = indices_.find(operand);
            if (!index) return operand;
            operand_indices_.push_back(*index);
        }
        return nullptr;
    }

    /// Finds the `v` of `sum(v * matrix)`: a small value that many results each reduce over.
    void mark_reused_vectors(const node& total) {
        const node* pairs = total.operands[0];
        while (pairs->arity == 1 && pairs->as<node::call>()) pairs = pairs->operands[0];
        if (!pairs->as<node::call>() || total.size < least_reuses) return;
        const shape& all = pairs->extents;
        for (const node* operand : pairs->inputs()) {
            if (operand->arity == 0 || operand->size > largest_vector) continue;
            std::int64_t reuses = 1, length = 1;
            for (int axis = 0, own = operand->extents.rank() - all.rank(); axis < all.rank(); ++axis, ++own) {
                const bool varies = own >= 0 && operand->extents[own] > 1;
                if (total.as<node::reduce>()->over.contains(axis) == varies)
                    (varies ? length : reuses) *= all[axis];
            }
            while (operand->arity == 1 && (operand->as<window>() || operand->as<node::reshape>()))
                operand = operand->operands[0];
            if (reuses >= least_reuses && length > 1 && operand->as<node::call>() &&
                operand->size <= largest_vector)
                entries_[*indices_.find(operand)].is_reused_vector = true;
        }
    }

    bool would_repeat_loop(const entry& result) const {
        if (!result.value->is_call_of(operation_kind::loop)) return false;
        const entry& bundle = entries_[operand_indices_[result.first_operand]];
        return (result.is_shared || bundle.is_shared || bundle.is_broadcast) &&
               result.value->size <= std::max(result.largest_array, largest_stored_loop);
    }

    void assess(entry& next) {
        const node& value = *next.value;
        for (const node* operand : value.inputs()) {
            if (is_in_memory(*operand)) next.largest_array = std::max(next.largest_array, operand->size);
        }
        for_each_operand(next, [&](const entry& operand) {
            next.level = std::max(next.level, operand.level + (operand.is_stage ? 1 : 0));
            next.cost = std::max(next.cost, operand.cost);
            next.views += operand.views;
            next.largest_array = std::max(next.largest_array, operand.largest_array);
        });
        if (value.as<node::address>() || value.is_bundle() || &stage_behind(value) != &value) return;
        const auto* called = value.as<node::call>();
        // A view of a stage's result is only strides.
        const bool is_free = (value.as<window>() || value.as<node::reshape>()) && next.operand_count == 1 &&
                             entries_[operand_indices_[next.first_operand]].is_stage;
        const int own_cost = called ? called->function->cost.weight() : is_free ? 0 : cost_of_another_pass;
        next.cost = std::min(next.cost + own_cost, cost_worth_storing_broadcast);

        next.views = value.as<node::reduce>()
                         ? 0
                         : std::min(next.views + (value.as<window>() ? 1 : 0), views_worth_storing);

        // Many consumers multiply the cost, as many paths through views do.
        const int threshold = value.size <= next.largest_array
                                  ? cost_worth_storing / std::max(next.uses / 8, 1)
                                  : cost_worth_storing_broadcast;
        // Such as a padded array, whose views no one kernel could all read.
        const bool has_many_views =
            std::cmp_greater(next.uses, most_taps) && value.size <= 2 * next.largest_array;
        const bool is_worth_storing =
            next.is_shared && (next.cost >= threshold || next.views == views_worth_storing || has_many_views);
        // It shares the kernel of the stage beneath, so storing it costs no launch.
        const bool is_free_to_store = next.is_reused_vector && next.level > 0;
        const bool is_stored = is_worth_storing || is_free_to_store || next.is_stored ||
                               would_repeat_loop(next) || value.as<node::store>() ||
                               value.as<node::routine>() || value.as<node::fed>();
        next.is_stage = is_stored || value.as<node::reduce>();
        if (is_stored) next.cost = next.views = 0;
        if (next.is_stage) next.largest_array = std::max(next.largest_array, value.size);
    }

    std::vector<entry> entries_;
    node_table<std::size_t> indices_;
    /// Of each entry's computed operands.
    std::vector<std::size_t> operand_indices_;
    std::vector<const node*> path_;
    std::vector<std::size_t> work_;
};

} // namespace kiln::detail
