#pragma once

#include <kiln/core/layout.hpp>

#include <cstring>

namespace kiln::detail {

/// Visits elements `first` to `first + count` of a shape, in row-major order, as runs along the last axis:
/// `visit(offset, stride, length, elements before this run)`.
template <class Visit>
void for_each_run(const shape& extents, const axis_values& strides, std::int64_t first, std::int64_t count,
                  Visit visit) {
    if (count == 0) return;
    const int last = extents.rank() - 1;
    if (last < 0) return visit(0, 0, 1, 0);

    axis_values index{};
    std::int64_t offset = 0;
    for (int axis = last; axis >= 0; --axis) {
        index[axis] = first % extents[axis];
        first /= extents[axis];
        offset += index[axis] * strides[axis];
    }
    for (std::int64_t done = 0; done < count;) {
        const std::int64_t length = std::min(extents[last] - index[last], count - done);
        visit(offset, strides[last], length, done);
        done += length;
        index[last] += length;
        offset += length * strides[last];
        for (int axis = last; axis > 0 && index[axis] == extents[axis]; --axis) {
            offset += strides[axis - 1] - extents[axis] * strides[axis];
            index[axis] = 0;
            ++index[axis - 1];
        }
    }
}

template <std::int64_t Bytes>
void copy_run_of(const std::byte* from, std::int64_t from_stride, std::byte* to, std::int64_t to_stride,
                 std::int64_t length) {
    for (std::int64_t i = 0; i < length; ++i) {
        std::memcpy(to + i * to_stride * Bytes, from + i * from_stride * Bytes, Bytes);
    }
}

inline void copy_run(std::int64_t element_bytes, const std::byte* from, std::int64_t from_stride,
                     std::byte* to, std::int64_t to_stride, std::int64_t length) {
    if (from_stride == 1 && to_stride == 1) {
        std::memmove(to, from, static_cast<std::size_t>(length * element_bytes));
        return;
    }
    if (from_stride == 0 && to_stride == 1 && length > 64) {
        // Each copy doubles what is filled.
        copy_run(element_bytes, from, 0, to, 1, 32);
        for (std::int64_t done = 32; done < length; done *= 2)
            copy_run(element_bytes, to, 1, to + done * element_bytes, 1, std::min(done, length - done));
        return;
    }
    switch (element_bytes) {
    case 1: return copy_run_of<1>(from, from_stride, to, to_stride, length);
    case 2: return copy_run_of<2>(from, from_stride, to, to_stride, length);
    case 4: return copy_run_of<4>(from, from_stride, to, to_stride, length);
    case 8: return copy_run_of<8>(from, from_stride, to, to_stride, length);
    default: return copy_run_of<16>(from, from_stride, to, to_stride, length);
    }
}

/// Host memory seen through a shape and strides. Both copies count elements in row-major order.
struct strided_memory {
    const shape& extents;
    const axis_values& strides;
    std::int64_t element_bytes;

    void gather(const std::byte* origin, std::int64_t first, std::int64_t count, std::byte* packed) const {
        for_each_run(extents, strides, first, count,
                     [&](std::int64_t offset, std::int64_t stride, std::int64_t length, std::int64_t done) {
                         copy_run(element_bytes, origin + offset * element_bytes, stride,
                                  packed + done * element_bytes, 1, length);
                     });
    }

    void scatter(const std::byte* packed, std::int64_t first, std::int64_t count, std::byte* origin) const {
        for_each_run(extents, strides, first, count,
                     [&](std::int64_t offset, std::int64_t stride, std::int64_t length, std::int64_t done) {
                         copy_run(element_bytes, packed + done * element_bytes, 1,
                                  origin + offset * element_bytes, stride, length);
                     });
    }
};

} // namespace kiln::detail
