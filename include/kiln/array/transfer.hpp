#pragma once

#include <kiln/plan/node.hpp>
#include <kiln/runtime/transfer/copy.hpp>

namespace kiln {

/// @{ The order of an array's elements in host memory: C's or Fortran's.
enum class element_order : std::uint8_t { row_major, column_major };

inline constexpr element_order row_major = element_order::row_major;
inline constexpr element_order column_major = element_order::column_major;
/// @}

namespace detail {

/// New arrays on the current device.
node_ptr upload(dtype type, const region& source, const shape& extents, element_order order);
node_ptr upload_strided(dtype type, const void* first, const shape& extents, const strides& steps);

/// A contiguous array whose memory holds the elements in that order.
node_ptr in_order(const node_ptr& source, element_order order);

void download(const node_ptr& source, void* target);
void download_item(const node_ptr& source, void* target);
void download_strided(const node_ptr& source, void* first, const strides& steps);

/// kiln::copy with an array on either side, or on both.
event copy_elements(const node_ptr& source, const region& target, host_side mode);
event copy_elements(const region& source, const node_ptr& target, host_side mode);
event copy_elements(const node_ptr& source, const node_ptr& target, host_side mode);

} // namespace detail
} // namespace kiln
