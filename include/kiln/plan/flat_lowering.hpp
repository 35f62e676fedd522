#pragma once

#include <kiln/plan/assignment.hpp>
#include <kiln/plan/program.hpp>

namespace kiln::detail {

/// Lowers the commonest statement, a short formula over contiguous arrays of one size, straight to the
/// program that `lowering` and `collapse` would make of it. On small arrays their work is a large share of
/// the statement's time.
class flat_lowering {
public:
    /// False if the statement is of another kind. The program is then of no use.
    static bool lower(const assignment& statement, program& code) {
        const auto [target, root] = statement;
        const bool is_flat = root->is_plain && root->is_flat && target->is_flat &&
                             (root->size == target->size || root->size == 1);
        if (!is_flat || target->size == 0 || root->height >= most_nodes) return false;
        code.restart(target->size, {});
        flat_lowering walk{code};
        const value result = walk.visit(*root);
        if (walk.count_ > most_nodes) return false;
        code.outputs.push_back({result, operand_in(*target)});
        return true;
    }

private:
    /// Bounds the recursion and the search.
    static constexpr int most_nodes = 32;

    explicit flat_lowering(program& code) : code_(code) {}

    static array_operand operand_in(const node& array) {
        return operand_for(array, {array.as<node::leaf>()->place.offset, {{array.size > 1 ? 1 : 0}}});
    }

    value visit(const node& next) {
        if (count_ > most_nodes) return {};
        const auto known = static_cast<std::size_t>(count_);
        for (std::size_t i = 0; i < known; ++i) {
            if (nodes_[i] == &next) return values_[i];
        }
        const value result = next.arity > 0          ? add_call(next)
                             : next.as<node::leaf>() ? code_.add(operand_in(next))
                                                     : code_.add(*next.as<scalar_value>());
        if (const auto slot = static_cast<std::size_t>(count_++); slot < nodes_.size()) {
            nodes_[slot] = &next;
            values_[slot] = result;
        }
        return result;
    }

    value add_call(const node& call) {
        step made{call.as<node::call>()->function};
        for (unsigned found = 0; found + 1 < 1U << call.arity;) {
            const std::size_t next = call.tallest_operand_outside(found);
            made.arguments[next] = visit(*call.operands[next]);
            found |= 1U << next;
        }
        return code_.add(made);
    }

    program& code_;
    int count_ = 0;
    std::array<const node*, most_nodes> nodes_;
    std::array<value, most_nodes> values_;
};

} // namespace kiln::detail
