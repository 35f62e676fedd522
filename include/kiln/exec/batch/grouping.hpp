#pragma once

#include <kiln/exec/batch/form_budget.hpp>
#include <kiln/exec/batch/fusion.hpp>
#include <kiln/exec/batch/plan_cost.hpp>

namespace kiln::detail {

/// Decides how many of the statements that can fuse should. A formula in an array's place may be computed
/// many times, or keep a reduction from sharing a kernel.
class grouping {
public:
    /// It can build the group that was found last.
    fusion fusing;

    fused_group first_group(std::span<const queued_statement> queued, const schedule_limits& limits) {
        fused_group group = fusing.first_group(queued);
        std::uint64_t sizes = hash_seed;
        for (const queued_statement& each : group.members) {
            budget_.note_statement(each.form);
            sizes = mixed(sizes, std::bit_width(static_cast<std::uint64_t>(each.points)));
        }
        if (group.members.size() == 1) return group;
        const std::uint64_t form = fusing.form_of(group);
        if (queued[0].points < always_worth_compiling && !budget_.allows(form))
            return fusing.first_group(queued.first(1));

        if (best_counts_.size() >= most_forms) best_counts_.clear();
        std::size_t& best = best_counts_[mixed(form, sizes)];
        if (best == 0)
            best = longest_that_saves(group, limits).members.size();
        else if (best == group.members.size())
            return group;
        return fusing.first_group(queued.first(best));
    }

private:
    static constexpr std::int64_t always_worth_compiling = 1 << 22;
    static constexpr std::size_t most_forms = 4096;

    [[gnu::cold]] fused_group longest_that_saves(fused_group group, const schedule_limits& limits) {
        const std::span members = group.members;
        const auto cost_of = [&](const fused_group& built) {
            return built.store_count > 0 ? plan_cost{limits}.of(built.statement(), built.are_new) : 0;
        };
        try {
            std::vector<double> apart{0};
            for (const queued_statement& each : members) {
                fused_group alone{{&each, 1}, 1};
                fusing.build_alone(alone);
                apart.push_back(apart.back() + cost_of(alone));
            }
            for (; group.members.size() > 1;
                 group = fusing.first_group(members.first(group.members.size() - 1))) {
                fusing.build(group);
                if (cost_of(group) < apart[group.members.size()]) break;
            }
            return group;
        } catch (const error&) {
            // It comes again when that statement runs.
            return fusing.first_group(members.first(1));
        }
    }

    form_budget budget_;
    /// By a group's form and the powers of two of its members' sizes.
    std::unordered_map<std::uint64_t, std::size_t> best_counts_;
};

} // namespace kiln::detail
