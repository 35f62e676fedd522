#pragma once

#include <kiln/algorithm/einsum/contract.hpp>
#include <kiln/array/evaluation.hpp>
#include <kiln/exec/cuda/launch.hpp>
#include <kiln/interop/linalg/blas_product.hpp>

// The pairs of an einsum that cuBLAS or the host's BLAS makes, as stages of an expression.

namespace kiln::detail::einstein {

/// A product's labels, in groups that are each one axis to cuBLAS. The outer one is a loop around it.
enum group : std::uint8_t { outer, batch, rows, columns, depth };
using label_groups = std::array<label_list, 5>;

/// The left operand, the right one and the result, each with its groups.
inline constexpr std::array<std::array<group, 4>, 3> groups_of_arrays{
    {{outer, batch, rows, depth}, {outer, batch, depth, columns}, {outer, batch, rows, columns}}};

/// A routine's settings.
struct product_geometry {
    std::array<std::int64_t, 5> sizes;
    std::array<std::array<std::int64_t, 4>, 3> strides;

    /// One turn of the outer loop, in one of the three arrays.
    node_ptr matrices_in(const node& array, std::size_t which, std::int64_t turn) const {
        const node::leaf& elements = *array.as<node::leaf>();
        const auto& [along_outer, along_batch, down, across] = strides[which];
        const shape extents{sizes[batch], sizes[groups_of_arrays[which][2]],
                            sizes[groups_of_arrays[which][3]]};
        return make_leaf(
            {elements.memory, {elements.place.offset + turn * along_outer, {{along_batch, down, across}}}},
            array.type, extents, checked_size("einsum", extents), array.context);
    }
};

/// kiln's own kernel stands in for a library that is not installed.
template <class T>
void run_product(const node::routine& call, std::span<const node* const> operands, const node& result) {
    const auto geometry = std::bit_cast<product_geometry>(call.settings);
    for (std::int64_t turn = 0; turn < geometry.sizes[outer]; ++turn) {
        const node_ptr left = geometry.matrices_in(*operands[0], 0, turn),
                       right = geometry.matrices_in(*operands[1], 1, turn),
                       product = geometry.matrices_in(result, 2, turn);
        if (result.context->is_host() ? !suits_host_blas(*left, *right) : !has_cublas(*result.context))
            assign(*product, *sum_of_products<T>(make_expand_dims(left, 3), make_expand_dims(right, 1), 2));
        else
            multiply_with_blas(left, right, product);
    }
}

/// Weighs kiln's own kernel, which takes any layout, against cuBLAS and the copies that it needs. The rates
/// are an H100's, in a microsecond; only their ratios matter.
class library_choice {
public:
    library_choice(const pair& wanted, const schedule_limits& limits)
        : wanted_(wanted), call_time_(static_cast<double>(limits.small_points) / points_launched),
          type_(wanted.left.value->type), labels_{wanted.left.labels, wanted.right.labels, wanted.result} {
        for (std::size_t i = 0; i < 3; ++i) {
            const node* value = i == 2 ? nullptr : (i == 0 ? wanted.left : wanted.right).value.get();
            const bool is_array = value && is_in_memory(*value);
            strides_[i] =
                (is_array ? value->as<node::leaf>()->place : row_major(wanted.extents.of(labels_[i])))
                    .strides;
            is_formula_[i] = value && !is_array && value->is_plain;
            pass_times_[i] = size_of(labels_[i]) * static_cast<double>(bytes_of(type_)) / bytes_moved;
        }
    }

    std::optional<term> make(decltype(node::routine::run) run) const {
        const double own_time =
            with_memory(1.5 * arithmetic_time(size_of(wanted_.result) * size_of(wanted_.depth())), 0.8);
        if (own_time < 2 * call_time_) return std::nullopt;
        const label_groups plain{label_list{}, ordered(wanted_.batch()), ordered(wanted_.rows()),
                                 ordered(wanted_.columns()), ordered(wanted_.depth())};
        if (plain[rows].empty() || plain[columns].empty()) return std::nullopt;
        std::pair<double, label_groups> best{own_time, {}};
        const auto consider = [&](const label_groups& groups) {
            if (const double time = time_of(groups); time < best.first) best = {time, groups};
        };
        consider(plain);
        // Labels that do not merge with the rest of their group may serve as the batch, or be looped over.
        for (const group from : {rows, columns, batch}) {
            const group to = plain[batch].empty() ? batch : outer;
            for (label_groups groups = plain; groups[from].rank() > 1;) {
                groups[to].push_back(groups[from][0]);
                groups[from] = among(groups[from], ~set_of(groups[from][0]));
                consider(groups);
            }
        }
        return best.first < own_time ? std::optional{stage_for(best.second, run)} : std::nullopt;
    }

private:
    static constexpr double bytes_moved = 3e6, float_products = 31e6, points_launched = 131e3;

    double size_of(const label_list& labels) const { return wanted_.extents.size_of(set_of(labels)); }

    /// Of arithmetic and memory traffic, the longer hides the shorter but for a share.
    double with_memory(double arithmetic, double share) const {
        const double memory = pass_times_[0] + pass_times_[1] + pass_times_[2];
        return std::max(arithmetic, memory) + share * std::min(arithmetic, memory);
    }

    /// Without tensor cores.
    double arithmetic_time(double products) const {
        return products / float_products * (real_part_of(type_) == dtype::f64 ? 2 : 1) *
               (kind_of(type_) == kind::complex ? 4 : 1);
    }

    std::int64_t stride_of(std::size_t array, std::int64_t label) const {
        const int axis = position_in(labels_[array], label);
        return axis < labels_[array].rank() ? strides_[array][axis] : 0;
    }

    /// As in the largest array that has them and whose layout is fixed.
    label_list ordered(label_list labels) const {
        std::size_t model = 3;
        for (std::size_t i = 0; i < (wanted_.is_last ? 3 : 2); ++i) {
            if ((set_of(labels_[i]) & set_of(labels)) != 0 &&
                (model == 3 || pass_times_[i] > pass_times_[model]))
                model = i;
        }
        if (model < 3)
            std::ranges::sort(&labels[0], &labels[0] + labels.rank(), std::greater{},
                              [&](std::int64_t label) { return stride_of(model, label); });
        return labels;
    }

    /// Of the array's four groups, if each has one and cuBLAS can walk them.
    std::optional<std::array<std::int64_t, 4>> merged_strides(std::size_t array,
                                                              const label_groups& groups) const {
        std::array<std::int64_t, 4> merged{};
        for (std::size_t i = 0; i < 4; ++i) {
            const label_list& labels = groups[groups_of_arrays[array][i]];
            for (int k = 0; k < labels.rank(); ++k) {
                const std::int64_t stride = stride_of(array, labels[k]);
                if (stride < 0 || (k > 0 && merged[i] != stride * wanted_.extents[labels[k]]))
                    return std::nullopt;
                merged[i] = stride;
            }
        }
        const auto is_matrix = [&](std::size_t inner, std::size_t other) {
            return merged[inner] == 1 &&
                   static_cast<double>(merged[other]) >= size_of(groups[groups_of_arrays[array][inner]]);
        };
        return is_matrix(2, 3) || is_matrix(3, 2) ? std::optional{merged} : std::nullopt;
    }

    double time_of(const label_groups& groups) const {
        // Its kernels have large tiles, and tensor cores for all but float.
        const double tile = bytes_of(type_) == 2 ? 64 : 32, rate = bytes_of(type_) == 2                ? 12
                                                                   : real_part_of(type_) == dtype::f64 ? 2
                                                                                                       : 1;
        const auto padded = [&](group side) { return std::ceil(size_of(groups[side]) / tile) * tile; };
        const double calls = size_of(groups[outer]);
        // Without tensor cores, starting and storing a tile takes as long as 64 steps of its depth.
        const double steps =
            type_ == dtype::f32 ? size_of(groups[depth]) + 64 : std::max(size_of(groups[depth]), tile / 2);
        const double products = calls * size_of(groups[batch]) * padded(rows) * padded(columns) * steps;
        double time = calls * call_time_ + with_memory(1.25 * arithmetic_time(products) / rate, 0.4);
        for (std::size_t i = 0; i < (wanted_.is_last ? 3 : 2); ++i)
            time += is_formula_[i] || !merged_strides(i, groups) ? call_time_ + 2 * pass_times_[i] : 0;
        return time;
    }

    term stage_for(const label_groups& groups, decltype(node::routine::run) run) const {
        library_choice packed = *this;
        product_geometry geometry{};
        for (std::size_t i = 0; i < groups.size(); ++i)
            geometry.sizes[i] = checked_size("einsum", wanted_.extents.of(groups[i]));
        for (std::size_t i = 0; i < 3; ++i) {
            if (!merged_strides(i, groups)) packed.pack(i, groups);
            geometry.strides[i] = packed.merged_strides(i, groups).value();
        }
        const shape extents = wanted_.extents.of(packed.labels_[2]);
        node_ptr made = make_node(
            node::routine{"cuBLAS", run, std::bit_cast<decltype(node::routine::settings)>(geometry)}, type_,
            extents, checked_size("einsum", extents));
        for (const std::size_t i : {0U, 1U}) {
            const node_ptr operand = (i == 0 ? wanted_.left : wanted_.right).aligned_with(packed.labels_[i]);
            attach("einsum", *made,
                   is_in_memory(*operand) && merged_strides(i, groups) ? operand : make_store(operand));
        }
        return {made, packed.labels_[2]};
    }

    /// Gives an array the row-major layout of its groups. Its fastest axis stays so, since such a copy is
    /// quicker.
    void pack(std::size_t array, const label_groups& groups) {
        const auto own = [&](std::size_t i) {
            return among(groups[groups_of_arrays[array][i]], set_of(labels_[array]));
        };
        const bool is_turned = std::abs(stride_of(array, own(2)[-1])) == 1;
        labels_[array] = joined({own(0), own(1), own(is_turned ? 3 : 2), own(is_turned ? 2 : 3)});
        strides_[array] = row_major(wanted_.extents.of(labels_[array])).strides;
    }

    const pair& wanted_;
    double call_time_;
    dtype type_;
    /// These have an entry for each of the three arrays.
    std::array<label_list, 3> labels_;
    std::array<axis_values, 3> strides_{};
    std::array<bool, 3> is_formula_{};
    std::array<double, 3> pass_times_{};
};

template <class T>
std::optional<term> product_by_blas([[maybe_unused]] const pair& wanted) {
    if constexpr (is_inexact(dtype_of<T>)) {
        const context_state* where =
            common_context("einsum", wanted.left.value->context, wanted.right.value->context);
        if (where && (!where->is_host() || has_host_blas(dtype_of<T>)) && wanted.left.value->size > 0 &&
            wanted.right.value->size > 0)
            return library_choice{wanted, limits_for(*where)}.make(run_product<T>);
    }
    return std::nullopt;
}

} // namespace kiln::detail::einstein
