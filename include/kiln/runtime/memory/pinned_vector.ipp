#pragma once

#include <kiln/core/config.hpp>
#include <kiln/core/error.hpp>
#include <kiln/core/format.hpp>
#include <kiln/runtime/memory/pinned_vector.hpp>

namespace kiln {

KILN_API void detail::throw_bad_position(std::size_t position, std::size_t size) {
    throw index_error(fmt::format("pinned_vector::at: {} is out of range for size {}",
                                  static_cast<std::ptrdiff_t>(position), size));
}

} // namespace kiln
