#pragma once

#include <kiln/core/file.hpp>
#include <kiln/io/elements.ipp>
#include <kiln/io/npy_header.hpp>

namespace kiln::detail {

KILN_API node_ptr load_npy(const std::string& path, dtype type, const npy_converters& converters) {
    input_file input{"load_npy", path};
    const stored_array header = read_npy_header(input);
    const auto read = [&](std::size_t start, std::span<std::byte> piece) {
        input.read_at(input.position() + start, piece.data(), piece.size());
    };
    return load_elements({input.label(), header, piece_order::any, read, false}, type, converters);
}

KILN_API void save_npy(const std::string& path, const node_ptr& source) {
    save_file("save_npy", path, [&](replacing_file& output) {
        output.write(write_npy_header(source->type, source->extents));
        element_pieces{source}.write_to(output);
    });
}

} // namespace kiln::detail
