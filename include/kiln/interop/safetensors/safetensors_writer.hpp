#pragma once

#include <kiln/interop/safetensors/format.hpp>
#include <kiln/io/array_file.hpp>
#include <kiln/plan/node_data.hpp>

namespace kiln {
namespace detail::safetensors {

/// All that precedes the data. It is padded so that the data starts aligned.
inline std::string write_header(std::span<const named_array> arrays,
                                const std::map<std::string, std::string>& metadata) {
    auto header = nlohmann::json::object();
    if (!metadata.empty()) header[std::string{metadata_key}] = metadata;
    std::size_t end = 0;
    for (const auto& [name, value] : arrays) {
        const std::string_view code = type_codes[static_cast<std::size_t>(value->type)];
        if (name == metadata_key)
            throw value_error("save_safetensors: the format keeps the name __metadata__ for itself");
        if (code.empty()) {
            throw value_error(
                fmt::format("save_safetensors: '{}' holds complex128, which the format lacks; save its "
                            "real and imag, or use save_npz",
                            printable(name)));
        }
        const std::size_t begin = end;
        end += static_cast<std::size_t>(value->size) * bytes_of(value->type);
        header[name] = {{"dtype", std::string{code}},
                        {"shape", std::vector<std::int64_t>(value->extents.begin(), value->extents.end())},
                        {"data_offsets", {begin, end}}};
    }
    std::string text;
    try {
        text = header.dump();
    } catch (const nlohmann::json::type_error& cause) {
        throw value_error(
            fmt::format("save_safetensors: names and metadata must be UTF-8: {}", cause.what()));
    }
    text.resize((text.size() + 7) / 8 * 8, ' ');
    if (text.size() > longest_header) {
        throw value_error(fmt::format("save_safetensors: the header would have {} bytes, and the limit is {}",
                                      text.size(), longest_header));
    }
    const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{text.size()});
    return text.insert(0, length.data(), length.size());
}

} // namespace detail::safetensors

/// Writes exactly that path. If it fails, a file that was there stays whole.
/// @throws value_error for `complex<double>`, a name that is repeated or reserved, or text that is not UTF-8.
/// @throws io_error if it cannot be written. @waits for the elements. @header{safetensors}
inline void save_safetensors(const detail::file_path& path, std::vector<named_array> arrays,
                             const std::map<std::string, std::string>& metadata = {}) {
    detail::require_distinct_names("save_safetensors", arrays);
    // With the widest elements first, each member is aligned for readers that map the file.
    std::ranges::stable_sort(arrays, std::greater{},
                             [](const named_array& each) { return bytes_of(each.value->type); });
    const std::string header = detail::safetensors::write_header(arrays, metadata);
    detail::save_file("save_safetensors", path.native, [&](detail::replacing_file& output) {
        output.write(header);
        for (const named_array& each : arrays) detail::element_pieces{each.value}.write_to(output);
    });
}

} // namespace kiln
