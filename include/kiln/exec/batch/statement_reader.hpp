#pragma once

#include <kiln/core/hash.hpp>
#include <kiln/exec/batch/queued_statement.hpp>
#include <kiln/plan/compound.hpp>
#include <kiln/plan/node_table.hpp>

#include <bit>

namespace kiln::detail {

/// Fills in a queued_statement. Its target and its reads are then still the user's nodes.
class statement_reader {
public:
    /// False if the statement must run at once: it is too long, or others may see when it runs.
    bool read(const assignment& given, queued_statement& into) {
        const auto [target, value] = given;
        if (!is_private(*target) || std::cmp_greater(value->height, queued_statement::most_terms))
            return false;
        statement_ = &into;
        is_on_host_ = target->context->is_host();
        places_.clear();
        into.let_go();
        into.terms.clear();
        into.reads.clear();
        into.scalars.clear();
        into.content.clear();
        into.target = target;
        into.form = hash_seed;
        into.points = target->size;
        into.stored_points = 0;
        add_to_form(kind_of(*target));
        add_array(*target);
        if (visit(*value) != refused) return true;
        into.let_go();
        return false;
    }

private:
    using kind = queued_statement::kind;
    static constexpr std::uint8_t refused = 255;

    static bool is_private(const node& array) {
        const storage* memory = storage_of(array);
        return memory && memory->is_private();
    }

    static std::uint64_t kind_of(const node& term) {
        const std::uint64_t of_shape =
            4 * term.extents.size() + (term.is_flat ? 2U : 0U) + (term.size == 1 ? 1U : 0U);
        return term.role.index() << 16U | static_cast<std::uint64_t>(term.type) << 8U | of_shape;
    }

    void add(std::integral auto number) {
        const auto word = static_cast<std::uint64_t>(number);
        // g++ inlines only the overload for lvalues.
        statement_->content.push_back(word);
    }

    void add_to_form(std::uint64_t word) {
        add(word);
        statement_->form = mixed(statement_->form, word);
    }

    void add_array(const node& array) {
        const layout& place = array.as<node::leaf>()->place;
        for (int axis = 0; axis < array.extents.rank(); ++axis) {
            add(array.extents[axis]);
            add(place.strides[axis]);
        }
    }

    std::uint8_t visit(const node& next) {
        const bool may_recur = next.references.is_shared();
        if (const std::uint8_t* known = may_recur ? places_.find(&next) : nullptr) {
            statement_->terms[*known].has_many_users = true;
            return *known;
        }
        // As one word, since reading it whole after writing its bytes would stall.
        std::uint64_t operands = 0;
        for (std::size_t i = 0; i < next.arity; ++i) {
            const std::uint8_t operand = visit(*next.operands[i]);
            if (operand == refused) return refused;
            operands |= std::uint64_t{operand} << 8 * i;
        }
        const auto place = static_cast<std::uint8_t>(statement_->terms.size());
        if (place == queued_statement::most_terms) return refused;
        queued_statement::term& listed = statement_->terms.emplace_back();
        listed.arity = static_cast<std::uint8_t>(next.arity);
        listed.operands = std::bit_cast<decltype(listed.operands)>(operands);
        add_to_form(kind_of(next));
        if (next.arity > 0) add_to_form(operands);
        statement_->points = std::max(statement_->points, next.size);
        if (may_recur) places_.insert(&next, 0, place);
        return file(next, listed) ? place : refused;
    }

    template <class Item, class Given>
    static void append(queued_statement::term& listed, kind is, std::vector<Item>& list, Given&& item) {
        listed.is = is;
        listed.index = static_cast<std::uint8_t>(list.size());
        list.push_back(std::forward<Given>(item));
    }

    bool file(const node& next, queued_statement::term& listed) {
        if (const auto* called = next.as<node::call>()) {
            append(listed, kind::call, statement_->calls, *called);
            return add_function(called->function->fingerprint, has_users_code(*called->function));
        }
        if (const auto* constant = next.as<scalar_value>()) {
            append(listed, kind::scalar, statement_->scalars, *constant);
            return true;
        }
        if (storage_of(next)) {
            append(listed, kind::read, statement_->reads, queued_statement::read{&next});
            add_array(next);
            return is_private(next);
        }
        append(listed, kind::other, statement_->others, without_operands(next));
        for (const std::int64_t extent : next.extents) add(extent);
        return file_other(next, statement_->terms[listed.operands[0]]);
    }

    bool file_other(const node& next, const queued_statement::term& operand) {
        if (const auto* reduced = next.as<node::reduce>()) {
            add(std::bit_cast<unsigned>(reduced->over));
            add(std::bit_cast<std::uint64_t>(reduced->option));
            return add_function(reduced->function->fingerprint, bool{reduced->owner});
        }
        if (const auto* address = next.as<node::address>()) {
            if (operand.is == kind::read) statement_->reads[operand.index].is_by_address = true;
            return address->intent == use::read;
        }
        if (const auto* view = next.as<window>()) {
            for (int axis = 0; axis < next.operands[0]->extents.rank(); ++axis) {
                const auto [start, step, follows, slides_with] = view->source[axis];
                for (const std::int64_t word : {start, step, std::int64_t{16 * follows + slides_with}})
                    add(word);
            }
        } else if (const auto* counter = next.as<node::leaf>()) {
            add(2 * counter->place.offset + (counter->is_counter ? 1 : 0));
            add_array(next);
        }
        if (next.as<node::store>()) statement_->stored_points += next.size;
        return !next.as<node::routine>() && !next.as<node::fed>();
    }

    /// The user's C++ may have effects, and refer to variables that end with the statement. A graph's body
    /// may catch an error in the user's source.
    bool add_function(std::uint64_t fingerprint, bool is_users) {
        add_to_form(fingerprint);
        return !is_users || (!is_on_host_ && !active_recorder);
    }

    queued_statement* statement_ = nullptr;
    bool is_on_host_ = false;
    node_table<std::uint8_t> places_;
};

} // namespace kiln::detail
