#pragma once

#include <kiln/array/transfer.ipp>
#include <kiln/core/file.hpp>
#include <kiln/io/npy.hpp>
#include <kiln/io/npy_header.hpp>

namespace kiln::detail {

inline void require_npy_magic(input_file& input) {
    const std::string start = input.read_up_to(npy_magic.size());
    if (start == npy_magic) return;
    if (start.empty()) input.fail("the file is empty");
    if (npy_magic.starts_with(start)) input.fail("the file ends too early");
    if (start.starts_with("PK"))
        input.fail("it is a zip archive, such as an .npz; unzip it and load one of the .npy files inside");
    if (start.starts_with('\x80')) input.fail("it is a Python pickle; write the array with numpy.save");
    if (start.starts_with("\x1f\x8b")) input.fail("it is compressed with gzip; unpack it first");
    input.fail(
        "it is not an .npy file; if it is text, such as CSV, convert it with numpy.loadtxt and numpy.save");
}

inline npy_header read_npy_header(input_file& input) {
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
    npy_header header;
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

/// Makes a file's elements valid values of this machine.
inline void normalise(const npy_header& header, std::span<std::byte> elements) {
    if (header.type == dtype::boolean) {
        for (std::byte& each : elements) each = static_cast<std::byte>(each != std::byte{});
    } else if (header.is_byte_swapped) {
        const std::size_t word = bytes_of(real_part_of(header.type));
        for (std::size_t at = 0; at < elements.size(); at += word)
            std::reverse(&elements[at], &elements[at] + word);
    }
}

/// Throws for an integer that the wanted type would wrap.
inline void require_fit(const std::string& path, std::span<const std::byte> elements, dtype stored,
                        dtype wanted) {
    if (!is_integer(stored) || !is_integer(wanted) || promote(stored, wanted) == wanted) return;
    const bool stays_signed = kind_of(wanted) == kind::signed_integer;
    const std::uint64_t highest = ~std::uint64_t{0} >> (64 - 8 * bytes_of(wanted) + stays_signed);
    const auto check = [&]<class Stored>(Stored value) {
        for (std::size_t at = 0; at < elements.size(); at += sizeof value) {
            std::memcpy(&value, &elements[at], sizeof value);
            if (std::cmp_less_equal(value, highest) &&
                std::cmp_greater_equal(value, stays_signed ? ~static_cast<std::int64_t>(highest) : 0))
                continue;
            throw value_error(fmt::format("load_npy: '{0}' holds the {1} value {2}, which does not fit {3}; "
                                          "load it as {1}, and use astype if it should wrap",
                                          path, name_of(stored), value, name_of(wanted)));
        }
    };
    std::apply(
        [&](auto... sample) { ((dtype_of<decltype(sample)> == stored ? check(sample) : void()), ...); },
        std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, std::int16_t, std::int32_t,
                   std::int64_t>{});
}

KILN_API node_ptr load_npy(const std::string& path, dtype type, const npy_converters& converters) {
    input_file input{"load_npy", path};
    const npy_header header = read_npy_header(input);
    const operation* convert = converters[static_cast<std::size_t>(header.type)];
    if (!convert) {
        throw value_error(
            fmt::format("load_npy: '{0}' holds {1}, which does not convert to {2} without loss; load it "
                        "as {1} and use astype",
                        path, name_of(header.type), name_of(type)));
    }
    const bool is_transposed = header.is_column_major && header.extents.rank() > 1;
    node_ptr array = make_array("load_npy", type, is_transposed ? reversed(header.extents) : header.extents,
                                context::current());
    std::vector<std::byte> stored;
    in_buffered_pieces(
        *array, [&](std::int64_t, std::int64_t count, const region& piece, const region& buffer) {
            stored.resize(static_cast<std::size_t>(count) * bytes_of(header.type));
            input.read(stored.data(), stored.size());
            normalise(header, stored);
            require_fit(path, stored, header.type, type);
            const void* elements = stored.data();
            convert->host(*convert, &elements, buffer.address, static_cast<std::size_t>(count));
            copy_memory(buffer, piece, 1, host_side::any_and_finished);
        });
    return is_transposed ? evaluate(make_transpose(array, nullptr)) : array;
}

KILN_API void save_npy(const std::string& path, const node_ptr& source) {
    const file named{"save_npy", path};
    // Renaming replaces whatever has the name, so a link is followed first, and only a plain file is
    // replaced.
    const std::string target = named.behind_links();
    struct stat existing {};
    const bool exists = ::stat(target.c_str(), &existing) == 0;
    if (exists && !S_ISREG(existing.st_mode)) named.fail("it exists and is not a regular file");
    if (exists && ::access(target.c_str(), W_OK) != 0) named.fail("it is read-only");

    replacing_file output{"save_npy", target, 0666};
    if (exists) output.set_permissions(existing.st_mode & 0777U);
    output.write(write_npy_header(source->type, source->extents));
    in_buffered_pieces(*as_contiguous(source),
                       [&](std::int64_t, std::int64_t, const region& piece, const region& buffer) {
                           copy_memory(piece, buffer, 1, host_side::any_and_finished);
                           output.write({reinterpret_cast<const char*>(buffer.address), buffer.bytes});
                       });
    output.flush_to_disk();
    output.publish();
}

} // namespace kiln::detail
