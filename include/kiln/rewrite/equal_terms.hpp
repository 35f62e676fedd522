#pragma once

#include <kiln/core/hash.hpp>
#include <kiln/plan/node_table.hpp>
#include <kiln/plan/program.hpp>

#include <bit>

namespace kiln::detail {

/// Keeps one node of each value. Scalars are compared but never merged, or `a * x + b * y` would be another
/// kernel whenever a equals b.
class equal_terms {
public:
    static constexpr std::size_t any_distance = SIZE_MAX;

    /// A call will stand in for an equal one that comes at most `reach` terms after it.
    void restart(std::size_t reach) {
        places_.clear();
        kept_.clear();
        reach_ = reach;
        clock_ = 0;
    }

    /// An earlier node with the same value, or this one. Each operand is a scalar or came from here.
    node* first_like(node& term) {
        ++clock_;
        for (auto tag = static_cast<std::uint32_t>(hash_of(term) >> 32U);; ++tag) {
            const std::size_t* place = places_.find(nullptr, tag);
            if (!place) {
                places_.insert(nullptr, tag, kept_.size());
                kept_.push_back({&term, clock_});
                return &term;
            }
            auto& [known, last_wanted] = kept_[*place];
            if (!are_equal(*known, term)) continue;
            if (clock_ - std::exchange(last_wanted, clock_) > reach_ && term.as<node::call>()) known = &term;
            return known;
        }
    }

    /// Whether all the terms together are within the bounds of a kernel with so many results.
    bool would_fit_one_kernel(std::size_t results) const {
        std::size_t steps = 0, arrays = 0, scalars = 0;
        for (const auto [term, last_wanted] : kept_) {
            steps += term->as<node::call>() ? 1U : 0U;
            arrays += term->as<node::leaf>() ? 1U : 0U;
            for (const node* operand : term->inputs()) scalars += operand->as<scalar_value>() ? 1U : 0U;
        }
        return steps <= program::max_steps_for(results) && arrays <= program::max_arrays_of_low_rank &&
               scalars <= program::max_scalars_for(results);
    }

private:
    struct entry {
        node* term;
        std::size_t last_wanted;
    };

    /// By their bits, which tells 0 from -0 and finds a NaN again.
    static bool are_same(const node* a, const node* b) {
        const auto* first = a->as<scalar_value>();
        const auto* second = b->as<scalar_value>();
        return a == b || (first && second && first->type == second->type && first->bytes == second->bytes);
    }

    static bool are_equal(const node& a, const node& b) {
        if (a.role.index() != b.role.index() || a.type != b.type || a.extents != b.extents ||
            !std::equal(a.inputs().begin(), a.inputs().end(), b.inputs().begin(), b.inputs().end(), are_same))
            return false;
        if (const auto* called = a.as<node::call>()) return called->function == b.as<node::call>()->function;
        if (const auto* first = a.as<node::leaf>()) {
            const node::leaf& second = *b.as<node::leaf>();
            for (int axis = 0; axis < a.extents.rank(); ++axis) {
                if (a.extents[axis] > 1 && first->place.strides[axis] != second.place.strides[axis])
                    return false;
            }
            return first->memory.get() == second.memory.get() && first->is_counter == second.is_counter &&
                   first->place.offset == second.place.offset;
        }
        if (const auto* first = a.as<node::reduce>()) {
            const node::reduce& second = *b.as<node::reduce>();
            return first->function == second.function && first->over == second.over &&
                   first->option == second.option;
        }
        if (const auto* view = a.as<window>()) return view->source.values == b.as<window>()->source.values;
        if (const auto* call = a.as<node::routine>()) return *call == *b.as<node::routine>();
        if (const auto* part = a.as<node::fed>())
            return shared_work_of(a) == shared_work_of(b) && part->result == b.as<node::fed>()->result;
        const auto* place = a.as<node::address>();
        return !place || place->intent == b.as<node::address>()->intent;
    }

    /// It takes in all that are_equal compares and a loop could vary, or such a loop would take quadratic
    /// time.
    static std::uint64_t hash_of(const node& term) {
        std::uint64_t state = hash_seed + term.role.index();
        const auto add = [&](auto word) {
            state = (std::rotl(state, 29) ^ static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15U;
        };
        for (const node* operand : term.inputs()) {
            if (const auto* constant = operand->as<scalar_value>()) {
                for (const std::uint64_t word : std::bit_cast<std::array<std::uint64_t, 2>>(constant->bytes))
                    add(word);
            } else {
                add(reinterpret_cast<std::uintptr_t>(operand));
            }
        }
        if (const auto* called = term.as<node::call>()) {
            add(reinterpret_cast<std::uintptr_t>(called->function));
            return state;
        }
        for (const std::int64_t extent : term.extents) add(extent);
        if (const auto* array = term.as<node::leaf>()) {
            add(reinterpret_cast<std::uintptr_t>(array->memory.get()));
            add(array->place.offset);
            for (int axis = 0; axis < term.extents.rank(); ++axis)
                add(term.extents[axis] > 1 ? array->place.strides[axis] : 0);
        } else if (const auto* role = term.as<node::reduce>()) {
            add(role->function->fingerprint);
            add(std::bit_cast<std::uint64_t>(role->option));
        } else if (const auto* view = term.as<window>()) {
            for (const auto [start, step, follows, slides_with] : view->source.values) {
                add(start);
                add(step);
            }
        }
        return state;
    }

    node_table<std::size_t> places_;
    std::vector<entry> kept_;
    std::size_t reach_ = any_distance;
    std::size_t clock_ = 0;
};

} // namespace kiln::detail
