#pragma once

#include <kiln/core/layout.hpp>
#include <kiln/io/elements.hpp>

#include <bit>
#include <charconv>

namespace kiln::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// As in a header's descr, without the byte order: "f4".
inline std::string npy_code(dtype type) {
    return fmt::format("{}{}", "buifc"[static_cast<std::size_t>(kind_of(type))], bytes_of(type));
}

/// All that precedes the data, in format 1.0.
inline std::string write_npy_header(dtype type, const shape& extents) {
    const char order = bytes_of(type) == 1 ? '|' : std::endian::native == std::endian::little ? '<' : '>';
    std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}", order,
                                   npy_code(type), to_string(extents));
    constexpr std::size_t preamble = 10;
    text.append(63 - (preamble + text.size()) % 64, ' ');
    text += '\n';
    return std::string(npy_magic) + '\1' + '\0' + static_cast<char>(text.size() % 256) +
           static_cast<char>(text.size() / 256) + text;
}

/// Reads the Python dict in a header. Its io_errors give the cause, and leave naming the file to the caller.
class npy_header_parser {
public:
    explicit npy_header_parser(std::string_view text) : rest_(text) {}

    [[gnu::cold]] stored_array parse() {
        expect("{");
        std::array<bool, 3> seen{};
        while (!accept("}")) {
            const std::string_view key = quoted();
            expect(":");
            if (key == "descr") {
                seen[0] = true;
                read_type();
            } else if (key == "fortran_order") {
                seen[1] = true;
                header_.is_column_major = accept("True");
                if (!header_.is_column_major) expect("False");
            } else if (key == "shape") {
                seen[2] = true;
                read_shape();
            } else {
                fail(fmt::format("it has the unknown key '{}'", printable(key)));
            }
            if (!accept(",") && !rest_.starts_with('}')) expect(",");
        }
        skip_space();
        if (!rest_.empty()) fail("text follows the closing brace");
        if (seen != std::array{true, true, true}) fail("it needs the keys descr, fortran_order and shape");
        return header_;
    }

private:
    [[noreturn]] static void fail(std::string_view cause) {
        throw io_error(fmt::format("the header is damaged: {}", cause));
    }

    /// A file's bytes must not put control characters into a message.
    static std::string printable(std::string_view text) {
        std::string shown{text.substr(0, 24)};
        std::replace_if(
            shown.begin(), shown.end(), [](char letter) { return letter < ' ' || letter > '~'; }, '?');
        return shown;
    }

    void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

    bool accept(std::string_view token) {
        skip_space();
        if (!rest_.starts_with(token)) return false;
        rest_.remove_prefix(token.size());
        return true;
    }

    void expect(std::string_view token) {
        if (!accept(token)) fail(fmt::format("expected {} at '{}'", token, printable(rest_)));
    }

    std::string_view quoted() {
        const char quote = accept("\"") ? '"' : '\'';
        if (quote == '\'') expect("'");
        const std::size_t end = rest_.find(quote);
        if (end == std::string_view::npos) fail("a string does not end");
        const std::string_view text = rest_.substr(0, end);
        rest_.remove_prefix(end + 1);
        return text;
    }

    [[gnu::cold]] void read_type() {
        if (accept("[") || accept("("))
            throw io_error("it holds records (a structured type); save each field as its own array");
        const std::string_view descr = quoted();
        std::string_view code = descr;
        header_.is_byte_swapped = code.starts_with(std::endian::native == std::endian::little ? '>' : '<');
        if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
        if (code.starts_with('O'))
            throw io_error("it holds pickled Python objects; save an array of numbers instead");
        for (std::size_t i = 0; i < dtype_count; ++i) {
            header_.type = static_cast<dtype>(i);
            if (code == npy_code(header_.type)) return;
        }
        throw io_error(
            fmt::format("its element type '{}' is not one that kiln has; convert it with NumPy's astype",
                        printable(descr)));
    }

    [[gnu::cold]] void read_shape() {
        expect("(");
        header_.extents = {};
        while (!accept(")")) {
            std::int64_t extent = 0;
            const auto [end, failure] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
            if (failure != std::errc{} || extent < 0)
                fail(fmt::format("expected an extent from 0 to 2^58 at '{}'", printable(rest_)));
            if (header_.extents.rank() == max_rank)
                throw io_error(fmt::format("it has more than {} axes; reshape it in NumPy", max_rank));
            header_.extents.push_back(extent);
            rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
            accept("L"); // Python 2 wrote 3L.
            if (!accept(",") && (header_.extents.rank() == 1 || !rest_.starts_with(')'))) expect(",");
        }
    }

    std::string_view rest_;
    stored_array header_;
};

void require_npy_magic(auto& input) {
    const std::string start = input.read_up_to(npy_magic.size());
    if (start == npy_magic) return;
    if (start.empty()) input.fail("the file is empty");
    if (npy_magic.starts_with(start)) input.fail("the file ends too early");
    if (start.starts_with("PK"))
        input.fail("it is a zip archive, such as an .npz; open it with load_npz, of <kiln/npz.hpp>");
    if (start.starts_with('\x80')) input.fail("it is a Python pickle; write the array with numpy.save");
    if (start.starts_with("\x1f\x8b")) input.fail("it is compressed with gzip; unpack it first");
    input.fail(
        "it is not an .npy file; if it is text, such as CSV, convert it with numpy.loadtxt and numpy.save");
}

/// The input is an input_file, or like one. All the elements are known to follow.
stored_array read_npy_header(auto& input) {
    require_npy_magic(input);
    std::array<unsigned char, 2> version{};
    input.read(version.data(), version.size());
    if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
        input.fail(fmt::format("its format version is {}.{}, and kiln reads 1.0, 2.0 and 3.0", version[0],
                               version[1]));
    }
    std::array<unsigned char, 4> digits{};
    input.read(digits.data(), version[0] == 1 ? 2 : 4);
    std::size_t length = 0;
    for (std::size_t i = 0; i < digits.size(); ++i) length |= std::size_t{digits[i]} << (8 * i);
    if (length > input.remaining()) input.fail("the file ends too early, inside its header");
    if (length > (std::size_t{1} << 20U))
        input.fail(fmt::format("its header has {} bytes, and the limit is 1 MiB", length));

    const std::string text = input.read_up_to(length);
    stored_array header;
    std::size_t bytes = 0;
    try {
        header = npy_header_parser{text}.parse();
        bytes = static_cast<std::size_t>(checked_size("the header", header.extents)) * bytes_of(header.type);
    } catch (const error& damaged) {
        input.fail(damaged.what());
    }
    if (bytes > input.remaining()) {
        input.fail(fmt::format("the file ends too early: shape {} of {} needs {} bytes, and {} are there",
                               to_string(header.extents), name_of(header.type), bytes, input.remaining()));
    }
    return header;
}

} // namespace kiln::detail
