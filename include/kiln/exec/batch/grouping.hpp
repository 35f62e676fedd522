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
        decision& best = best_counts_[mixed(form, sizes)];
        if (best.count == 0) {
            best = {longest_that_saves(group, limits).members.size()};
            std::ranges::transform(group.members, best.points.begin(), &queued_statement::points);
        } else if (const auto members = group.members.first(best.count);
                   !best.has_changed && !std::ranges::equal(members, std::span{best.points}.first(best.count),
                                                            {}, &queued_statement::points)) {
            best.count = count_apart_from_change(members, best, limits);
            best.has_changed = true;
        } else if (best.count == group.members.size()) {
            return group;
        }
        return fusing.first_group(queued.first(best.count));
    }

private:
    static constexpr std::int64_t always_worth_compiling = 1 << 22;
    static constexpr std::size_t most_forms = 4096;

    struct decision {
        std::size_t count = 0;
        /// Of the members, when the group first came.
        std::array<std::int64_t, fusion::most_members> points{};
        bool has_changed = false;
    };

    static double cost_of(const fused_group& built, const schedule_limits& limits) {
        return built.store_count > 0 ? plan_cost{limits}.of(built.statement(), built.are_new) : 0;
    }

    /// A group is planned anew whenever a size in it changes. So the members whose sizes do are parted from
    /// the others, if that costs no launch.
    [[gnu::cold]] std::size_t count_apart_from_change(std::span<const queued_statement> members,
                                                      const decision& first, const schedule_limits& limits) {
        const auto has_changed = [&](std::size_t i) { return members[i].points != first.points[i]; };
        std::size_t cut = 0;
        if (has_changed(0)) {
            for (cut = members.size(); !has_changed(cut - 1);) --cut;
        } else {
            while (!has_changed(cut)) ++cut;
        }
        const auto cost_as_one = [&](std::span<const queued_statement> part) -> std::optional<double> {
            fused_group group = fusing.first_group(part);
            if (group.members.size() < part.size()) return std::nullopt;
            fusing.build(group);
            return cost_of(group, limits);
        };
        if (cut == members.size()) return cut;
        try {
            const auto whole = cost_as_one(members), head = cost_as_one(members.first(cut)),
                       tail = cost_as_one(members.subspan(cut));
            if (whole && head && tail && *head + *tail < *whole + double{bytes_per_launch} / 4) return cut;
        } catch (const error&) {
            // It comes again when that statement runs.
        }
        return members.size();
    }

    [[gnu::cold]] fused_group longest_that_saves(fused_group group, const schedule_limits& limits) {
        const std::span members = group.members;
        try {
            std::vector<double> apart{0};
            for (const queued_statement& each : members) {
                fused_group alone{{&each, 1}, 1};
                fusing.build_alone(alone);
                apart.push_back(apart.back() + cost_of(alone, limits));
            }
            for (; group.members.size() > 1;
                 group = fusing.first_group(members.first(group.members.size() - 1))) {
                fusing.build(group);
                if (cost_of(group, limits) < apart[group.members.size()]) break;
            }
            return group;
        } catch (const error&) {
            // It comes again when that statement runs.
            return fusing.first_group(members.first(1));
        }
    }

    form_budget budget_;
    /// By a group's form and the powers of two of its members' sizes.
    std::unordered_map<std::uint64_t, decision> best_counts_;
};

} // namespace kiln::detail
