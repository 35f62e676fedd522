#pragma once

#include <kiln/plan/compound.hpp>
#include <kiln/plan/index_map.hpp>
#include <kiln/plan/stages.hpp>

#include <cstring>
#include <optional>

namespace kiln::detail {

/// A counter that numbers the points along some axes in row-major order.
inline array_operand position_along(const program& code, axis_role role) {
    shape counted = code.extents;
    for (int axis = 0; axis < counted.rank(); ++axis)
        counted[axis] = code.roles[axis] == role ? counted[axis] : 1;
    return {dtype::i64, true, nullptr, index_map{counted.rank()}.place(counted, row_major(counted))};
}

/// Turns expressions into a program's steps. A node is lowered once for each way in which it is viewed.
class lowering {
public:
    lowering(program& code, const stages& statement) : code_(code), stages_(statement) {}

    /// Reductions that agree on what a row is become folds, unless it is longer than `longest_row`.
    void restart(const shape& extents, std::optional<axis_set> reduced, std::int64_t longest_row = 0) {
        code_.restart(extents, reduced.value_or(axis_set{}));
        known_.clear();
        path_.clear();
        missing_.clear();
        bundles_.clear();
        // The first map is large, and seldom changes.
        maps_.erase(maps_.begin() + 1, maps_.end());
        if (!maps_[0].is_own(extents.rank())) maps_[0] = index_map{extents.rank()};
        row_axes_ = {};
        folds_left_ = most_folds;
        has_shared_fold_ = false;
        lowest_fold_ = std::numeric_limits<int>::max();
        longest_row_ = longest_row;
        is_reduction_ = reduced.has_value();
    }

    /// The root must broadcast to the extents. If it `is_own_stage`, it is computed here and not looked for.
    value lower(const node& root, bool is_own_stage = false) {
        value result;
        if (is_own_stage && !root.as<node::reduce>())
            descend(root, 0);
        else if (resolve(root, 0, result))
            return result;

        while (!path_.empty()) {
            visit& top = path_.back();
            if (const std::size_t next = top.parent->tallest_operand_outside(top.found); next < max_arity) {
                top.found |= 1U << next;
                top.awaited = next;
                resolve(*top.parent->operands[next], top.operand_map, top.arguments[next]);
                continue;
            }
            result = complete(top);
            known_.insert(top.parent, top.map, result);
            path_.pop_back();
            if (!path_.empty()) path_.back().arguments[path_.back().awaited] = result;
        }
        return result;
    }

    std::vector<value> lower_bundle(const node& bundle) { return bundles_[lower(bundle).index].values; }

    /// Stages that must be finished first. While there are any, the program is only good for judging its
    /// size.
    std::vector<const node*>& missing() { return missing_; }

    /// Whether a missing stage might need the result of a fold, which would then be computed twice.
    bool may_miss_folds_user() const {
        return std::ranges::any_of(missing_,
                                   [&](const node* each) { return stages_.level_of(*each) > lowest_fold_; });
    }

    /// Not if other kernels would compute a fold again, or if a missing reduction may yet nest inside one.
    bool may_stream_folds() const {
        return !has_shared_fold_ && !may_miss_folds_user() &&
               std::ranges::none_of(missing_, [](const node* each) { return each->as<node::reduce>(); });
    }

private:
    using map_id = std::uint32_t;
    static constexpr int most_folds = 8;

    struct visit {
        const node* parent;
        map_id map;
        map_id operand_map;
        /// A bit for each operand.
        unsigned found = 0;
        std::array<value, max_arity> arguments{};
        std::size_t awaited = 0;
    };

    struct lowered_bundle {
        std::vector<value> values;
        /// The latest to be called on them, and the step of its first result.
        const compound* called = nullptr;
        std::uint32_t first_step = 0;
    };

    /// Either sets the result, or extends the path and returns false.
    bool resolve(const node& source, map_id map, value& result) {
        const auto* constant = source.as<scalar_value>();
        const auto* place = source.as<node::address>();
        if (constant || place) map = 0;
        if (const value* seen = known_.find(&source, map)) {
            result = *seen;
            return true;
        }
        const bool is_stage = source.arity > 0 && stages_.is_stage(source);
        const node* array = is_stage ? stages_.result_of(source) : source.arity == 0 ? &source : nullptr;
        if (!array && !place && (!is_stage || can_fold(source, maps_[map]))) {
            descend(source, map);
            return false;
        }
        if (constant) {
            result = code_.add(*constant);
        } else if (place) {
            result = add_address(stage_behind(*source.operands[0]), place->intent);
        } else if (array) {
            result = code_.add(
                operand_for(*array, maps_[map].place(array->extents, array->as<node::leaf>()->place)));
        } else {
            missing_.push_back(&source);
            result = code_.add(array_operand{source.type, false, nullptr,
                                             maps_[map].place(source.extents, row_major(source.extents))});
        }
        known_.insert(&source, map, result);
        return true;
    }

    value add_address(const node& held, use intent) {
        scalar_value address{dtype::u64, {}};
        if (const node* array = held.arity == 0 ? &held : stages_.result_of(held)) {
            const array_operand elements = elements_of(*array);
            // Where there is no memory, the offset still tells arrays apart.
            const auto first = elements.memory ? reinterpret_cast<std::intptr_t>(elements.address())
                                               : elements.place.offset * elements.element_bytes();
            std::memcpy(address.bytes.data(), &first, sizeof first);
            address.points_into = elements.memory;
            code_.reached.push_back({elements.memory, intent});
        } else {
            missing_.push_back(&held);
        }
        return code_.add(address);
    }

    /// A reduction can be a fold if it is constant along exactly the row's axes, and reduces axes of the same
    /// extents. The first one decides what a row is: axes that the program has, or else new ones.
    bool can_fold(const node& source, const index_map& map) {
        const auto* role = source.as<node::reduce>();
        if (!role || folds_left_ == 0 || map.is_linear() || source.size == 0) return false;
        const node& operand = *source.operands[0];
        const std::int64_t length = operand.size / source.size;
        if (length < 2 || length > longest_row_) return false;

        shape reduced_extents;
        for (int axis = 0; axis < operand.extents.rank(); ++axis) {
            if (role->over.contains(axis) && operand.extents[axis] > 1)
                reduced_extents.push_back(operand.extents[axis]);
        }
        const layout place = map.place(source.extents, row_major(source.extents));
        axes constant_axes;
        shape constant_extents;
        for (int axis = 0; axis < code_.extents.rank(); ++axis) {
            if (code_.extents[axis] == 1 || place.strides[axis] != 0) continue;
            constant_axes.push_back(axis);
            constant_extents.push_back(code_.extents[axis]);
        }

        if (row_axes_.empty() && constant_axes.empty() &&
            code_.extents.rank() + reduced_extents.rank() <= max_rank) {
            for (const std::int64_t extent : reduced_extents) {
                row_axes_.push_back(code_.extents.rank());
                code_.extents.push_back(extent);
            }
        } else if (constant_extents == reduced_extents &&
                   (row_axes_.empty() ? !is_reduction_ : constant_axes == row_axes_)) {
            row_axes_ = constant_axes;
        } else {
            return false;
        }
        for (const std::int64_t axis : row_axes_) code_.roles[static_cast<int>(axis)] = axis_role::in_row;
        --folds_left_;
        has_shared_fold_ = has_shared_fold_ || stages_.is_shared(source);
        lowest_fold_ = std::min(lowest_fold_, stages_.level_of(source));
        return true;
    }

    void descend(const node& parent, map_id map) {
        const shape& inner = parent.operands[0]->extents;
        map_id operand_map = map;
        if (const auto* view = parent.as<window>()) {
            operand_map = add(maps_[map].behind(*view, inner.rank()));
        } else if (parent.as<node::reshape>()) {
            operand_map = add(maps_[map].behind_reshape(parent.extents));
        } else if (const auto* role = parent.as<node::reduce>()) {
            // Finding the same map again is what lets a fold's operand and its consumer share their reads.
            const index_map wanted =
                maps_[map].behind_reduction(parent.extents, inner, role->over, row_axes_);
            const auto same = std::find_if(maps_.begin(), maps_.end(), [&](const index_map& old) {
                return old.agrees_with(wanted, inner);
            });
            operand_map = same != maps_.end() ? static_cast<map_id>(same - maps_.begin()) : add(wanted);
        }
        path_.push_back({&parent, map, operand_map});
    }

    map_id add(const index_map& map) {
        maps_.push_back(map);
        return static_cast<map_id>(maps_.size() - 1);
    }

    value complete(visit& done) {
        if (const auto* called = done.parent->as<node::call>()) {
            if (called->function->part_of) return add_compound(*called->function, done.arguments[0]);
            if (done.parent->is_bundle())
                return add_bundle(std::span{done.arguments}.first(done.parent->arity));
            return code_.add(step{called->function, done.arguments});
        }
        const auto* role = done.parent->as<node::reduce>();
        if (!role) return done.arguments[0];
        if (role->function->takes_position)
            done.arguments[1] = code_.add(position_along(code_, axis_role::in_row));
        return code_.add(step{nullptr, done.arguments, role->function, role->option});
    }

    [[gnu::cold]] value add_bundle(std::span<const value> parts) {
        std::vector<value> all;
        for (const value& each : parts) {
            const std::span<const value> own =
                each.from == value::list::bundles ? bundles_[each.index].values : std::span{&each, 1};
            all.insert(all.end(), own.begin(), own.end());
        }
        bundles_.push_back({std::move(all)});
        return {value::list::bundles, static_cast<std::uint32_t>(bundles_.size() - 1)};
    }

    /// All the results become steps at once, so that they stay together and share one call.
    [[gnu::cold]] value add_compound(const operation& wanted, value bundle) {
        lowered_bundle& arguments = bundles_[bundle.index];
        if (std::exchange(arguments.called, wanted.part_of) != wanted.part_of) {
            arguments.first_step = static_cast<std::uint32_t>(code_.steps.size());
            for (const operation& each : wanted.part_of->results)
                code_.add(step{.function = &each, .bundled = arguments.values});
        }
        return {value::list::steps, arguments.first_step + static_cast<std::uint32_t>(result_number(wanted))};
    }

    program& code_;
    const stages& stages_;
    node_table<value> known_;
    std::vector<index_map> maps_{index_map{0}};
    std::vector<visit> path_;
    std::vector<const node*> missing_;
    std::vector<lowered_bundle> bundles_;
    axes row_axes_;
    int folds_left_ = 0;
    /// As a level of the stages.
    int lowest_fold_ = 0;
    std::int64_t longest_row_ = 0;
    bool is_reduction_ = false;
    bool has_shared_fold_ = false;
};

} // namespace kiln::detail
