#pragma once

#include <kiln/array/transfer.ipp>
#include <kiln/io/number_format.hpp>
#include <kiln/io/print.hpp>

#include <cstring>

namespace kiln::detail {

/// The elements that get printed, on the host.
class printed_elements {
public:
    static constexpr std::int64_t edge = 3;

    explicit printed_elements(const node_ptr& source) : type(source->type), extents(source->extents) {
        for (int axis = 0; axis < extents.rank(); ++axis) {
            if (source->size <= 1000 || extents[axis] <= 2 * edge) continue;
            shortened.insert(axis);
            extents[axis] = 2 * edge;
        }
        node_ptr shown = source;
        if (extents != source->extents) {
            shown = make_array("print", type, extents, context_of(*source));
            // Each corner is its own statement, which would repeat any reduction.
            copy_corners(source->is_plain ? source : evaluate(source), shown, 0);
        }
        bytes_.resize(bytes_in(*shown));
        download(shown, bytes_.data());
    }

    /// Calls `visitor` with a vector of the elements, widened to bool, int64, uint64, double or
    /// complex<double>.
    template <std::size_t Index = 0, class Visit>
    std::vector<std::string> visit(Visit visitor) const {
        using T = type_of<static_cast<dtype>(Index)>;
        if constexpr (Index + 1 < dtype_count) {
            if (type != dtype_of<T>) return visit<Index + 1>(visitor);
        }
        using wide = type_of<dtype_with(kind_of(dtype_of<T>), 16)>;
        std::vector<wide> values;
        for (std::size_t at = 0; at < bytes_.size(); at += sizeof(T)) {
            T value{};
            std::memcpy(static_cast<void*>(&value), &bytes_[at], sizeof value);
            values.push_back(convert_value<wide>(value));
        }
        return visitor(values);
    }

    const dtype type;
    shape extents;
    axis_set shortened;

private:
    void copy_corners(const node_ptr& from, const node_ptr& to, int axis) const {
        if (axis == extents.rank()) return assign(*to, *from);
        if (!shortened.contains(axis)) return copy_corners(from, to, axis + 1);
        for (const slice end : {slice{0, edge}, slice{-edge, {}}}) {
            std::vector<subscript> subscripts(static_cast<std::size_t>(axis), all);
            subscripts.emplace_back(end);
            copy_corners(make_subscript(from, subscripts), make_subscript(to, subscripts), axis + 1);
        }
    }

    std::vector<std::byte> bytes_;
};

/// Turns elements into words, as NumPy does.
struct numpy_words {
    dtype part;
    bool is_lone;

    template <class T>
    std::vector<std::string> operator()(const std::vector<T>& values) const {
        std::vector<std::string> words;
        words.reserve(values.size());
        for (const T value : values) {
            if constexpr (std::same_as<T, bool>)
                words.emplace_back(!value ? "False" : is_lone ? "True" : " True");
            else
                words.push_back(fmt::to_string(value));
        }
        return words;
    }

    std::vector<std::string> operator()(const std::vector<double>& values) const {
        if (is_lone) return {scalar_text(values[0], part, true)};
        std::vector<std::string> words(values.size());
        std::transform(values.begin(), values.end(), words.begin(), floating_format{values, part, false});
        return words;
    }

    std::vector<std::string> operator()(const std::vector<std::complex<double>>& values) const {
        if (is_lone) return {lone_complex(values[0])};
        std::vector<double> reals;
        std::vector<double> imaginaries;
        for (const std::complex<double> value : values) {
            reals.push_back(value.real());
            imaginaries.push_back(value.imag());
        }
        std::vector<std::string> words = (*this)(reals);
        const floating_format imaginary_text{imaginaries, part, true};
        for (std::size_t i = 0; i < words.size(); ++i) {
            words[i] += imaginary_text(imaginaries[i]);
            words[i].insert(words[i].find_last_not_of(' ') + 1, "j");
        }
        return words;
    }

    std::string lone_complex(std::complex<double> value) const {
        std::string imaginary = scalar_text(value.imag(), part, false) + "j";
        if (value.real() == 0 && !std::signbit(value.real())) return imaginary;
        return fmt::format("({}{}{})", scalar_text(value.real(), part, false),
                           imaginary.starts_with('-') ? "" : "+", imaginary);
    }
};

template <class T>
std::vector<std::string> words_in_format(const std::vector<T>& values, std::string_view specification) {
    const std::string pattern = fmt::format("{{:{}}}", specification);
    const auto word = [&](auto number) { return fmt::format(fmt::runtime(pattern), number); };
    std::vector<std::string> words;
    try {
        for (const T value : values) {
            if constexpr (complex_number<T>)
                words.push_back(word(value.real()) + (std::signbit(value.imag()) ? "-" : "+") +
                                word(std::abs(value.imag())) + "j");
            else
                words.push_back(word(value));
        }
    } catch (const fmt::format_error& unsuitable) {
        throw value_error(
            fmt::format("print: the format {} does not suit these elements: {}", pattern, unsuitable.what()));
    }
    return words;
}

/// Nests words in brackets, and wraps lines at NumPy's 75 columns.
class bracket_writer {
public:
    bracket_writer(const printed_elements& shown, std::vector<std::string> words)
        : shown_(shown), words_(std::move(words)) {
        std::size_t width = 0;
        for (const std::string& word : words_) width = std::max(width, word.size());
        for (std::string& word : words_) word.insert(0, width - word.size(), ' ');
    }

    std::string write() {
        if (shown_.extents.empty()) return words_[0];
        write_axis(0);
        return text_;
    }

private:
    void write_axis(int axis) {
        const bool is_last = axis + 1 == shown_.extents.rank();
        text_ += '[';
        for (std::int64_t i = 0; i < shown_.extents[axis]; ++i) {
            if (i == printed_elements::edge && shown_.shortened.contains(axis)) {
                separate(axis, 3);
                text_ += "...";
            }
            if (i > 0) separate(axis, words_[next_].size());
            if (is_last)
                text_ += words_[next_++];
            else
                write_axis(axis + 1);
        }
        text_ += ']';
    }

    void separate(int axis, std::size_t word_width) {
        const std::size_t rank = shown_.extents.size();
        const auto depth = static_cast<std::size_t>(axis) + 1;
        const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
        if (depth == rank && column + 1 + word_width <= 75 - rank) {
            text_ += ' ';
            return;
        }
        text_.erase(text_.find_last_not_of(' ') + 1);
        text_.append(std::max<std::size_t>(rank - depth, 1), '\n');
        text_.append(depth, ' ');
    }

    const printed_elements& shown_;
    std::vector<std::string> words_;
    std::size_t next_ = 0;
    std::string text_;
};

KILN_API std::string format_array(const node_ptr& source, std::string_view specification) {
    if (source->size == 0) return "[]";
    const printed_elements shown{source};
    const auto in_given_format = [&](const auto& values) { return words_in_format(values, specification); };
    return bracket_writer{shown, specification.empty() ? shown.visit(numpy_words{real_part_of(shown.type),
                                                                                 shown.extents.empty()})
                                                       : shown.visit(in_given_format)}
        .write();
}

} // namespace kiln::detail
