#pragma once

#include "dice.hpp"
#include "listing.hpp"

#include <optional>

namespace formulas {

/// A random view of a wanted shape: sliced, stepped, reversed, indexed and permuted.
class window {
public:
    /// A shape on which such a window fits, mostly with room to spare.
    static indices room_for(dice& random, indices wanted) {
        if (random.one_in(2) || wanted.empty()) return wanted;
        index& widened = wanted[random.below(wanted.size())];
        widened = widened * (random.one_in(4) ? 2 : 1) + random.below(5);
        if (random.one_in(3)) std::swap(wanted.front(), wanted.back());
        if (wanted.size() < 5 && random.one_in(6))
            wanted.insert(wanted.begin() + random.below(std::ssize(wanted) + 1), 2);
        return wanted;
    }

    /// Nothing if the source is too small.
    static std::optional<window> fit(dice& random, const indices& source, const indices& wanted) {
        window made{source.size(), wanted};
        if (!made.choose_axes(source, random.one_in(3) ? random.permutation(source.size()) : indices{}))
            return std::nullopt;
        for (std::size_t axis = 0; axis < source.size(); ++axis) {
            if (!made.place_along(random, axis, source[axis])) return std::nullopt;
        }
        return made;
    }

    model on(const model& source) const {
        indices inside(axes_.size());
        return model::of(wanted_, [&](const indices& at) {
            for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
                const auto [becomes, start, step] = axes_[axis];
                inside[axis] = start + (becomes < 0 ? 0 : step * at[static_cast<std::size_t>(becomes)]);
            }
            return source[inside];
        });
    }

    term on(const term& source, listing& code) const {
        auto real = make_subscript(source.real, subscripts_);
        std::string text = fmt::format("{}({})", source.name, fmt::join(spelled_, ", "));
        indices order(wanted_.size());
        index next = 0;
        for (const use_of_axis& each : axes_) {
            if (each.becomes >= 0) order[static_cast<std::size_t>(each.becomes)] = next++;
        }
        if (!std::is_sorted(order.begin(), order.end())) {
            const kiln::axes permuted = order;
            real = make_transpose(real, &permuted);
            text = fmt::format("transpose({}, {})", text, braced(order));
        }
        return code.add(std::move(real), on(source.plain), text);
    }

private:
    struct use_of_axis {
        /// An axis of the window, or -1 if one position is picked.
        index becomes = -1;
        index start = 0;
        index step = 1;
    };

    window(std::size_t source_rank, indices wanted) : wanted_(std::move(wanted)), axes_(source_rank) {}

    /// The longest axes choose first, so that a fit is found if there is one.
    bool choose_axes(const indices& source, const indices& preferred) {
        indices by_length(wanted_.size());
        std::iota(by_length.begin(), by_length.end(), 0);
        std::stable_sort(by_length.begin(), by_length.end(),
                         [&](index a, index b) { return extent(a) > extent(b); });
        return std::all_of(by_length.begin(), by_length.end(), [&](index own) {
            for (std::size_t i = 0; i < source.size(); ++i) {
                const auto axis = preferred.empty() ? (static_cast<std::size_t>(own) + i) % source.size()
                                                    : static_cast<std::size_t>(preferred[i]);
                if (axes_[axis].becomes >= 0 || source[axis] < extent(own)) continue;
                axes_[axis].becomes = own;
                return true;
            }
            return false;
        });
    }

    bool place_along(dice& random, std::size_t axis, index room) {
        auto& [becomes, start, step] = axes_[axis];
        if (becomes < 0) {
            if (room == 0) return false;
            subscripts_.emplace_back(start = random.below(room));
            spelled_.push_back(std::to_string(start));
            return true;
        }
        const index count = extent(becomes);
        if (count > 0) {
            step = (2 * count <= room && random.one_in(2) ? 2 : 1) * (random.one_in(8) ? -1 : 1);
            const index reach = std::abs(step) * (count - 1);
            start = (random.one_in(3) ? 0 : random.below(room - reach)) + (step < 0 ? reach : 0);
        }
        const index stop = start + count * step;
        subscripts_.emplace_back(stop < 0 ? kiln::slice{start, {}, step} : kiln::slice{start, stop, step});
        spelled_.push_back(
            count == room && step == 1
                ? "all"
                : fmt::format("slice{{{}, {}, {}}}", start, stop < 0 ? "{}" : std::to_string(stop), step));
        return true;
    }

    index extent(index axis) const { return wanted_[static_cast<std::size_t>(axis)]; }

    indices wanted_;
    std::vector<use_of_axis> axes_;
    std::vector<kiln::detail::subscript> subscripts_;
    std::vector<std::string> spelled_;
};

} // namespace formulas
