#pragma once

#include <kiln/plan/assignment.hpp>
#include <kiln/plan/overlap.hpp>

namespace kiln::detail {

/// Numbers a batch's statements from 1.
using serial = std::uint64_t;
inline constexpr serial forever = std::numeric_limits<serial>::max();

/// An assignment, taken apart. It holds none of the user's nodes, and needs nodes again only if it is
/// planned.
struct queued_statement {
    static constexpr std::size_t most_terms = 250;

    enum class kind : std::uint8_t { call, read, scalar, other };

    struct term {
        kind is;
        std::uint8_t arity;
        /// In the list for its kind.
        std::uint8_t index;
        bool has_many_users;
        /// Their places among the terms.
        std::array<std::uint8_t, max_arity> operands;
    };

    struct read {
        const node* array;
        /// At places that the statement computes, so no formula can stand for the array.
        bool is_by_address = false;
    };

    const node* target = nullptr;
    bool is_new = false;

    /// Each after its operands.
    std::vector<term> terms;
    std::vector<node::call> calls;
    std::vector<read> reads;
    std::vector<scalar_value> scalars;
    /// Reductions, views and the like, without their operands.
    std::vector<node_ptr> others;

    /// All that a plan may depend on, but for the scalars' values and where the arrays start.
    std::vector<std::uint64_t> content;
    /// Equal for statements that differ only in their arrays, extents and scalars.
    std::uint64_t form = 0;
    /// Of its largest node.
    std::int64_t points = 0;
    /// Of the temporaries that it asks for.
    std::int64_t stored_points = 0;

    serial place = 0;
    /// The last statement that may read what it stores.
    serial needed_until = forever;
    /// As the user counts.
    std::uint64_t number = 0;
    /// Null unless kiln was watching.
    const call_site* site = nullptr;

    bool is_reduction() const {
        return terms.back().is == kind::other && others[terms.back().index]->as<node::reduce>();
    }

    void let_go() noexcept {
        calls.clear();
        others.clear();
    }
};

/// Makes the nodes of queued statements.
class formula_builder {
public:
    /// `stand_in(index of the read)` gives what takes each array's place. The scalars get labels from
    /// `first_label` on.
    template <std::invocable<std::size_t> StandIn>
    node_ptr build(const queued_statement& statement, std::size_t first_label, StandIn stand_in) {
        made_.clear();
        for (const queued_statement::term& next : statement.terms) {
            for (std::size_t k = 0; k < next.arity; ++k) {
                node_ptr& operand = made_[next.operands[k]];
                operands_[k] =
                    statement.terms[next.operands[k]].has_many_users ? operand : std::move(operand);
            }
            const std::span operands{operands_.data(), next.arity};
            switch (next.is) {
            case queued_statement::kind::call:
                made_.push_back(make_call(*statement.calls[next.index].function, operands));
                break;
            case queued_statement::kind::read: made_.push_back(stand_in(next.index)); break;
            case queued_statement::kind::scalar:
                made_.push_back(labelled(statement.scalars[next.index], first_label + next.index));
                break;
            default: made_.push_back(remake(*statement.others[next.index], operands));
            }
        }
        node_ptr root = std::move(made_.back());
        made_.clear();
        return root;
    }

    node_ptr build(const queued_statement& statement) {
        return build(statement, 1, [&](std::size_t read) { return shared(*statement.reads[read].array); });
    }

    static node_ptr shared(const node& array) { return node_ptr::share(const_cast<node*>(&array)); }

private:
    static node_ptr labelled(scalar_value constant, std::size_t label) {
        constant.label = static_cast<std::uint16_t>(label);
        return make_node(constant, constant.type, {}, 1);
    }

    static node_ptr remake(const node& original, std::span<node_ptr> operands) {
        node_ptr made = without_operands(original);
        for (node_ptr& each : operands) {
            // A formula in an array's place need not be flat.
            if (original.as<node::reshape>() && !each->is_flat) each = make_store(each);
            attach("evaluate", *made, std::move(each));
        }
        return made;
    }

    std::vector<node_ptr> made_;
    std::array<node_ptr, max_arity> operands_;
};

} // namespace kiln::detail
