#pragma once

#include <kiln/plan/node_data.hpp>

#include <vector>

namespace kiln::detail {

/// An array, or a counter, as a kernel sees it: one stride for each of the program's axes.
struct array_operand {
    dtype type{};
    bool is_counter = false;
    storage* memory = nullptr;
    layout place;

    std::int64_t element_bytes() const { return static_cast<std::int64_t>(bytes_of(type)); }
    /// Of the first element. Null when there is no memory: in an empty array, or in a plan that is only
    /// explained.
    std::byte* address() const {
        return memory ? address_of(memory) + place.offset * element_bytes() : nullptr;
    }
};

/// The axis along which an array's elements lie closest; -1 if it has only one.
inline int fastest_axis_of(const shape& extents, const axis_values& strides) {
    int fastest = -1;
    for (int axis = 0; axis < extents.rank(); ++axis) {
        const std::int64_t stride = std::abs(strides[axis]);
        if (extents[axis] <= 1 || stride == 0) continue;
        if (fastest < 0 || stride <= std::abs(strides[fastest])) fastest = axis;
    }
    return fastest;
}

/// Names an entry in one of a program's lists.
struct value {
    /// Only the lowering has bundles.
    enum class list : std::uint8_t { inputs, scalars, steps, bundles };

    list from = list::inputs;
    std::uint32_t index = 0;

    bool operator==(const value&) const = default;
};

/// An operation at each point, or a fold: a reduction along each row, whose result every point of the row
/// sees.
struct step {
    const operation* function = nullptr;
    /// A fold's are its operand and, if it takes positions, a counter.
    std::array<value, max_arity> arguments{};
    const reduction* fold = nullptr;
    double option = 0;
    /// A compound's arguments are here instead.
    std::vector<value> bundled{};

    const compound* part_of() const { return function ? function->part_of : nullptr; }
    std::size_t arity() const {
        return !bundled.empty() ? bundled.size() : function ? function->arity : fold->takes_position ? 2 : 1;
    }
    std::span<const value> used() const {
        return {bundled.empty() ? arguments.data() : bundled.data(), arity()};
    }
    std::span<value> used() { return {bundled.empty() ? arguments.data() : bundled.data(), arity()}; }
    dtype type() const { return function ? function->result : fold->result; }
    operation_kind kind() const { return function ? function->kind : operation_kind::general; }
    std::string_view name() const { return function ? function->name : fold->name; }
    std::uint64_t fingerprint() const { return function ? function->fingerprint : fold->fingerprint; }
};

struct output {
    value source;
    array_operand target;
    /// Null in an elementwise program.
    const reduction* fold = nullptr;
    double option = 0;
    /// A counter, for reductions that take positions.
    value position{};

    bool takes_position() const { return fold && fold->takes_position; }
};

/// The output that a fold amounts to, in a program that reduces over its rows.
inline output reduced_output(const step& fold, const array_operand& target) {
    return {fold.arguments[0], target, fold.fold, fold.option, fold.arguments[1]};
}

/// Storage that steps reach through an address.
struct indirect_access {
    storage* memory;
    use intent;
};

/// In the order in which a collapsed program has them.
enum class axis_role : std::uint8_t {
    kept,
    /// The outputs are reduced over it.
    reduced,
    /// Folds run along it. The points that differ only along such axes are a row.
    in_row
};

/// A flat list of operations to run at every point of `extents`. Either every output is reduced, over the
/// same axes, or none is. A reduced output takes one value from each row.
struct program {
    /// Bounds that keep a kernel's arguments within the portable 4 KiB and its compile short.
    static constexpr std::size_t usual_outputs = 8;
    /// For a program that needs no splitting.
    static constexpr std::size_t max_outputs = 28;
    static constexpr std::size_t max_reductions = 4;
    static constexpr std::size_t max_scalars = 56;
    static constexpr std::size_t max_steps = 256;
    static constexpr std::size_t max_arrays_of_low_rank = 40;
    std::size_t max_arrays() const { return extents.rank() <= 4 ? max_arrays_of_low_rank : 22; }
    /// Many results bring many steps and scalars.
    static constexpr std::size_t max_steps_for(std::size_t results) {
        return results <= usual_outputs ? max_steps : 1024;
    }
    static std::size_t max_scalars_for(std::size_t results) {
        return results <= usual_outputs ? max_scalars : 255;
    }

    shape extents;
    per_axis<axis_role> roles{};
    std::vector<array_operand> inputs;
    std::vector<scalar_value> scalars;
    std::vector<step> steps;
    std::vector<output> outputs;
    std::vector<indirect_access> reached;
    /// Keep the user's functions alive in a copy that outlives the statement.
    std::vector<ref<definition_owner>> owners;

    void restart(const shape& space, axis_set reduced) {
        extents = space;
        roles = {};
        for (int axis = 0; axis < space.rank(); ++axis) {
            if (reduced.contains(axis)) roles[axis] = axis_role::reduced;
        }
        inputs.clear();
        scalars.clear();
        steps.clear();
        outputs.clear();
        reached.clear();
        owners.clear();
    }

    value add(const array_operand& input) { return append(inputs, input, value::list::inputs); }
    value add(const scalar_value& constant) { return append(scalars, constant, value::list::scalars); }
    value add(const step& next) {
        keep(next.function ? next.function->owner : next.fold->owner);
        return append(steps, next, value::list::steps);
    }
    void add(const output& result) {
        if (result.fold) keep(result.fold->owner);
        outputs.push_back(result);
    }

    dtype type_of(value used) const {
        switch (used.from) {
        case value::list::inputs: return inputs[used.index].type;
        case value::list::scalars: return scalars[used.index].type;
        default: return steps[used.index].type();
        }
    }

    /// The number of steps, with a costly one counting for several.
    int weight() const {
        int total = 0;
        for (const step& each : steps) total += each.function ? each.function->cost.weight() : 1;
        return total;
    }

    bool has_loop() const {
        return std::ranges::any_of(steps,
                                   [](const step& each) { return each.kind() == operation_kind::loop; });
    }
    bool has_compound() const { return std::ranges::any_of(steps, &step::part_of); }

    bool is_reduction() const { return outputs.front().fold != nullptr; }

    int rank_of(axis_role role) const {
        int count = 0;
        for (int axis = 0; axis < extents.rank(); ++axis) count += roles[axis] == role ? 1 : 0;
        return count;
    }
    int kept_rank() const { return rank_of(axis_role::kept); }
    bool has_rows() const { return rank_of(axis_role::in_row) > 0; }
    std::int64_t kept_size() const { return size_where(axis_role::kept); }
    std::int64_t reduced_size() const { return size_where(axis_role::reduced); }
    std::int64_t row_length() const { return size_where(axis_role::in_row); }
    std::int64_t points() const {
        std::int64_t size = 1;
        for (const std::int64_t extent : extents) size *= extent;
        return size;
    }

    bool varies_along(const array_operand& array, axis_role role) const {
        for (int axis = 0; axis < extents.rank(); ++axis) {
            if (roles[axis] == role && extents[axis] > 1 && array.place.strides[axis] != 0) return true;
        }
        return false;
    }

    /// Whether a target has an element for each point of a row.
    bool spans_rows() const {
        return std::ranges::any_of(
            outputs, [&](const output& each) { return varies_along(each.target, axis_role::in_row); });
    }

    int fastest_axis(const array_operand& array) const {
        return fastest_axis_of(extents, array.place.strides);
    }

    /// The bytes of the array that the program touches.
    std::int64_t footprint(const array_operand& array) const {
        std::int64_t bytes = array.is_counter ? 0 : array.element_bytes();
        for (int axis = 0; axis < extents.rank(); ++axis) {
            if (array.place.strides[axis] != 0) bytes *= extents[axis];
        }
        return bytes;
    }

    /// The input whose layout a schedule should follow. Null if the program reads no memory.
    const array_operand* largest_input() const {
        const auto largest =
            std::max_element(inputs.begin(), inputs.end(),
                             [&](const auto& a, const auto& b) { return footprint(a) < footprint(b); });
        return largest != inputs.end() && footprint(*largest) > 0 ? &*largest : nullptr;
    }

    void for_each_input(auto visit) const { std::for_each(inputs.begin(), inputs.end(), visit); }
    void for_each_scalar(auto visit) const { std::for_each(scalars.begin(), scalars.end(), visit); }
    void for_each_target(auto visit) const {
        for (const output& result : outputs) visit(result.target);
    }

    template <class Self, class Visit>
    static void for_each_array(Self& code, Visit visit) {
        for (auto& input : code.inputs) visit(input);
        for (auto& result : code.outputs) visit(result.target);
    }

private:
    void keep(definition_owner* owner) {
        if (owner) owners.push_back(ref<definition_owner>::share(owner));
    }

    template <class T>
    static value append(std::vector<T>& items, const T& item, value::list from) {
        items.push_back(item);
        return {from, static_cast<std::uint32_t>(items.size() - 1)};
    }

    std::int64_t size_where(axis_role role) const {
        std::int64_t size = 1;
        for (int axis = 0; axis < extents.rank(); ++axis) {
            if (roles[axis] == role) size *= extents[axis];
        }
        return size;
    }
};

inline array_operand operand_for(const node& array, const layout& place) {
    const node::leaf& elements = *array.as<node::leaf>();
    return {array.type, elements.is_counter, elements.memory.get(), place};
}

inline array_operand elements_of(const node& array) {
    return operand_for(array, array.as<node::leaf>()->place);
}

} // namespace kiln::detail
