#pragma once

#include <cstddef>
#include <cstring>
#include <span>

// Moves between a packed list of values and chosen places in another.

namespace kiln::detail {

using place_list = std::span<const std::size_t>;

/// Calls `work` with the width as a constant, so that its copies are single moves.
void with_width(std::size_t element_bytes, auto work) {
    switch (element_bytes) {
    case 1: return work(std::integral_constant<std::size_t, 1>{});
    case 2: return work(std::integral_constant<std::size_t, 2>{});
    case 4: return work(std::integral_constant<std::size_t, 4>{});
    case 8: return work(std::integral_constant<std::size_t, 8>{});
    default: return work(std::integral_constant<std::size_t, 16>{});
    }
}

inline void pick(std::size_t element_bytes, const std::byte* from, place_list places, std::byte* packed) {
    with_width(element_bytes, [=](auto width) {
        for (std::size_t i = 0; i < places.size(); ++i)
            std::memcpy(packed + i * width, from + places[i] * width, width);
    });
}

inline void put_back(std::size_t element_bytes, const std::byte* packed, place_list places, std::byte* to) {
    with_width(element_bytes, [=](auto width) {
        for (std::size_t i = 0; i < places.size(); ++i)
            std::memcpy(to + places[i] * width, packed + i * width, width);
    });
}

} // namespace kiln::detail
