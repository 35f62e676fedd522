#pragma once

#include <kiln/plan/assignment.hpp>
#include <kiln/rewrite/patterns.hpp>

namespace kiln::detail {

/// Says whether rewriting may save a statement anything. It would add a fifth to the host's work on a small
/// one, where only a saved launch counts.
class survey {
public:
    /// On so many elements, rewriting takes no time beside the kernel.
    static constexpr std::int64_t large_size = 1 << 20;

    template <class Item>
    static bool finds_chance(std::span<const Item> items, const executor& target) {
        survey state{target};
        return std::any_of(items.begin(), items.end(), [&](const Item& each) {
            return value_in(each).size >= large_size || state.visit(value_in(each));
        });
    }

private:
    explicit survey(const executor& target) : target_(target) {}

    static const node& value_in(const assignment& item) { return *item.value; }
    static const node& value_in(const node_ptr& item) { return *item; }

    bool visit(const node& term) {
        if (--nodes_left_ < 0) return true;
        if (!term.is_plain && !term.as<node::call>() && is_promising(term)) return true;
        return std::ranges::any_of(term.inputs(), [&](const node* operand) {
            return operand->arity == 0 ? --nodes_left_ < 0 : visit(*operand);
        });
    }

    /// A stage that may repeat an earlier one, or a reduction that is large, is of single elements, or
    /// follows another over long rows.
    bool is_promising(const node& term) {
        const auto* role = term.as<node::reduce>();
        if (!role && !term.as<node::store>()) return false;
        const node& operand = *term.operands[0];
        if (role && operand.size == term.size) return true;
        for (const node* earlier : std::span{stages_.data(), stage_count_}) {
            if (earlier == &term) return false;
            if (look_alike(earlier, &term)) return true;
        }
        if (stage_count_ == stages_.size() || operand.size >= large_size) return true;
        stages_[stage_count_++] = &term;
        constexpr std::int64_t surely_held = 512;
        return role && !operand.is_plain && operand.size / surely_held > term.size &&
               !patterns::are_rows_held(operand, role->over, patterns::row_length_of(term), target_.folds());
    }

    /// Compares the way down through the first operands.
    static bool look_alike(const node* a, const node* b) {
        for (; a != b; a = a->operands[0], b = b->operands[0]) {
            if (a->height != b->height || a->size != b->size || a->role.index() != b->role.index())
                return false;
            if (const auto* array = a->as<node::leaf>())
                return array->memory.get() == b->as<node::leaf>()->memory.get();
            if (a->arity == 0) return true;
            const auto* role = a->as<node::reduce>();
            if (role && role->function != b->as<node::reduce>()->function) return false;
        }
        return true;
    }

    const executor& target_;
    /// Of the formula written out. With fewer, repeated terms hardly keep it from fitting one kernel.
    int nodes_left_ = 80;
    std::array<const node*, 6> stages_{};
    std::size_t stage_count_ = 0;
};

} // namespace kiln::detail
