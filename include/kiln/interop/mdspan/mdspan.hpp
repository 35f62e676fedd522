#pragma once

#include <kiln/array/copy.hpp>
#include <kiln/array/foreign.hpp>
#include <kiln/core/format.hpp>

namespace kiln {

/// A std::mdspan or a cuda::std::mdspan of an element type, with strides and a plain pointer. @header{mdspan}
template <class M>
concept strided_mdspan = requires {
    typename M::extents_type;
    typename M::mapping_type;
    requires view_element<typename M::element_type>;
    requires std::same_as<typename M::data_handle_type, typename M::element_type*>;
    requires std::same_as<typename M::reference, typename M::element_type&>;
    requires M::is_always_strided();
};

namespace detail {

template <strided_mdspan M>
shape extents_of_mdspan(const M& span) {
    static_assert(M::rank() <= max_rank, "kiln: an array has at most 8 axes");
    shape extents;
    for (std::size_t axis = 0; axis != M::rank(); ++axis) extents.push_back(span.extent(axis));
    return extents;
}

strides strides_of_mapping(const auto& mapping) {
    strides steps;
    if constexpr (constexpr std::size_t rank = std::remove_cvref_t<decltype(mapping.extents())>::rank();
                  rank > 0) {
        for (std::size_t axis = 0; axis < rank; ++axis) steps.push_back(mapping.stride(axis));
    }
    return steps;
}

/// The same strides where they matter, and 1 elsewhere. An mdspan's must be positive, and reach no element
/// twice.
inline strides strides_for_mdspan(const shape& extents, const strides& steps, std::uint64_t largest_index) {
    if (std::ranges::count(extents, 0) > 0) {
        // Even an empty one's strides must grow with its extents.
        shape filled;
        for (const std::int64_t extent : extents) filled.push_back(std::max<std::int64_t>(extent, 1));
        const layout dense = row_major(filled);
        strides packed;
        for (int axis = 0; axis < filled.rank(); ++axis) packed.push_back(dense.strides[axis]);
        return strides_for_mdspan(filled, packed, largest_index);
    }
    strides result = steps;
    std::vector<std::pair<std::int64_t, std::int64_t>> ascending;
    for (int axis = 0; axis < extents.rank(); ++axis) {
        if (extents[axis] == 1) result[axis] = 1;
        if (extents[axis] > 1) ascending.emplace_back(steps[axis], extents[axis]);
    }
    std::ranges::sort(ascending);
    std::int64_t reach = 1;
    for (const auto& [step, extent] : ascending) {
        if (step < reach) {
            throw value_error(
                fmt::format("borrow_as: strides {} of shape {} run backwards or repeat elements, which "
                            "an mdspan's may not; borrow a copy",
                            to_string(steps), to_string(extents)));
        }
        reach += step * (extent - 1);
    }
    for (const std::int64_t extent : extents) reach = std::max(reach, extent);
    if (std::cmp_greater(reach, largest_index)) {
        throw shape_error(
            fmt::format("borrow_as: shape {} needs indices up to {}; give the mdspan a wider index type",
                        to_string(extents), reach));
    }
    return result;
}

template <strided_mdspan M>
typename M::mapping_type mapping_for(const shape& extents, const strides& given) {
    using index = typename M::index_type;
    using mapping = typename M::mapping_type;
    if (std::cmp_not_equal(extents.rank(), M::rank()))
        throw shape_error(fmt::format("borrow_as: shape {} does not have the mdspan's rank, {}",
                                      to_string(extents), M::rank()));
    for (std::size_t axis = 0; axis != M::rank(); ++axis) {
        if (M::static_extent(axis) != std::dynamic_extent &&
            std::cmp_not_equal(extents[axis], M::static_extent(axis))) {
            throw shape_error(
                fmt::format("borrow_as: axis {} of shape {} does not have the mdspan's extent, {}", axis,
                            to_string(extents), M::static_extent(axis)));
        }
    }
    const strides steps =
        strides_for_mdspan(extents, given, static_cast<std::uint64_t>(std::numeric_limits<index>::max()));
    const auto sizes = [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
        return typename M::extents_type(static_cast<index>(extents[Axis])...);
    }
    (std::make_index_sequence<M::rank()>{});

    if constexpr (std::constructible_from<mapping, typename M::extents_type>) {
        const mapping fixed(sizes);
        const strides wanted = strides_of_mapping(fixed);
        for (int axis = 0; axis < extents.rank() && fixed.required_span_size() > 0; ++axis) {
            if (extents[axis] == 1 || steps[axis] == wanted[axis]) continue;
            throw value_error(
                fmt::format("borrow_as: the strides are {}, and the mdspan's layout needs {}; use "
                            "layout_stride, or borrow a copy",
                            to_string(given), to_string(wanted)));
        }
        return fixed;
    } else {
        // Each library takes the strides in its own kind of array.
        decltype(std::declval<mapping>().strides()) own{};
        for (std::size_t axis = 0; axis != M::rank(); ++axis) own[axis] = static_cast<index>(steps[axis]);
        return mapping(sizes, own);
    }
}

} // namespace detail

/// A view of the memory that an mdspan refers to, as `view_of(first, extents, steps, owner)` gives.
/// @throws error as that does. @nowait @header{mdspan}
template <strided_mdspan M>
gpu_view<typename M::element_type> view_of(const M& span, std::shared_ptr<const void> owner = {}) {
    return kiln::view_of(span.data_handle(), detail::extents_of_mdspan(span),
                         detail::strides_of_mapping(span.mapping()), std::move(owner));
}

/// Copies host memory to a new array on the current device. The memory may be reused on return.
/// @throws value_error for a null pointer. @nowait @header{mdspan}
template <strided_mdspan M>
gpu_array<typename M::value_type> to_gpu(const M& span) {
    const shape extents = detail::extents_of_mdspan(span);
    const strides steps = detail::strides_of_mapping(span.mapping());
    return kiln::to_gpu(static_cast<const typename M::value_type*>(span.data_handle()), extents, steps);
}

/// Copies to host memory.
/// @throws shape_error for another shape. @throws value_error for a null pointer. @waits for the elements.
/// @header{mdspan}
template <array_like A, strided_mdspan M>
requires std::same_as<typename A::value_type, typename M::element_type>
void to_host(const A& source, const M& span) {
    if (const shape extents = detail::extents_of_mdspan(span); extents != source.shape()) {
        throw shape_error(fmt::format("to_host: the source has shape {}, and the mdspan {}",
                                      to_string(source.shape()), to_string(extents)));
    }
    kiln::to_host(source, span.data_handle(), detail::strides_of_mapping(span.mapping()));
}

/// Like `borrowed`, with an mdspan in place of the pointer. @header{mdspan}
template <strided_mdspan M>
class [[nodiscard]] borrowed_mdspan {
public:
    /// What can be lent as an M.
    using view = gpu_view<typename M::element_type>;

    /// @private
    borrowed_mdspan(const view& source, const stream& user)
        : mapping_(detail::mapping_for<M>(source.shape(), source.strides())), loan_(source.borrow(user)) {}

    /// It is valid while this object lives, and refers to the array's own device. @plain
    M get() const& { return M(loan_.get(), mapping_); }
    M get() const&& = delete; // kiln: name the loan, so that it outlives the mdspan

private:
    typename M::mapping_type mapping_;
    borrowed<typename M::element_type> loan_;
};

/// @{ Lends an array or a view as an M, for other code's work on that stream, or on the one that statements
/// go to.
/// @throws shape_error if the rank or a static extent differs, or M's index type is too narrow.
/// @throws value_error for strides that M's layout cannot have, or another device's stream. @nowait
/// @header{mdspan}
template <strided_mdspan M>
borrowed_mdspan<M> borrow_as(const typename borrowed_mdspan<M>::view& source, const stream& user) {
    return {source, user};
}

template <strided_mdspan M>
borrowed_mdspan<M> borrow_as(const typename borrowed_mdspan<M>::view& source) {
    return {source, detail::stream_of(*node_of(source))};
}
/// @}

} // namespace kiln
