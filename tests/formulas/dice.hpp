#pragma once

#include "model.hpp"

#include <random>

namespace formulas {

/// Draws that are the same with every standard library, which its distributions and std::shuffle are not.
class dice {
public:
    explicit dice(std::uint64_t seed) : engine_(seed) {}

    template <std::integral I>
    I below(I bound) {
        return static_cast<I>(engine_() % static_cast<std::uint64_t>(bound));
    }
    bool one_in(int count) { return below(count) == 0; }
    auto pick(const auto& choices) { return choices[below(choices.size())]; }

    indices permutation(std::size_t count) {
        indices order;
        for (std::size_t i = 0; i < count; ++i)
            order.insert(order.begin() + below(std::ssize(order) + 1), static_cast<index>(i));
        return order;
    }

    /// Around the lengths of vectors, warps, tiles and blocks.
    index extent(index most) {
        constexpr std::array<index, 14> choices{1, 2, 3, 4, 4, 5, 8, 16, 17, 33, 64, 100, 256, 1030};
        const index chosen = pick(choices);
        return chosen <= most ? chosen : std::clamp<index>(most, 1, 2);
    }

    indices extents(index most_elements) {
        indices chosen;
        for (int rank = one_in(12) ? 0 : 1 + below(4); rank > 0; --rank)
            chosen.push_back(extent(most_elements / size_of(chosen)));
        if (!chosen.empty() && one_in(40)) chosen[below(chosen.size())] = 0;
        return chosen;
    }

    indices broadcastable_to(indices extents) {
        if (one_in(2)) return extents;
        extents.erase(extents.begin(), extents.begin() + below(std::ssize(extents) + 1));
        for (index& each : extents) each = one_in(3) ? 1 : each;
        return extents;
    }

private:
    std::mt19937_64 engine_;
};

} // namespace formulas
