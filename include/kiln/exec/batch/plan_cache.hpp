#pragma once

#include <kiln/exec/batch/fused_group.hpp>
#include <kiln/exec/batch/known_plan.hpp>

#include <unordered_map>

namespace kiln::detail {

/// A loop's groups come back with other arrays, offsets and scalars. Planning one takes longer than a kept
/// graph needs to launch it, so from its second coming on, its plan is kept.
struct cached_plan {
    std::vector<std::uint64_t> key;
    /// Nothing until the group has run.
    std::optional<known_plan> plan;
    /// It includes the scalars and the alignments.
    bool is_key_detailed = false;
    /// The plans of this key are under detailed ones.
    bool needs_details = false;
    bool is_refused = false;
};

class plan_cache {
public:
    /// Null if the group is new, or cannot be kept. The entry lasts until `clear`.
    cached_plan* find(const fused_group& group, const context_state& where) {
        write_key(group, where);
        habit& past = habit_of(group);
        const bool is_expected_back = past.credit >= habit::price;
        const std::size_t known = entries_.size();
        cached_plan* entry = entry_for_key(is_expected_back);
        if (entries_.size() > known && is_expected_back) entry->needs_details = past.needs_details;
        if (entry && entry->needs_details) {
            add_details(group);
            entry = entry_for_key(is_expected_back);
            if (entry) entry->is_key_detailed = true;
        }
        if (entries_.size() > known) {
            past.credit = std::max(past.credit - habit::price, 0);
        } else if (entry) {
            past.credit = std::min(past.credit + 1, habit::most_credit);
            past.needs_details = entry->is_key_detailed;
        }
        return entry && !entry->is_refused ? entry : nullptr;
    }

    /// Each storage once, in the order in which the group names them.
    static void list_arrays(const fused_group& group, std::vector<bound_array>& arrays) {
        arrays.clear();
        for_each_array(group, [&](const node& array) { slot_of(array, arrays); });
    }

    void learn(cached_plan& entry, const fused_group& group, const transcript& notes) {
        entry.needs_details = notes.has_looked_closely && !entry.is_key_detailed;
        if (entry.needs_details) return;
        list_arrays(group, arrays_);
        entry.plan = known_plan::from(notes, arrays_);
        entry.is_refused = !entry.plan;
        words_ += entry.plan ? entry.plan->words() : 0;
    }

    bool is_full() const { return entries_.size() >= most_entries || words_ >= most_words; }

    void clear() {
        entries_.clear();
        words_ = 0;
    }

private:
    static constexpr std::size_t most_entries = 2048;
    static constexpr std::size_t most_words = 1 << 19;

    /// Whether the groups of one form tend to come back, as a model's layers do with each new length. If so,
    /// a plan is kept at its first coming.
    struct habit {
        /// Each return earns 1.
        static constexpr int price = 3, most_credit = 9;

        std::uint64_t form = 0;
        int credit = 0;
        bool needs_details = false;
    };

    habit& habit_of(const fused_group& group) {
        std::uint64_t form = group.stored;
        for (const queued_statement& each : group.members) form = mixed(form, each.form);
        habit& found = habits_[form % habits_.size()];
        if (found.form != form) found = {form};
        return found;
    }

    static void for_each_array(const fused_group& group, auto visit) {
        for (const queued_statement& each : group.members) {
            visit(*each.target);
            for (const queued_statement::read& read : each.reads) visit(*read.array);
        }
    }

    static std::size_t slot_of(const node& array, std::vector<bound_array>& arrays) {
        const auto slot = static_cast<std::size_t>(
            std::ranges::find(arrays, storage_of(array), &bound_array::memory) - arrays.begin());
        if (slot == arrays.size()) arrays.push_back({storage_of(array), region_of(array).address});
        return slot;
    }

    /// Only the distances within each storage count, since they decide what overlaps.
    void write_key(const fused_group& group, const context_state& where) {
        key_.clear();
        key_.push_back(reinterpret_cast<std::uintptr_t>(&where));
        key_.push_back(std::uint64_t{group.stored} << 16U | group.members.size() << 1U |
                       (group.members[0].is_new ? 1U : 0U));
        for (const queued_statement& each : group.members) {
            key_.push_back(each.content.size());
            key_.insert(key_.end(), each.content.begin(), each.content.end());
        }
        arrays_.clear();
        for_each_array(group, [&](const node& array) {
            const std::size_t slot = slot_of(array, arrays_);
            key_.push_back(
                static_cast<std::uint64_t>(region_of(array).address - arrays_[slot].origin) << 12U | slot);
        });
    }

    void add_details(const fused_group& group) {
        for_each_array(group, [&](const node& array) {
            key_.push_back(
                array.size > 1 ? static_cast<std::uint64_t>(array.as<node::leaf>()->place.offset & 63) : 0);
        });
        for (const queued_statement& each : group.members) {
            for (const scalar_value& constant : each.scalars) {
                for (const std::uint64_t word : std::bit_cast<std::array<std::uint64_t, 2>>(constant.bytes))
                    key_.push_back(word);
            }
        }
    }

    /// Four lanes, since one multiplication would wait for the last.
    std::uint64_t hash_of_key() {
        const std::size_t size = key_.size();
        key_.resize((size + 3) / 4 * 4);
        std::array<std::uint64_t, 4> lanes{1, 2, 3, 4};
        for (std::size_t i = 0; i < key_.size(); i += 4) {
            for (std::size_t lane = 0; lane < 4; ++lane) lanes[lane] = mixed(lanes[lane], key_[i + lane]);
        }
        return mixed(mixed(mixed(mixed(size, lanes[0]), lanes[1]), lanes[2]), lanes[3]);
    }

    cached_plan* entry_for_key(bool is_expected_back) {
        const std::uint64_t hash = hash_of_key();
        if (const auto found = entries_.find(hash); found != entries_.end())
            return found->second.key == key_ ? &found->second : nullptr;
        if (std::exchange(seen_once_[hash % seen_once_.size()], hash) != hash && !is_expected_back)
            return nullptr;
        words_ += key_.size();
        return &(entries_[hash] = {key_, std::nullopt});
    }

    std::unordered_map<std::uint64_t, cached_plan> entries_;
    std::size_t words_ = 0;
    std::array<std::uint64_t, 1024> seen_once_{};
    std::array<habit, 127> habits_{};
    std::vector<std::uint64_t> key_;
    std::vector<bound_array> arrays_;
};

} // namespace kiln::detail
