#pragma once

#include <kiln/array/reductions.hpp>
#include <kiln/plan/node_data.hpp>
#include <kiln/runtime/order/submit.hpp>

// Arrays as other libraries see them: an address, and the storage to order their work by.

namespace kiln::detail {

/// The address of element (0, ..., 0), or null if there is none.
inline std::byte* first_element(const node& array) {
    if (array.size == 0) return nullptr;
    const auto width = static_cast<std::int64_t>(bytes_of(array.type));
    return address_of(storage_of(array)) + array.as<node::leaf>()->place.offset * width;
}

/// What a gpu_array may hold. It shares the value's storage if that is laid out right already.
inline node_ptr as_array(const node_ptr& value) { return make_reshape(as_contiguous(value), value->extents); }

/// The type in which solvers and transforms work: integers become double, and 16-bit numbers float.
template <class A>
using precise_t = widened<mean_t<A>>;

template <class T>
using real_t = type_of<real_part_of(dtype_of<T>)>;

inline int as_library_int(std::string_view operation, std::int64_t count) {
    if (std::in_range<int>(count)) return static_cast<int>(count);
    throw unsupported(fmt::format("{}: the library counts in 32 bits, and this needs a count of {}; use "
                                  "smaller matrices",
                                  operation, count));
}

} // namespace kiln::detail
