#pragma once

#include <kiln/array/gpu_array.hpp>
#include <kiln/core/format.hpp>

#include <ostream>

namespace kiln {
namespace detail {

/// With an empty `specification`, NumPy's own number format; else that of fmt, such as ".2f".
std::string format_array(const node_ptr& source, std::string_view specification);

struct array_formatter {
    constexpr auto parse(fmt::format_parse_context& context) {
        const char* end = context.begin();
        while (end != context.end() && *end != '}') ++end;
        specification_ = {context.begin(), end};
        return end;
    }

    auto format(const array_like auto& source, fmt::format_context& context) const {
        return fmt::format_to(context.out(), "{}", format_array(node_of(source), specification_));
    }

private:
    std::string_view specification_;
};

} // namespace detail

/// As NumPy prints it. Above 1,000 elements only the ends of each axis are shown, and only those are
/// downloaded.
/// @nothrow @waits for the elements.
std::string to_string(const array_like auto& source) { return detail::format_array(node_of(source), {}); }

/// Prints what to_string gives, as fmt's `{}` does. @nothrow @waits for the elements.
std::ostream& operator<<(std::ostream& stream, const array_like auto& source) {
    return stream << kiln::to_string(source);
}

/// Prints what to_string gives, as fmt's `{}` does. @plain
inline std::ostream& operator<<(std::ostream& stream, const shape& extents) {
    return stream << to_string(extents);
}

} // namespace kiln

/// @cond
template <class T>
struct fmt::formatter<kiln::gpu_array<T>> : kiln::detail::array_formatter {};

template <class T>
struct fmt::formatter<kiln::gpu_view<T>> : kiln::detail::array_formatter {};

template <class T>
struct fmt::formatter<kiln::expr<T>> : kiln::detail::array_formatter {};

template <class T>
struct fmt::formatter<kiln::gpu_selection<T>> : kiln::detail::array_formatter {};

template <int ExponentBits>
struct fmt::formatter<kiln::detail::narrow_float<ExponentBits>> : fmt::formatter<float> {};

template <>
struct fmt::formatter<kiln::shape> : fmt::formatter<fmt::string_view> {
    auto format(const kiln::shape& extents, auto& context) const {
        return fmt::formatter<fmt::string_view>::format(kiln::to_string(extents), context);
    }
};
/// @endcond
