#pragma once

#include <kiln/algorithm/join.hpp>
#include <kiln/core/config.hpp>
#include <kiln/exec/feed.hpp>
#include <kiln/plan/stages.hpp>

namespace kiln::detail {

inline const node& first_piece(std::string_view operation, const std::vector<node_ptr>& pieces) {
    if (pieces.empty())
        throw value_error(fmt::format("{}: there are no pieces; give at least one", operation));
    return *pieces.front();
}

/// Formulas may share inputs, but one statement holds the temporaries of all its pieces at once. Arrays are
/// copied one by one, so that a growing list needs no new kernels.
inline bool suit_one_statement(const std::vector<node_ptr>& pieces, std::int64_t joined_size) {
    if (pieces.size() > program::max_outputs ||
        std::none_of(pieces.begin(), pieces.end(), [](const node_ptr& each) { return each->arity > 0; }))
        return false;
    stages beneath;
    for (const node_ptr& each : pieces) {
        if (!each->is_plain) beneath.add_root(*each);
    }
    beneath.analyse();
    constexpr std::int64_t negligible_size = 1 << 16;
    return beneath.fit_in(joined_size + negligible_size);
}

/// `next_place` gives each piece its subscript along the axis.
template <class NextPlace>
node_ptr joined(std::string_view operation, const std::vector<node_ptr>& pieces, const shape& extents,
                int along, NextPlace next_place) {
    context_state& where = context_for(operation, pieces);
    node_ptr result = make_array(operation, pieces.front()->type, extents, context{where});
    const bool is_one_statement = suit_one_statement(pieces, result->size);
    std::vector<subscript> place(static_cast<std::size_t>(along) + 1, all);
    std::vector<node_ptr> targets;
    std::vector<assignment> statement;
    for (const node_ptr& each : pieces) {
        place.back() = next_place(*each);
        node_ptr target = make_subscript(result, place);
        if (is_one_statement)
            statement.push_back({targets.emplace_back(std::move(target)).get(), each.get()});
        else
            assign(*target, *each);
    }
    if (is_one_statement) assign_new(statement, where);
    return result;
}

KILN_API node_ptr concatenate(const std::vector<node_ptr>& pieces, std::int64_t axis) {
    const node& first = first_piece("concatenate", pieces);
    const int along = checked_axis("concatenate", axis, first.extents.rank());
    shape extents = first.extents;
    extents[along] = 0;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
        shape others = pieces[i]->extents;
        const std::int64_t own = along < others.rank() ? std::exchange(others[along], extents[along]) : 0;
        if (others != extents) {
            throw shape_error(fmt::format(
                "concatenate: piece {} has shape {} and piece 0 has {}; they may differ only along axis {}",
                i, to_string(pieces[i]->extents), to_string(first.extents), along));
        }
        extents[along] += own;
        checked_size("concatenate", extents);
    }

    std::int64_t end = 0;
    return joined("concatenate", pieces, extents, along, [&](const node& piece) {
        const std::int64_t start = std::exchange(end, end + piece.extents[along]);
        return slice{start, end};
    });
}

KILN_API node_ptr stack(const std::vector<node_ptr>& pieces, std::int64_t axis) {
    const shape extents = first_piece("stack", pieces).extents;
    const int along = checked_axis("stack", axis, extents.rank() + 1);
    for (std::size_t i = 0; i < pieces.size(); ++i) {
        if (pieces[i]->extents != extents) {
            throw shape_error(
                fmt::format("stack: piece {} has shape {} and piece 0 has {}; all must have one shape", i,
                            to_string(pieces[i]->extents), to_string(extents)));
        }
    }
    shape stacked = expanded(extents, along).extents;
    stacked[along] = std::ssize(pieces);
    std::int64_t next = 0;
    return joined("stack", pieces, stacked, along, [&](const node&) { return next++; });
}

} // namespace kiln::detail
