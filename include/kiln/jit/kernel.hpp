#pragma once

#include <kiln/jit/kernel_argument.hpp>

#include <memory>
#include <span>

struct CUfunc_st;

namespace kiln {
namespace detail {
struct kernel_state;
}

/// One to three extents: `256`, `{16, 16}`, or CUDA's dim3.
struct launch_extents {
    launch_extents() = default;
    /// @{ Extents that are not given are 1. @plain
    template <std::integral I>
    launch_extents(I along_x) : x(detail::any_integer{along_x}) {}
    launch_extents(detail::any_integer along_x, detail::any_integer along_y, detail::any_integer along_z = 1)
        : x(along_x), y(along_y), z(along_z) {}
    template <class Dim3>
    requires std::integral<decltype(Dim3::z)> launch_extents(const Dim3& other)
        : launch_extents(other.x, other.y, other.z) {}
    /// @}

    /// @{ The extent along that axis.
    std::int64_t x = 1;
    std::int64_t y = 1;
    std::int64_t z = 1;
    /// @}
};

/// What CUDA writes between `<<<` and `>>>`, without the stream.
struct launch_config {
    /// In blocks. An empty grid launches nothing.
    launch_extents grid{};
    /// In threads.
    launch_extents block{};
    /// Dynamic shared memory for each block. More than 48 KiB needs no other step.
    detail::any_integer shared_bytes = 0;
};

/// What a compiled kernel needs and allows.
struct kernel_attributes {
    /// The largest block that this kernel can have.
    int max_threads_per_block = 0;
    /// As the compiler allotted them.
    int registers_per_thread = 0;
    /// Static shared memory for each block.
    int shared_bytes = 0;
    /// The user's constant memory.
    int constant_bytes = 0;
    /// Spilled registers, and arrays on the stack.
    int local_bytes_per_thread = 0;
};

/// An array, a contiguous view, a device_ptr or a pinned_vector, which arrive as pointers; a texture or a
/// surface; or a number, a pointer or a plain struct.
template <class X>
concept launch_argument = detail::passes_itself<std::remove_reference_t<X>> ||
    detail::tracked_buffer<std::remove_reference_t<X>> || detail::plain_argument<std::remove_reference_t<X>>;

/// A shared handle to a `__global__` function, from `kernel_module::kernel`. It keeps its module loaded.
class kernel {
public:
    /// @private
    explicit kernel(std::shared_ptr<detail::kernel_state> state) noexcept : state_(std::move(state)) {}

    // Moving copies, so that no handle is ever empty.
    kernel(const kernel&) = default;
    kernel& operator=(const kernel&) = default;

    /// Queues the kernel in stream order. It counts as reading its const arguments, and as writing the
    /// others.
    /// @throws value_error for a grid, a block or shared memory beyond the limits, arguments of the wrong
    /// number, size or device, or a view that is not contiguous.
    /// @nowait
    template <launch_argument... X>
    void launch(const launch_config& config, X&&... arguments) const {
        std::array<detail::kernel_argument, sizeof...(X)> list{detail::make_kernel_argument(arguments)...};
        queue(config, list);
    }

    /// As it was asked for. @plain
    const std::string& name() const noexcept;
    /// Its registers, memory and largest block. @plain
    kernel_attributes attributes() const noexcept;

    /// The block size that keeps the most threads on a multiprocessor.
    /// @throws value_error for shared memory beyond the limit. @nowait
    int best_block_size(detail::any_integer shared_bytes = 0) const;
    /// How many such blocks can be resident at once.
    /// @throws value_error for a block or shared memory beyond the limits. @nowait
    int blocks_per_multiprocessor(detail::any_integer block_size, detail::any_integer shared_bytes = 0) const;

    /// The CUfunction. @plain
    CUfunc_st* native() const noexcept;

private:
    void queue(const launch_config& config, std::span<detail::kernel_argument> arguments) const;

    std::shared_ptr<detail::kernel_state> state_;
};

} // namespace kiln
