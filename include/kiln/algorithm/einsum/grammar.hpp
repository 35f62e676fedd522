#pragma once

#include <kiln/algorithm/einsum/labels.hpp>

#include <vector>

namespace kiln::detail::einstein {

/// Reads NumPy's subscripts, and checks them against the operands' shapes. Letters are labelled in the order
/// of ASCII, and the axes of an ellipsis from `first_unnamed` on, so that their last ones meet.
class subscripts {
public:
    std::vector<term> terms;
    label_list result;
    label_extents extents;

    subscripts(std::string_view text, std::span<const node_ptr> operands) : text_(text) {
        std::vector<group> inputs{next_group()};
        while (try_skipping(",")) inputs.push_back(next_group());
        const bool is_explicit = try_skipping("->");
        const group output = next_group();
        if (place_ < text_.size()) refuse_character();
        if (inputs.size() != operands.size()) {
            throw value_error(fmt::format("einsum: \"{}\" has labels for {} operand{}, but there {} {}",
                                          text_, inputs.size(), inputs.size() == 1 ? "" : "s",
                                          operands.size() == 1 ? "is" : "are", operands.size()));
        }
        for (std::size_t i = 0; i < inputs.size(); ++i) add_operand(inputs[i], operands[i]);
        is_explicit ? take_result(output) : infer_result();
    }

private:
    static constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    static constexpr auto first_unnamed = static_cast<std::int64_t>(letters.size());

    /// The places in the text of one operand's letters, and of its ellipsis among them.
    struct group {
        std::size_t start;
        std::vector<std::size_t> places{};
        bool has_ellipsis = false;
    };

    /// The message ends with the text, and a mark beneath that place.
    template <class Error>
    [[noreturn]] void refuse(std::size_t place, const std::string& cause) const {
        throw Error(fmt::format("einsum: {}\n  {}\n  {:>{}}", cause, text_, '^', place + 1));
    }

    [[noreturn]] void refuse_character() const {
        const char found = text_[place_];
        const std::string shown = found > ' ' && found <= '~'
                                      ? fmt::format("'{}'", found)
                                      : fmt::format("byte {:#04x}", static_cast<unsigned char>(found));
        refuse<value_error>(
            place_,
            fmt::format("{} at position {} is out of place; write letters or \"...\" for each operand, "
                        "commas between them, and at most one \"->\"",
                        shown, place_));
    }

    bool try_skipping(std::string_view token) {
        const bool is_next = text_.substr(place_).starts_with(token);
        place_ += is_next ? token.size() : 0;
        return is_next;
    }

    group next_group() {
        group found{place_};
        for (std::size_t start = place_; start < text_.size(); start = place_) {
            if (try_skipping(" ")) continue;
            if (try_skipping("...")) {
                if (std::exchange(found.has_ellipsis, true))
                    refuse<value_error>(
                        start, fmt::format("the \"...\" at position {} is a second one; keep one", start));
            } else if (letters.find(text_[place_++]) == std::string_view::npos) {
                place_ = start;
                break;
            }
            found.places.push_back(start);
        }
        return found;
    }

    static std::int64_t letters_in(const group& given) {
        return std::ssize(given.places) - (given.has_ellipsis ? 1 : 0);
    }

    /// Calls `visit(label, place)` for each axis, of which the ellipsis has so many.
    void for_each_label(const group& given, std::int64_t unnamed, auto visit) const {
        for (const std::size_t place : given.places) {
            if (text_[place] != '.') visit(static_cast<std::int64_t>(letters.find(text_[place])), place);
            for (std::int64_t left = unnamed; text_[place] == '.' && left > 0; --left)
                visit(first_unnamed + max_rank - left, place);
        }
    }

    static std::string name_of(std::int64_t label) {
        return label < first_unnamed ? fmt::format("label '{}'", letters[static_cast<std::size_t>(label)])
                                     : "an axis of \"...\"";
    }

    void add_operand(const group& given, const node_ptr& operand) {
        const shape& own = operand->extents;
        const std::int64_t unnamed = own.rank() - letters_in(given);
        if (unnamed < 0 || (unnamed > 0 && !given.has_ellipsis)) {
            refuse<shape_error>(
                given.start,
                fmt::format("operand {} has shape {}, but {} label{}; give one for each axis, or \"...\"",
                            terms.size(), to_string(own), letters_in(given),
                            letters_in(given) == 1 ? "" : "s"));
        }
        unnamed_ = std::max(unnamed_, unnamed);
        label_list labels;
        for_each_label(given, unnamed, [&](std::int64_t label, std::size_t place) {
            const std::int64_t extent = own[labels.rank()];
            const int earlier = position_in(labels, label);
            // An extent of 1 broadcasts against other operands, but not along a diagonal.
            const std::int64_t known = earlier < labels.rank() ? own[earlier] : extents[label];
            if (extent != known && (earlier < labels.rank() || (extent != 1 && known != 1))) {
                refuse<shape_error>(
                    place, fmt::format("{} has extent {} in operand {}, of shape {}, but {} before that",
                                       name_of(label), extent, terms.size(), to_string(own), known));
            }
            if (extent != 1) extents[label] = extent;
            repeated_ |= seen_ & set_of(label);
            seen_ |= set_of(label);
            labels.push_back(label);
        });
        terms.push_back({operand, labels});
    }

    void require_rank(std::int64_t rank) const {
        if (rank > max_rank)
            throw shape_error(fmt::format("einsum: the result of \"{}\" would have {} axes; the limit is {}",
                                          text_, rank, max_rank));
    }

    void take_result(const group& given) {
        if (unnamed_ > 0 && !given.has_ellipsis)
            refuse<value_error>(
                given.start,
                R"(the operands' "..." stands for axes that the result leaves out; add "..." to it)");
        label_set taken = 0;
        for_each_label(given, unnamed_, [&](std::int64_t label, std::size_t place) {
            if ((seen_ & set_of(label)) == 0)
                refuse<value_error>(place,
                                    fmt::format("the result has {}, which no operand has", name_of(label)));
            if ((taken & set_of(label)) != 0)
                refuse<value_error>(place, fmt::format("the result has {} twice", name_of(label)));
            taken |= set_of(label);
        });
        require_rank(std::popcount(taken));
        for_each_label(given, unnamed_, [&](std::int64_t label, std::size_t) { result.push_back(label); });
    }

    /// The ellipsis, and then the letters that appear once.
    void infer_result() {
        label_set single = seen_ & ~repeated_ & (set_of(first_unnamed) - 1);
        require_rank(unnamed_ + std::popcount(single));
        for (std::int64_t left = unnamed_; left > 0; --left)
            result.push_back(first_unnamed + max_rank - left);
        for (; single != 0; single &= single - 1) result.push_back(std::countr_zero(single));
    }

    std::string_view text_;
    std::size_t place_ = 0;
    label_set seen_ = 0, repeated_ = 0;
    /// The most axes that any operand's ellipsis has.
    std::int64_t unnamed_ = 0;
};

} // namespace kiln::detail::einstein
