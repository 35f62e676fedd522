#pragma once

#include <kiln/io/npy.hpp>

// An array's elements, on their way from a file to the device and back, in pieces.

namespace kiln::detail {

/// What a file says of an array.
struct stored_array {
    dtype type{};
    bool is_byte_swapped = false;
    bool is_column_major = false;
    shape extents;
};

struct element_source {
    /// Names the operation and the file, at the start of a message.
    std::string_view label;
    const stored_array& header;
    piece_order order;
    /// Takes an offset in bytes from the first element.
    piece_filler read;
    /// Released programs read .npy files where there is no NVRTC.
    bool may_compile = true;
};

/// A new array on the current device.
node_ptr load_elements(const element_source& source, dtype type, const npy_converters& converters);

/// Brings an array's elements to the host, in row-major order.
class element_pieces {
public:
    explicit element_pieces(const node_ptr& source)
        : array_(as_contiguous(source)), rest_(region_of(*array_)),
          buffer_(std::min(rest_.bytes, std::size_t{4} << 20U)) {}

    /// Empty at the end. It lasts until the next call.
    std::string_view next() {
        const std::size_t bytes = std::min(rest_.bytes, buffer_.size());
        if (bytes == 0) return {};
        copy_memory({rest_.owner, rest_.address, bytes}, host_region(buffer_.data(), bytes), 1,
                    host_side::any_and_finished);
        rest_.address += bytes;
        rest_.bytes -= bytes;
        return {buffer_.data(), bytes};
    }

    void write_to(auto& output) {
        for (std::string_view piece = next(); !piece.empty(); piece = next()) output.write(piece);
    }

private:
    node_ptr array_;
    region rest_;
    std::vector<char> buffer_;
};

} // namespace kiln::detail
