#pragma once

#include <kiln/algorithm/join.hpp>
#include <kiln/algorithm/piece_table.hpp>
#include <kiln/core/config.hpp>
#include <kiln/exec/feed.hpp>
#include <kiln/plan/stages.hpp>

namespace kiln::detail {

inline const node& first_piece(std::string_view operation, const std::vector<node_ptr>& pieces) {
    if (pieces.empty())
        throw value_error(fmt::format("{}: there are no pieces; give at least one", operation));
    return *pieces.front();
}

/// Whether pieces that are written one by one would each fill only part of the memory's sectors, in a result
/// too large for the cache to gather the parts.
inline bool shares_sectors(const shape& extents, int along, std::size_t pieces, dtype type) {
    const auto bytes = [&](int first) {
        return checked_size("join", std::span{extents.begin() + first, extents.end()}) *
               static_cast<std::int64_t>(bytes_of(type));
    };
    return bytes(along) < 32 * static_cast<std::int64_t>(pieces) && bytes(0) > bytes(along) &&
           bytes(0) > piece_table::most_bytes;
}

/// Formulas may share inputs, but one statement holds the temporaries of all its pieces at once. Arrays
/// mostly stay out of it, so that a growing list needs no new kernels.
inline bool suit_one_statement(const std::vector<node_ptr>& pieces, const node& result, int along) {
    const auto is_formula = [](const node_ptr& each) { return each->arity > 0; };
    if (pieces.size() > program::max_outputs ||
        (std::none_of(pieces.begin(), pieces.end(), is_formula) &&
         !shares_sectors(result.extents, along, pieces.size(), result.type)))
        return false;
    // Growing its tables anew would add a sixth to the host's work.
    stages& beneath = per_thread<stages>::get();
    beneath.clear();
    for (const node_ptr& each : pieces) {
        if (!each->is_plain) beneath.add_root(*each);
    }
    beneath.analyse();
    constexpr std::int64_t negligible_size = 1 << 16;
    return beneath.fit_in(result.size + negligible_size);
}

/// With `is_stacked` the pieces lack that axis of the result.
inline node_ptr joined(std::string_view operation, const std::vector<node_ptr>& pieces, const shape& extents,
                       int along, bool is_stacked) {
    context_state& where = context_for(operation, pieces);
    node_ptr result = make_array(operation, pieces.front()->type, extents, context{where});
    if (result->size == 0) return result;
    const bool is_one_statement = suit_one_statement(pieces, *result, along);
    const bool uses_table =
        !is_one_statement && !where.is_host() && pieces.size() >= piece_table::least_pieces;
    piece_table table{*result, along};
    std::vector<subscript> place(static_cast<std::size_t>(along) + 1, all);
    std::vector<node_ptr> targets;
    std::vector<assignment> statement;
    std::int64_t end = 0;
    for (const node_ptr& each : pieces) {
        const std::int64_t start = std::exchange(end, end + (is_stacked ? 1 : each->extents[along]));
        if (each->size == 0 || (uses_table && table.try_add(*each, start))) continue;
        place.back() = is_stacked ? subscript{start} : subscript{slice{start, end}};
        node_ptr target = make_subscript(result, place);
        if (is_one_statement)
            statement.push_back({targets.emplace_back(std::move(target)).get(), each.get()});
        else
            assign(*target, *each);
    }
    if (is_one_statement) assign_new(statement, where);
    table.copy_all();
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
    return joined("concatenate", pieces, extents, along, false);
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
    checked_size("stack", stacked);
    // A thread of one statement would write too far from its neighbours, and a transposition is tiled.
    if (pieces.size() > program::usual_outputs &&
        shares_sectors(stacked, along, pieces.size(), pieces[0]->type))
        return evaluate(make_moveaxis(stack(pieces, 0), 0, along));
    return joined("stack", pieces, stacked, along, true);
}

} // namespace kiln::detail
