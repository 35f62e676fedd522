#pragma once

// What a tile holds for each of its points, beside the cells that they share.

#include <kiln/exec/cuda/families/stencil/neighbourhood.hpp>

namespace kiln::detail::families::stencil {

/// Results wait until the whole tile is stored.
inline std::int64_t words_of_later_results(const program& code) {
    std::int64_t total = 0;
    for (const output& each : std::span{code.outputs}.subspan(1))
        total += each.fold ? 0 : words_of(bytes_of(each.target.type));
    return total;
}

/// One table's rows are used up in turn, but a point needs all tables at once.
inline std::int64_t words_of_later_tables(const neighbourhood& reads) {
    std::int64_t total = 0;
    for (const table& each : std::span{reads.tables}.subspan(1)) {
        if (!each.array.is_counter && each.moves_with_points()) total += words_of(bytes_of(each.array.type));
    }
    return total;
}

/// The most that earlier steps have computed for later ones, at any step.
inline std::int64_t words_between_steps(const program& code) {
    std::vector<std::int64_t> held(code.steps.size());
    std::int64_t now = 0, most = 0;
    for (std::size_t i = code.steps.size(); i-- > 0;) {
        now -= held[i];
        for (const value used : code.steps[i].used()) {
            if (used.from != value::list::steps || held[used.index] > 0) continue;
            const step& source = code.steps[used.index];
            if (source.function == &tap_operations[static_cast<std::size_t>(source.type())]) continue;
            now += held[used.index] = words_of(bytes_of(source.type()));
        }
        most = std::max(most, now);
    }
    return most;
}

/// A power of two. A tile that spills takes several times as long as a smaller one.
inline int most_points_in_tile(const neighbourhood& reads) {
    const std::int64_t tables = words_of_later_tables(reads), results = words_of_later_results(reads.code),
                       steps = words_between_steps(reads.code);
    int points = 32;
    while (points > 1 && (points * tables > 40 || points * results > 16 || points * steps > 112)) points /= 2;
    return points;
}

} // namespace kiln::detail::families::stencil
