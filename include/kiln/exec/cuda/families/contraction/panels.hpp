#pragma once

#include <kiln/exec/cuda/kernel/summed_products.hpp>
#include <kiln/plan/contraction.hpp>

namespace kiln::detail::families::contraction {

/// What a value varies along, beside the depth and the batch: the rows, the columns, or neither.
enum side : std::uint8_t { left, right, common };
inline constexpr std::size_t sides = 3;

/// One side's part of the folds' operands. It is computed once for a block, and shared through its memory.
struct panel {
    /// The values that are shared, and all that those are computed from.
    value_set shared, computed;
    std::int64_t shared_bytes = 0, widest_shared = 1;
    /// For each element: the registers and the memory that its inputs take, and the instructions of its
    /// steps.
    std::int64_t input_words = 0, input_bytes = 0, instructions = 0;
    /// The largest input, if it reads memory.
    const array_operand* main = nullptr;
};

/// Divides a contraction's inner values among the panels, and the steps that need a row and a column.
class division {
public:
    std::array<panel, sides> panels;
    /// Also those of scalars alone.
    value_set paired_steps;
    std::int64_t paired_instructions = 0;
    /// Of all folds, for one result.
    std::int64_t state_bytes = 0;
    bool has_rounding = false;

    division(const program& code, const detail::contraction& found) : code_(code) {
        found.inner.for_each(code, [&](value each) { note_sides(each, found); });
        for_each_inner_fold(code, [&](const step& each) { add_fold(each); });
        paired_steps.add_sources(code, [&](value each) { return !is_paired(each); });
        value_set{paired_steps}.for_each(code, [&](value each) {
            if (is_paired(each)) {
                paired_instructions += cost_of(code.steps[each.index]);
                return;
            }
            const bool is_left = varying_[left].contains(each), is_right = varying_[right].contains(each);
            panel& own = panels[is_left ? left : is_right ? right : common];
            const auto bytes = static_cast<std::int64_t>(bytes_of(code.type_of(each)));
            own.shared.insert(each);
            own.shared_bytes += bytes;
            own.widest_shared = std::max(own.widest_shared, bytes);
            if (each.from == value::list::steps) paired_steps.steps.reset(each.index);
        });
        paired_steps.inputs = 0;
        for (panel& each : panels) complete(each);
    }

    /// In one struct, the states of several folds may take up to twice their own room.
    std::int64_t padded_state_bytes() const { return state_bytes * std::min(folds_, 2); }

    /// Of all that a tiling depends on.
    std::uint64_t hash(std::uint64_t state) const {
        const auto add = [&](auto... numbers) {
            ((state = hash_step(state, static_cast<std::uint64_t>(numbers))), ...);
        };
        add(paired_instructions, state_bytes, folds_, has_rounding);
        for (const panel& each : panels)
            add(each.shared_bytes, each.widest_shared, each.input_words, each.input_bytes, each.instructions);
        return state;
    }

    /// The paired step whose products a fold adds without rounding them, or null.
    const step* product_in(const step& fold) const {
        const std::optional<value> product = summed_product(code_, fold);
        return product && is_paired(*product) ? &code_.steps[product->index] : nullptr;
    }

private:
    /// Beyond 4 bytes, and for complex numbers, an operation is several instructions or runs at half the
    /// rate.
    static std::int64_t weight_of(dtype type) {
        const auto words = words_of(bytes_of(type));
        return kind_of(type) == kind::complex ? 2 * words : words;
    }

    static std::int64_t cost_of(const step& each) {
        return std::min(each.function->cost.instructions, 64) * weight_of(each.type());
    }

    bool is_paired(value each) const {
        const bool is_left = varying_[left].contains(each), is_right = varying_[right].contains(each);
        return is_left == is_right && (is_left || !varying_[common].contains(each));
    }

    void note_sides(value each, const detail::contraction& found) {
        if (each.from == value::list::inputs) {
            const auto varies = [&](axis_set along) {
                return detail::contraction::varies_along(code_, code_.inputs[each.index], along);
            };
            varying_[varies(found.rows) ? left : varies(found.columns) ? right : common].insert(each);
            return;
        }
        for (value_set& one : varying_) {
            if (std::ranges::any_of(code_.steps[each.index].used(),
                                    [&](value used) { return one.contains(used); }))
                one.insert(each);
        }
    }

    void add_fold(const step& each) {
        const detail::reduction& function = *each.fold;
        const step* product = product_in(each);
        for (const value used : (product ? *product : each).used()) paired_steps.insert(used);
        const auto bytes = static_cast<std::int64_t>(function.state_bytes);
        const bool is_simple = function.uses && function.state_bytes == bytes_of(function.parameter);
        paired_instructions +=
            is_simple ? function.uses->cost.instructions * weight_of(function.parameter) : bytes;
        ++folds_;
        state_bytes += (bytes + 3) / 4 * 4;
        has_rounding = has_rounding || (is_inexact(function.parameter) && !function.needs_elements);
    }

    void complete(panel& own) const {
        own.computed = own.shared;
        own.computed.add_sources(code_, [](value) { return false; });
        own.computed.for_each(code_, [&](value each) {
            if (each.from == value::list::steps) {
                own.instructions += cost_of(code_.steps[each.index]);
                return;
            }
            const array_operand& input = code_.inputs[each.index];
            own.input_words += ceil_div(input.element_bytes(), 4);
            own.input_bytes += input.is_counter ? 0 : input.element_bytes();
            if (code_.footprint(input) > (own.main ? code_.footprint(*own.main) : 0)) own.main = &input;
        });
    }

    const program& code_;
    int folds_ = 0;
    /// The values that follow from an input of each side.
    std::array<value_set, sides> varying_;
};

} // namespace kiln::detail::families::contraction
