#pragma once

#include <kiln/core/file.hpp>
#include <kiln/io/elements.hpp>

#include <map>
#include <set>

// What the files that hold several named arrays share.

namespace kiln {

/// An array, a view or an expression, with the name to save it under. It refers to the elements, and copies
/// none.
/// @header{npz}
struct named_array {
    /// Usually in braces: `{"x", x}`. @plain
    template <array_like A>
    named_array(std::string given_name, const A& source)
        : name(std::move(given_name)), value(node_of(source)) {}

    /// The member's name in the file.
    std::string name;
    /// @private
    detail::node_ptr value;
};

namespace detail {

/// A file's text, cut short and without control characters, for a message.
inline std::string printable(std::string_view text) {
    constexpr std::size_t longest = 200;
    std::string shown{text.substr(0, longest)};
    std::replace_if(
        shown.begin(), shown.end(), [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
    return text.size() > longest ? shown + "..." : shown;
}

inline void require_distinct_names(std::string_view operation, std::span<const named_array> arrays) {
    std::set<std::string_view> seen;
    for (const named_array& each : arrays) {
        if (!seen.insert(each.name).second)
            throw value_error(fmt::format("{}: two arrays are named '{}'", operation, printable(each.name)));
    }
}

/// An open file of one format. Its members are numbered as that format likes.
class member_reader {
public:
    member_reader(std::string_view operation, const std::string& path) : input(operation, path) {}
    member_reader(const member_reader&) = delete;
    member_reader& operator=(const member_reader&) = delete;
    virtual ~member_reader() = default;

    virtual stored_array describe(std::string_view name) const = 0;
    virtual node_ptr load(std::string_view name, dtype type, const npy_converters& converters) const = 0;

    std::string label_of(std::string_view name) const {
        return fmt::format("{}: member '{}'", input.label(), printable(name));
    }

    [[noreturn]] void fail(std::string_view name, std::string_view cause) const {
        throw io_error(fmt::format("{}: {}", label_of(name), cause));
    }

    std::size_t number_of(std::string_view name) const {
        if (const auto found = numbers.find(name); found != numbers.end()) return found->second;
        const std::size_t shown = std::min<std::size_t>(names.size(), 500);
        std::string list = names.empty() ? "none" : "";
        for (std::size_t i = 0; i < shown; ++i)
            list += fmt::format("{}'{}'", i > 0 ? ", " : "", printable(names[i]));
        if (shown < names.size()) list += fmt::format(" and {} more", names.size() - shown);
        input.fail(fmt::format("it has no member '{}'; it has {}", printable(name), list));
    }

    input_file input;
    std::vector<std::string> names;
    std::map<std::string, std::size_t, std::less<>> numbers;
    std::map<std::string, std::string> metadata;
};

} // namespace detail

/// An open .npz or safetensors file. Copies share it, and several threads may read it at once. @header{npz}
class array_file {
public:
    /// @private
    explicit array_file(std::shared_ptr<const detail::member_reader> reader) : reader_(std::move(reader)) {}
    // Moving copies, so that no file is ever left empty.
    array_file(const array_file&) = default;
    array_file& operator=(const array_file&) = default;

    /// In the order in which the format's Python package lists them. @plain
    std::vector<std::string> names() const { return reader_->names; }
    /// Whether it has a member of that name. @plain
    bool contains(std::string_view name) const { return reader_->numbers.contains(name); }

    /// @{ A member's shape, or NumPy's name for its element type, such as "float32". Neither reads the
    /// elements.
    /// @throws io_error if the member is missing, damaged, or of a kind that kiln lacks. @nowait
    kiln::shape shape(std::string_view name) const { return reader_->describe(name).extents; }
    std::string_view type(std::string_view name) const { return name_of(reader_->describe(name).type); }
    /// @}

    /// The text pairs in a safetensors header. An .npz has none. @plain
    std::map<std::string, std::string> metadata() const { return reader_->metadata; }

    /// Reads a member onto the current device, converting as load_npy does.
    /// @throws io_error as `shape`. @throws value_error as load_npy. @nowait
    template <element T>
    gpu_array<T> get(std::string_view name) const {
        return gpu_array<T>{reader_->load(name, detail::dtype_of<T>, detail::converters_to<T>)};
    }

private:
    std::shared_ptr<const detail::member_reader> reader_;
};

} // namespace kiln
