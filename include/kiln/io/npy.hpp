#pragma once

#include <kiln/array/gpu_array.hpp>

#include <string>

namespace kiln {
namespace detail {

/// A string or a std::filesystem::path, whose header alone would add a tenth to every file's compile time.
struct file_path {
    template <class Text>
    requires std::constructible_from<std::string, Text> file_path(Text text) : native(std::move(text)) {}

    /// A directory_entry.
    template <class Entry>
    requires requires(const Entry& entry) { entry.path().native(); }
    file_path(const Entry& entry) : native(entry.path().native()) {}

    std::string native;
};

/// For each element type a file may have, the operation that converts it. Null where same_kind forbids that.
using npy_converters = std::array<const operation*, dtype_count>;

template <class To, class From>
constexpr const operation* npy_converter() {
    if constexpr (converts_implicitly({dtype_of<From>, false}, dtype_of<To>))
        return &operation_for<ops::convert<To>, From>;
    else
        return nullptr;
}

template <class To, class... From>
constexpr npy_converters npy_converters_to(const std::tuple<From...>*) {
    return {npy_converter<To, From>()...};
}

template <class To>
inline constexpr npy_converters converters_to = npy_converters_to<To>(static_cast<element_types*>(nullptr));

node_ptr load_npy(const std::string& path, dtype type, const npy_converters& converters);
void save_npy(const std::string& path, const node_ptr& source);

} // namespace detail

/// Reads a NumPy .npy file onto the current device, converting its elements by the same_kind rule.
/// @throws io_error if it cannot be read or understood.
/// @throws value_error if its type does not convert, or an integer does not fit T. @nowait
template <element T>
gpu_array<T> load_npy(const detail::file_path& path) {
    return gpu_array<T>{detail::load_npy(path.native, detail::dtype_of<T>, detail::converters_to<T>)};
}

/// Writes exactly that path. If it fails, a file that was there stays whole.
/// @throws io_error if it cannot be written. @waits for the elements.
template <array_like A>
void save_npy(const detail::file_path& path, const A& source) {
    static_assert(!std::same_as<typename A::value_type, bfloat16>,
                  "kiln: .npy has no bfloat16; save astype<float>(a), which loses nothing");
    detail::save_npy(path.native, node_of(source));
}

} // namespace kiln
