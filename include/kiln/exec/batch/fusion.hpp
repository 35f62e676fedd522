#pragma once

#include <kiln/core/hash.hpp>
#include <kiln/exec/batch/fused_group.hpp>
#include <kiln/exec/batch/view_of_store.hpp>

namespace kiln::detail {

/// Finds how many queued statements can become one, and puts each producer's formula in the place of its
/// array. The planner then decides what to compute where, as it would had the user written that statement.
class fusion {
public:
    static constexpr std::size_t most_members = 32;

    fused_group first_group(std::span<const queued_statement> queued) {
        queued_ = queued.first(std::min(queued.size(), most_members));
        const std::size_t count = longest_group(queued.size());
        fused_group group{queued_.first(count)};
        for (std::size_t i = 0; i < count; ++i) group.stored |= (is_stored(i, count) ? 1U : 0U) << i;
        return group;
    }

    /// These two are for the group that was found last. Groups of one form need the same kernels.
    std::uint64_t form_of(const fused_group& group) const {
        std::uint64_t form = mixed(hash_seed, group.stored);
        for (std::size_t i = 0; i < group.members.size(); ++i) {
            form = mixed(form, group.members[i].form);
            for (std::size_t read = 0; read < group.members[i].reads.size(); ++read)
                form = mixed(form, members_[i].sources[read]);
        }
        return form;
    }

    void build(fused_group& group) {
        if (group.members.size() == 1) return build_alone(group);
        std::array<node_ptr, most_members> formulas;
        std::size_t label = 1;
        for (std::size_t i = 0; i < group.members.size(); ++i) {
            const queued_statement& next = group.members[i];
            formulas[i] = builder_.build(next, label, [&](std::size_t read) {
                const node& array = *next.reads[read].array;
                const std::size_t source = members_[i].sources[read];
                return source == from_memory
                           ? formula_builder::shared(array)
                           : seen_as(array, *group.members[source].target, formulas[source]);
            });
            label += next.scalars.size();
            if (!group.is_stored(i)) continue;
            const bool is_read = std::ranges::find(arrays_, next.target) != arrays_.end();
            group.add_store(*next.target, formulas[i],
                            !is_read && formulas[i]->extents == next.target->extents);
        }
    }

    void build_alone(fused_group& group) {
        const queued_statement& only = group.members[0];
        group.add_store(*only.target, builder_.build(only), only.is_new);
    }

private:
    /// A loop whose turns fuse compiles a kernel for each number of them up to this.
    static constexpr std::size_t most_turns = 4;
    static constexpr std::size_t most_terms = 240;
    static constexpr std::size_t most_arrays = 20;
    static constexpr std::size_t most_scalars = program::max_scalars;
    /// Up to here a launch takes longer than a kernel's work, however that is done.
    static constexpr std::int64_t small_points = 1 << 16;

    static constexpr std::uint8_t from_memory = 255;

    struct member {
        /// For each read, the member whose store it sees.
        std::array<std::uint8_t, queued_statement::most_terms> sources;
        bool is_seen_in_part;
    };

    /// Where a limit ends the group, it is cut before a statement like its first, and where it stores least.
    /// So a loop's groups all start at the same statement of a turn.
    std::size_t longest_group(std::size_t queued_count) {
        arrays_.clear();
        terms_ = scalars_ = 0;
        first_lasting_ = nullptr;
        repeated_ = {};
        if (queued_.size() == 1 || !join(0)) return 1;
        std::size_t longest = 1, at_turn = 0, stores_at_turn = 0;
        for (std::size_t count = 2; count <= queued_.size(); ++count) {
            const bool is_within_limits = fits_limits(count - 1);
            if (is_within_limits && !join(count - 1)) return longest;
            if (!is_within_limits || arrays_.size() > most_arrays) return at_turn > 0 ? at_turn : longest;
            const std::optional<std::size_t> stores = stores_of_one_kernel(count);
            if (!stores) continue;
            longest = count;
            const bool starts_turn = count < queued_.size() && queued_[count].form == queued_[0].form;
            if (!starts_turn || count * (stores_at_turn + 1) < at_turn * (*stores + 1)) continue;
            at_turn = count;
            stores_at_turn = *stores;
        }
        return queued_.size() < queued_count && at_turn > 0 ? at_turn : longest;
    }

    /// Call it once for each statement, in order.
    bool fits_limits(std::size_t index) {
        const queued_statement& next = queued_[index];
        for (std::size_t turn = 1; turn <= std::min(index, repeated_.size()); ++turn) {
            std::size_t& run = repeated_[turn - 1];
            run = queued_[index - turn].form == next.form ? run + 1 : 0;
            if (run > (most_turns - 1) * turn) return false;
        }
        return terms_ + next.terms.size() <= most_terms && scalars_ + next.scalars.size() <= most_scalars;
    }

    /// False if the statement cannot join those before it, or as the first, cannot be joined.
    bool join(std::size_t index) {
        const queued_statement& next = queued_[index];
        // Those of all the members would wait in memory at once.
        if (next.stored_points > small_points / 2) return false;
        if (next.needed_until == forever) {
            if (!first_lasting_) first_lasting_ = next.target;
            if (!are_alike(*first_lasting_, *next.target)) return false;
        }
        members_[index].is_seen_in_part = false;
        for (std::size_t read = 0; read < next.reads.size(); ++read) {
            if (!find_source(index, read)) return false;
        }
        // Any other overlap would send the group's results through temporaries.
        const auto clashes = [&](const node* other) {
            return other != next.target && overlap(*other, *next.target);
        };
        if (std::ranges::any_of(arrays_, clashes)) return false;
        for (const queued_statement& earlier : queued_.first(index)) {
            if (clashes(earlier.target) || repeats_reduction(earlier, next)) return false;
        }
        terms_ += next.terms.size();
        scalars_ += next.scalars.size();
        return true;
    }

    /// One result for two targets would wait in a temporary for a second kernel.
    static bool repeats_reduction(const queued_statement& a, const queued_statement& b) {
        constexpr auto array = &queued_statement::read::array;
        return a.form == b.form && a.is_reduction() && std::ranges::equal(a.reads, b.reads, {}, array, array);
    }

    static bool overlap(const node& a, const node& b) {
        return storage_of(a) == storage_of(b) && may_overlap(a, b);
    }

    bool find_source(std::size_t index, std::size_t read) {
        const queued_statement& reader = queued_[index];
        const node& array = *reader.reads[read].array;
        for (std::size_t source = index; source-- > 0;) {
            const queued_statement& producer = queued_[source];
            const bool is_whole = producer.target == &array;
            if (!is_whole && !overlap(*producer.target, array)) continue;

            if (reader.reads[read].is_by_address) return false;
            if (!is_whole &&
                (producer.needed_until == forever || !view_of_store::find(array, *producer.target)))
                return false;
            members_[index].sources[read] = static_cast<std::uint8_t>(source);
            members_[source].is_seen_in_part = members_[source].is_seen_in_part || !is_whole;
            return true;
        }
        members_[index].sources[read] = from_memory;
        if (std::ranges::find(arrays_, &array) == arrays_.end()) arrays_.push_back(&array);
        return true;
    }

    bool is_stored(std::size_t index, std::size_t count) const {
        return queued_[index].needed_until >= queued_[0].place + count;
    }

    /// How many the first members leave, unless one kernel cannot write them.
    std::optional<std::size_t> stores_of_one_kernel(std::size_t count) const {
        const node* first = nullptr;
        std::size_t stores = 0;
        for (std::size_t i = 0; i < count; ++i) {
            if (!is_stored(i, count)) continue;
            const node& target = *queued_[i].target;
            if (!first) first = &target;
            if (members_[i].is_seen_in_part || ++stores > program::usual_outputs ||
                !are_alike(*first, target))
                return std::nullopt;
        }
        return stores;
    }

    static bool are_alike(const node& a, const node& b) {
        const auto last_stride = [](const node& array) {
            return array.as<node::leaf>()->place.strides[array.extents.rank() - 1];
        };
        return a.extents == b.extents && (a.size <= small_points || last_stride(a) == last_stride(b));
    }

    /// What reading the array would give, had the formula been stored in the target.
    static node_ptr seen_as(const node& array, const node& target, node_ptr& formula) {
        if (formula->extents != target.extents) {
            axes leading;
            for (int axis = 0; axis < formula->extents.rank() - target.extents.rank(); ++axis)
                leading.push_back(axis);
            formula =
                make_broadcast(leading.empty() ? formula : make_squeeze(formula, &leading), target.extents);
        }
        return &array == &target ? formula : view_of_store::find(array, target).value().of(formula);
    }

    std::span<const queued_statement> queued_;
    std::array<member, most_members> members_{};
    /// That the members read from memory.
    std::vector<const node*> arrays_;
    /// The first target that stays whatever follows.
    const node* first_lasting_ = nullptr;
    /// For turns of 1, 2, ... statements, how many of the latest have had the form of the one a turn before.
    std::array<std::size_t, most_members / most_turns> repeated_{};
    std::size_t terms_ = 0;
    std::size_t scalars_ = 0;
    formula_builder builder_;
};

} // namespace kiln::detail
