#pragma once

#include <kiln/plan/program.hpp>
#include <kiln/runtime/order/submit.hpp>

#include <cstring>
#include <optional>

// roll and pad reach a program as gathers at computed offsets. Following that arithmetic turns each back into
// strides, with an edge rule for some axes.

namespace kiln::detail::families::stencil {

/// What lies beyond the ends of an axis. In the order of the kernel's `edge`.
enum class edge_rule : std::uint8_t { none, wrap, clamp, reflect, symmetric, fill };

/// `start + step * point + place`, brought into [0, extent). The place is an index along a window's axis.
struct bounded_index {
    int point_axis = -1;
    int window_axis = -1;
    std::int64_t start = 0, step = 0, extent = 0;
    edge_rule rule = edge_rule::none;
    std::int64_t stride = 1;

    bool operator==(const bounded_index&) const = default;
};

/// A sum of a strided term and of bounded indices times their strides.
struct offsets {
    layout straight;
    std::array<bounded_index, 3> bounded{};
    std::size_t count = 0;

    std::span<bounded_index> edges() { return {bounded.data(), count}; }
    std::span<const bounded_index> edges() const { return {bounded.data(), count}; }

    bool try_add(const offsets& term, std::int64_t factor) {
        const auto add_to = [&](std::int64_t& sum, std::int64_t part) {
            // An index beyond this is no array's, and sums of a few cannot overflow.
            return !__builtin_mul_overflow(part, factor, &part) && !__builtin_add_overflow(sum, part, &sum) &&
                   sum > -(std::int64_t{1} << 40) && sum < std::int64_t{1} << 40;
        };
        bool fits = add_to(straight.offset, term.straight.offset) && count + term.count <= bounded.size();
        for (int axis = 0; axis < max_rank; ++axis)
            fits = fits && add_to(straight.strides[axis], term.straight.strides[axis]);
        for (const bounded_index& each : term.edges()) {
            if (!fits) break;
            bounded[count] = each;
            fits = add_to(bounded[count++].stride = 0, each.stride);
        }
        return fits;
    }
};

/// Elements of an array, or a counter's values, at those offsets.
struct read {
    dtype type{};
    bool is_counter = false;
    storage* memory = nullptr;
    offsets at;
    /// The scalar that stands beyond an edge whose rule is `fill`.
    std::uint32_t fill = 0;
};

class read_finder {
public:
    /// `window` has the axes that are not those of the points.
    void analyse(const program& code, axis_set window) {
        code_ = &code;
        window_ = window;
        meanings_.assign(code.steps.size(), {});
        found_.clear();
        if (code.reached.empty()) return;
        for (std::size_t i = 0; i < code.steps.size(); ++i) {
            read result;
            if (const role is = follow(code.steps[i], result); is != role::other) {
                meanings_[i] = {is, found_.size()};
                found_.push_back(result);
            }
        }
    }

    bool is_read(value used) const {
        return used.from == value::list::inputs || role_of(used) == role::elements;
    }

    read read_of(value used) const {
        if (used.from == value::list::steps) return found_[meanings_[used.index].place];
        const array_operand& input = code_->inputs[used.index];
        return {input.type, input.is_counter, input.memory, {input.place}};
    }

    /// The least and the greatest value of the index before its rule applies.
    reach range_of(const bounded_index& index) const {
        const std::int64_t places = index.window_axis < 0 ? 1 : code_->extents[index.window_axis];
        return {index.start, index.start + index.step * (code_->extents[index.point_axis] - 1) + places - 1};
    }

private:
    /// A test is true where all its indices are in range.
    enum class role : std::uint8_t { other, index, test, elements };
    struct meaning {
        role is = role::other;
        std::size_t place = 0;
    };

    role role_of(value used) const {
        return used.from == value::list::steps ? meanings_[used.index].is : role::other;
    }

    std::optional<std::int64_t> number_in(value used) const {
        if (used.from != value::list::scalars) return std::nullopt;
        std::int64_t number = 0;
        std::memcpy(&number, code_->scalars[used.index].bytes.data(), sizeof number);
        return number;
    }

    /// The value is an int64.
    bool try_add(offsets& sum, value used, std::int64_t factor) const {
        if (const auto number = number_in(used)) return sum.try_add({{*number}}, factor);
        if (used.from == value::list::inputs)
            return code_->inputs[used.index].is_counter &&
                   sum.try_add({code_->inputs[used.index].place}, factor);
        return role_of(used) == role::index && sum.try_add(found_[meanings_[used.index].place].at, factor);
    }

    role follow(const step& each, read& result) const {
        using kind = operation_kind;
        const auto index_if = [&](bool is_known) { return is_known ? role::index : role::other; };
        const value a = each.arguments[0], b = each.arguments[1];
        const bool is_index = each.type() == dtype::i64;
        offsets& at = result.at;
        switch (each.kind()) {
        case kind::addition: return index_if(is_index && try_add(at, a, 1) && try_add(at, b, 1));
        case kind::subtraction: return index_if(is_index && try_add(at, a, 1) && try_add(at, b, -1));
        case kind::multiplication: return index_if(is_index && number_in(b) && try_add(at, a, *number_in(b)));
        case kind::wrapped_index: return index_if(try_bound(at, a, b, edge_rule::wrap));
        case kind::clamped_index: return index_if(try_bound(at, a, b, edge_rule::clamp));
        case kind::reflected_index: return index_if(try_bound(at, a, b, edge_rule::reflect));
        case kind::symmetric_index: return index_if(try_bound(at, a, b, edge_rule::symmetric));
        case kind::range_test: return try_bound(at, a, b, edge_rule::clamp) ? role::test : role::other;
        case kind::conjunction:
            return role_of(a) == role::test && role_of(b) == role::test && at.try_add(read_of(a).at, 1) &&
                           at.try_add(read_of(b).at, 1)
                       ? role::test
                       : role::other;
        case kind::gather: return try_gather(each, result) ? role::elements : role::other;
        case kind::selection: return try_fill(each, result) ? role::elements : role::other;
        default: return role::other;
        }
    }

    /// An index that never leaves its range stays straight.
    bool try_bound(offsets& result, value unbounded, value extent, edge_rule rule) const {
        offsets given;
        if (!number_in(extent) || !try_add(given, unbounded, 1)) return false;
        bounded_index index{.extent = *number_in(extent), .rule = rule};
        if (given.count > 0) {
            // Only two wraps with one period are one.
            const bounded_index& inner = given.bounded[0];
            if (given.count > 1 || rule != edge_rule::wrap || inner.rule != rule || inner.stride != 1 ||
                inner.extent != index.extent)
                return false;
            given.straight.offset += inner.start;
            given.straight.strides[inner.point_axis] += inner.step;
            if (inner.window_axis >= 0) ++given.straight.strides[inner.window_axis];
        }
        for (int axis = 0; axis < code_->extents.rank(); ++axis) {
            const std::int64_t step = given.straight.strides[axis];
            if (step == 0) continue;
            int& own = window_.contains(axis) ? index.window_axis : index.point_axis;
            if (own >= 0 || step < 0 || step > (window_.contains(axis) ? 1 : 4)) return false;
            own = axis;
            if (!window_.contains(axis)) index.step = step;
        }
        if (index.point_axis < 0) return false;
        index.start = given.straight.offset;
        if (rule == edge_rule::wrap) {
            const std::int64_t past_middle = (index.start + index.extent / 2) % index.extent;
            index.start = past_middle + (past_middle < 0 ? index.extent : 0) - index.extent / 2;
        }
        const auto [lowest, highest] = range_of(index);
        if (lowest >= 0 && highest < index.extent) {
            result.straight = {index.start, given.straight.strides};
            return true;
        }
        result.bounded[result.count++] = index;
        // The kernel turns an index around only once.
        return lowest > -index.extent && highest < 2 * index.extent - 1;
    }

    bool try_gather(const step& each, read& result) const {
        const auto position = number_in(each.arguments[0]);
        if (!position || !try_add(result.at, each.arguments[1], 1)) return false;
        result.type = each.type();
        const auto bytes = static_cast<std::int64_t>(bytes_of(result.type));
        // A plan that is not run has arrays with no memory, whose positions count from 0.
        std::int64_t distance = *position;
        for (const indirect_access& table : code_->reached) {
            if (!table.memory) continue;
            const std::int64_t inside = *position - reinterpret_cast<std::intptr_t>(table.memory->address);
            if (inside < 0 || inside >= static_cast<std::int64_t>(table.memory->bytes)) continue;
            result.memory = table.memory;
            distance = inside;
        }
        result.at.straight.offset += distance / bytes;
        return distance % bytes == 0;
    }

    /// `where(test, clamped elements, scalar)`, if the test is for exactly their clamped indices.
    bool try_fill(const step& each, read& result) const {
        const value test = each.arguments[0], inside = each.arguments[1], outside = each.arguments[2];
        if (role_of(test) != role::test || role_of(inside) != role::elements ||
            outside.from != value::list::scalars)
            return false;
        result = read_of(inside);
        result.fill = outside.index;
        const auto is_filled = [](const bounded_index& edge) { return edge.rule == edge_rule::fill; };
        if (std::ranges::any_of(result.at.edges(), is_filled)) return false;
        for (bounded_index tested : found_[meanings_[test.index].place].at.edges()) {
            const auto own = std::ranges::find_if(result.at.edges(), [&](const bounded_index& edge) {
                tested.stride = edge.stride;
                return edge == tested;
            });
            if (own == result.at.edges().end()) return false;
            own->rule = edge_rule::fill;
        }
        return true;
    }

    const program* code_ = nullptr;
    axis_set window_;
    std::vector<meaning> meanings_;
    std::vector<read> found_;
};

} // namespace kiln::detail::families::stencil
