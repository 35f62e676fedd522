#pragma once

#include <kiln/plan/program.hpp>

namespace kiln::detail {

/// The members of a struct that a kernel gets. Each is listed once, with its name and its value: to an
/// argument_writer when the source is written, and to an argument_packer at each launch. Every member starts
/// on an 8-byte boundary.
class argument_list {
public:
    struct number {
        std::string_view name;
        std::int64_t value;
    };

    /// Each is a long long.
    virtual void numbers(std::initializer_list<number> members) = 0;
    /// An array of long long.
    virtual void table(std::string_view name, std::span<const std::int64_t> entries) = 0;
    /// An `axis` for each extent, which divides by it quickly. There must be `rank` of them.
    virtual void axes(std::string_view name, const shape& extents) = 0;

    /// A declaration is a pointer's type and name. The launch is ordered by the use of that memory.
    virtual void pointer(std::string_view declaration, const region& memory, use intent) = 0;
    /// Memory for this launch alone. With 0 bytes the pointer is null.
    virtual void scratch(std::string_view declaration, std::size_t bytes) = 0;
    /// The same, but it holds zeros, and the kernel must leave it so. A kernel may have one.
    virtual void zeroed_scratch(std::string_view declaration, std::size_t bytes) = 0;

protected:
    ~argument_list() = default;
};

} // namespace kiln::detail
