#pragma once

#include "support/check.hpp"

#include <kiln/exec/cuda/launch.hpp>

#include <numeric>
#include <random>

namespace testing {

/// While it lives, this thread's algorithms work in tiles of about a thousand elements with 64-bit indices,
/// so that small inputs reach the paths of huge ones.
class small_tiles {
public:
    explicit small_tiles(bool is_wanted = true) {
        if (!is_wanted) return;
        kiln::detail::set_limits(kiln::detail::schedule_limits{
            .multiprocessors = 1, .max_narrow_index = 0, .most_held = 1, .unsampled_bytes = 4096});
    }
    small_tiles(const small_tiles&) = delete;
    small_tiles& operator=(const small_tiles&) = delete;
    ~small_tiles() { kiln::detail::set_limits(std::nullopt); }
};

/// Seeded numbers from `lowest` to `highest`.
template <class T>
std::vector<T> scrambled(std::int64_t count, int lowest, int highest) {
    std::mt19937 engine{static_cast<unsigned>(count)};
    const auto span = static_cast<unsigned>(highest - lowest + 1);
    std::vector<T> values(static_cast<std::size_t>(count));
    for (T& each : values) each = static_cast<T>(lowest + static_cast<std::int64_t>(engine() % span));
    return values;
}

/// The first position at which two vectors differ in their bits, or -1. Unlike `==` it prints briefly.
template <class T>
std::int64_t first_difference(const std::vector<T>& actual, const std::vector<T>& expected) {
    using bits = std::array<std::byte, sizeof(T)>;
    const auto found =
        std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end(),
                      [](T a, T b) { return std::bit_cast<bits>(a) == std::bit_cast<bits>(b); });
    return found.first == actual.end() && found.second == expected.end() ? -1 : found.first - actual.begin();
}

/// Calls `visit(positions)` with the row-major positions of each line along an axis.
template <class Visit>
void for_each_line(const kiln::shape& extents, int axis, Visit visit) {
    std::size_t before = 1, after = 1;
    for (int other = 0; other < extents.rank(); ++other) {
        if (other != axis) (other < axis ? before : after) *= static_cast<std::size_t>(extents[other]);
    }
    std::vector<std::size_t> positions(static_cast<std::size_t>(extents[axis]));
    for (std::size_t line = 0; line < before * after; ++line) {
        for (std::size_t i = 0; i < positions.size(); ++i)
            positions[i] = (line / after * positions.size() + i) * after + line % after;
        visit(positions);
    }
}

inline std::int64_t size_of(const kiln::shape& extents) {
    return std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies{});
}

} // namespace testing

#define CHECK_SAME(array, ...) CHECK(testing::first_difference((array).to_vector(), __VA_ARGS__) == -1)
