#pragma once

#include <kiln/array/gpu_array.hpp>

namespace kiln {
namespace detail {

template <class Source, class Target>
requires(array_like<Source> || buffer<Source>) &&
    (array_like<Target> || buffer<Target>)&&(array_like<Source> ||
                                             array_like<Target>)struct copier<Source, Target> {
    static event run(const Source& source, Target& target, host_side mode) {
        check_copy_types<buffer_element_t<Source>, typename target_element::type>();
        return copy_elements(side(source), side(target), mode);
    }

private:
    struct array_element {
        using type = std::conditional_t<writable<Target&>, typename Target::value_type,
                                        const typename Target::value_type>;
    };
    using target_element = std::conditional_t<array_like<Target>, array_element, buffer_element<Target>>;

    static const node_ptr& side(const array_like auto& array) { return node_of(array); }
    static region side(const buffer auto& data) { return bytes_of_buffer(data); }
};

template <class R>
using range_element_t = std::iter_value_t<decltype(std::begin(std::declval<const R&>()))>;

template <class R>
concept element_range = element<range_element_t<R>>;

template <element_range R>
auto upload_range(const R& range, const shape* extents, element_order order) {
    using T = range_element_t<R>;
    const auto send = [&](const region& bytes) {
        return gpu_array<T>{
            upload(dtype_of<T>, bytes, extents ? *extents : shape{bytes.bytes / sizeof(T)}, order)};
    };
    if constexpr (buffer<const R>) {
        return send(bytes_of_buffer(range));
    } else {
        std::vector<std::conditional_t<std::same_as<T, bool>, unsigned char, T>> packed;
        std::copy(std::begin(range), std::end(range), std::back_inserter(packed));
        return send(bytes_of_buffer(packed));
    }
}

} // namespace detail

/// @{ A new array on the current device, with one axis or with that shape. The source may be reused as soon
/// as this returns.
/// @throws shape_error if the shape has another number of elements. @nowait
template <detail::element_range R>
auto to_gpu(const R& range) {
    return detail::upload_range(range, nullptr, row_major);
}

template <detail::element_range R>
auto to_gpu(const R& range, const shape& extents, element_order order = row_major) {
    return detail::upload_range(range, &extents, order);
}

template <element T>
gpu_array<T> to_gpu(std::initializer_list<T> values) {
    return detail::upload_range(values, nullptr, row_major);
}

template <element T>
gpu_array<T> to_gpu(std::initializer_list<T> values, const shape& extents, element_order order = row_major) {
    return detail::upload_range(values, &extents, order);
}
/// @}

/// From strided host memory, where `first` points at element (0, ..., 0). Strides count elements, and may be
/// negative or 0.
/// @throws shape_error unless there is a stride for each axis. @throws value_error for a null pointer.
/// @nowait
template <element T>
gpu_array<T> to_gpu(const T* first, const shape& extents, const strides& steps) {
    return gpu_array<T>{detail::upload_strided(detail::dtype_of<T>, first, extents, steps)};
}

/// The reverse of the strided to_gpu. Host elements that the strides skip are left alone.
/// @throws error as that to_gpu. @waits for the elements.
template <array_like A>
void to_host(const A& source, typename A::value_type* first, const strides& steps) {
    detail::download_strided(node_of(source), first, steps);
}

} // namespace kiln
