#pragma once

#include <kiln/array/transfer.ipp>
#include <kiln/io/elements.hpp>

#include <cstring>

namespace kiln::detail {

/// Makes a file's elements valid values of this machine.
inline void normalise(const stored_array& header, std::span<std::byte> elements) {
    if (header.type == dtype::boolean) {
        for (std::byte& each : elements) each = static_cast<std::byte>(each != std::byte{});
    } else if (header.is_byte_swapped) {
        const std::size_t word = bytes_of(real_part_of(header.type));
        for (std::size_t at = 0; at < elements.size(); at += word)
            std::reverse(&elements[at], &elements[at] + word);
    }
}

/// Throws for an integer that the wanted type would wrap.
inline void require_fit(std::string_view label, std::span<const std::byte> elements, dtype stored,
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
            throw value_error(fmt::format("{0} holds the {1} value {2}, which does not fit {3}; "
                                          "load it as {1}, and use astype if it should wrap",
                                          label, name_of(stored), value, name_of(wanted)));
        }
    };
    std::apply(
        [&](auto... sample) { ((dtype_of<decltype(sample)> == stored ? check(sample) : void()), ...); },
        std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, std::int16_t, std::int32_t,
                   std::int64_t>{});
}

/// Fewer bytes cross the bus, and no core has to convert them. The temporary is bounded.
inline void widen_on_gpu(const node_ptr& array, dtype stored, const operation& convert, piece_order order,
                         piece_filler read) {
    constexpr std::int64_t slab = 1 << 24;
    const node_ptr flat = make_reshape(array, {-1});
    for (std::int64_t first = 0; first < flat->size; first += slab) {
        const std::int64_t count = std::min(slab, flat->size - first);
        node_ptr narrow = make_array("load", stored, {count}, context_of(*array));
        upload_pieces(region_of(*narrow), order, [&](std::size_t start, std::span<std::byte> piece) {
            read(static_cast<std::size_t>(first) + start / bytes_of(stored), piece);
        });
        assign(*make_subscript(flat, std::array{subscript{slice{first, first + count}}}),
               *make_call(convert, {&narrow, 1}));
    }
}

KILN_API node_ptr load_elements(const element_source& source, dtype type, const npy_converters& converters) {
    const stored_array& header = source.header;
    const operation* convert = converters[static_cast<std::size_t>(header.type)];
    if (!convert) {
        throw value_error(fmt::format("{0} holds {1}, which does not convert to {2} without loss; load it "
                                      "as {1} and use astype",
                                      source.label, name_of(header.type), name_of(type)));
    }
    const bool is_transposed = header.is_column_major && header.extents.rank() > 1;
    const node_ptr array = make_array(
        source.label, type, is_transposed ? reversed(header.extents) : header.extents, context::current());
    const std::size_t stored_width = bytes_of(header.type), width = bytes_of(type);
    const auto read = [&](std::size_t first, std::span<std::byte> elements) {
        source.read(first * stored_width, elements);
        normalise(header, elements);
    };
    const auto fill = [&](std::size_t start, std::span<std::byte> piece) {
        if (type == header.type) return read(start / width, piece);
        constexpr std::size_t most_converted = 1 << 15;
        std::vector<std::byte> stored;
        for (std::size_t done = 0; done < piece.size(); done += most_converted * width) {
            const std::size_t count = std::min(most_converted, (piece.size() - done) / width);
            stored.resize(count * stored_width);
            read((start + done) / width, stored);
            require_fit(source.label, stored, header.type, type);
            const void* elements = stored.data();
            convert->host(*convert, &elements, &piece[done], count);
        }
    };
    if (source.may_compile && !array->context->is_host() && is_inexact(header.type) && stored_width < width &&
        array->size >= 1 << 17)
        widen_on_gpu(array, header.type, *convert, source.order, read);
    else
        upload_pieces(region_of(*array), source.order, fill);
    return is_transposed ? evaluate(make_transpose(array, nullptr)) : array;
}

} // namespace kiln::detail
