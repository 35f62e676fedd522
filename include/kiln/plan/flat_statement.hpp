#pragma once

#include <kiln/plan/assignment.hpp>
#include <kiln/plan/overlap.hpp>

namespace kiln::detail {

/// The commonest statement: a short formula over contiguous arrays of one size. It is always one kernel, so
/// it needs no planner, and a repeat of it can be recognised without lowering it. On small arrays those two
/// would be a large share of its time.
class flat_statement {
public:
    /// False if the statement is of another kind. `is_new` promises that the value does not read the target.
    bool read(const assignment& statement, bool is_new) {
        const auto [target, root] = statement;
        const bool is_flat = root->is_plain && root->is_flat && target->is_flat &&
                             (root->size == target->size || root->size == 1);
        if (!is_flat || target->size == 0 || root->height >= std::int64_t{most_nodes}) return false;
        target_ = target;
        count_ = 0;
        if (visit(*root) == too_many) return false;
        append(*target, {static_cast<std::uint64_t>(target->size), describe(*target)});
        return is_new || !writes_what_it_reads();
    }

    /// Equal for statements whose programs differ only in their scalars' values, and in addresses that are
    /// aligned alike.
    std::string_view key() const {
        return {reinterpret_cast<const char*>(entries_.data()), count_ * sizeof(entry)};
    }

    /// These go in the program's order, as its own do.
    void for_each_input(auto visit) const {
        for (std::size_t i = 0; i + 1 < count_; ++i) {
            if (nodes_[i]->as<node::leaf>()) visit(operand_in(*nodes_[i]));
        }
    }
    void for_each_target(auto visit) const { visit(operand_in(*target_)); }
    void for_each_scalar(auto visit) const {
        for (std::size_t i = 0; i < count_; ++i) {
            if (const auto* constant = nodes_[i]->as<scalar_value>()) visit(*constant);
        }
    }

    /// Makes the program that the planner would.
    void lower(program& code) const {
        code.restart(size(), {});
        std::array<value, most_nodes> values;
        for (std::size_t i = 0; i + 1 < count_; ++i) {
            const node& next = *nodes_[i];
            if (const auto* called = next.as<node::call>()) {
                step made{called->function};
                for (std::size_t k = 0; k < next.arity; ++k)
                    made.arguments[k] = values[entries_[i].details >> 8 * k & 0xffU];
                values[i] = code.add(made);
            } else {
                values[i] =
                    next.as<node::leaf>() ? code.add(operand_in(next)) : code.add(*next.as<scalar_value>());
            }
        }
        code.add(output{values[count_ - 2], operand_in(*target_)});
    }

private:
    /// Bounds the recursion and the search, and keeps the program within one kernel.
    static constexpr std::size_t most_nodes = 40;
    static constexpr std::size_t too_many = most_nodes;

    struct entry {
        /// An operation's fingerprint, the target's size, or else 0.
        std::uint64_t identity;
        /// A call has a byte for each operand's place in the list.
        std::uint64_t details;
    };

    static array_operand operand_in(const node& array) {
        return operand_for(array, {array.as<node::leaf>()->place.offset, {{array.size > 1 ? 1 : 0}}});
    }

    /// Of an offset, a schedule may depend on the remainder by 64.
    static std::uint64_t describe(const node& source) {
        const auto type = static_cast<std::uint64_t>(source.type);
        const auto* array = source.as<node::leaf>();
        if (!array) return type;
        const std::uint64_t kind = 1U + (array->is_counter ? 2U : 0U) + (source.size > 1 ? 4U : 0U);
        return type | kind << 8U | static_cast<std::uint64_t>(array->place.offset & 63) << 16U;
    }

    std::int64_t size() const { return target_->size; }

    /// Lists a node after its operands, once, and returns its place.
    std::size_t visit(const node& next) {
        for (std::size_t i = 0; i < count_; ++i) {
            if (nodes_[i] == &next) return i;
        }
        const auto* called = next.as<node::call>();
        entry made = called ? entry{called->function->fingerprint, 0} : entry{0, describe(next)};
        for (unsigned found = 0; found + 1 < 1U << next.arity;) {
            const std::size_t operand = next.tallest_operand_outside(found);
            const std::size_t place = visit(*next.operands[operand]);
            if (place == too_many) return too_many;
            made.details |= place << 8 * operand;
            found |= 1U << operand;
        }
        return count_ < most_nodes ? append(next, made) : too_many;
    }

    std::size_t append(const node& listed, entry made) {
        nodes_[count_] = &listed;
        entries_[count_] = made;
        return count_++;
    }

    bool writes_what_it_reads() const {
        const array_operand written = operand_in(*target_);
        bool is_overwritten = false;
        for_each_input([&](const array_operand& read) {
            if (may_alias(read.memory, written.memory) && !are_same_elements(size(), read, written))
                is_overwritten |= may_overlap(size(), read, size(), written);
        });
        return is_overwritten;
    }

    const node* target_ = nullptr;
    std::size_t count_ = 0;
    std::array<const node*, most_nodes + 1> nodes_{};
    std::array<entry, most_nodes + 1> entries_{};
};

} // namespace kiln::detail
