#pragma once

#include <kiln/jit/kernel.hpp>
#include <kiln/jit/module_header.hpp>
#include <kiln/runtime/memory/device_ptr.hpp>

#include <vector>

namespace kiln {
namespace detail {
class module_state;
struct link_input;
} // namespace detail

/// What a kernel_module may need besides its source and options.
struct module_extras {
    /// Headers that the source may include.
    std::vector<module_header> headers{};
    /// Instances of kernel templates to compile, such as "scale<float>".
    std::vector<std::string> templates{};
};

/// A shared handle to CUDA C++ of the user's own, loaded on the device that was current when it was made. It
/// goes through the same caches as kiln's own kernels.
class kernel_module {
public:
    class part;

    /// The options are NVRTC's. The toolkit's headers and the C library's are found without any. With
    /// "-rdc=true", kernels may launch kernels.
    /// @throws compile_error with NVRTC's log. @throws value_error for a NUL in any text.
    /// @throws unsupported on the host. @nowait
    explicit kernel_module(std::string_view source, const std::vector<std::string>& options = {},
                           const module_extras& extras = {});

    /// Includes are also looked for beside the file.
    /// @throws io_error if it cannot be read, and else as the constructor. @nowait
    static kernel_module from_file(const std::string& path, const std::vector<std::string>& options = {},
                                   const module_extras& extras = {});

    /// From the bytes of binary(), or of a cubin, a fatbin or PTX. It needs no NVRTC.
    /// @throws value_error for damaged bytes. @throws cuda_error for another GPU's code.
    /// @throws unsupported on the host. @nowait
    template <detail::host_range Bytes>
    requires(sizeof(detail::buffer_element_t<Bytes>) == 1) static kernel_module
        from_binary(const Bytes& bytes) {
        return load({reinterpret_cast<const char*>(std::data(bytes)), std::size(bytes)});
    }

    /// One module of parts that use each other's functions and variables, and whose kernels may launch
    /// kernels.
    /// @throws compile_error with the linker's log, for a name that is defined nowhere or twice.
    /// @throws value_error if there are no parts. @nowait
    static kernel_module link(const std::vector<part>& parts);

    // Moving copies, so that no handle is ever empty.
    kernel_module(const kernel_module&) = default;
    kernel_module& operator=(const kernel_module&) = default;

    /// By its name in the source: "scale", "filters::blur" or "scale<float>". An instance of a template that
    /// was not listed is compiled now, unless the module has variables.
    /// @throws value_error if the name is unknown or overloaded, or that instance cannot be compiled now.
    /// @nowait
    kiln::kernel kernel(std::string_view name) const;

    /// A `__device__` or `__constant__` variable, as elements of T. Its uses are ordered with the module's
    /// launches.
    /// @throws value_error if the name is unknown, or its size is no multiple of T's. @nowait
    template <plain_data T>
    device_ptr<T> global(std::string_view name) const {
        return device_ptr<T>{find_global(name, sizeof(T))};
    }

    /// The compiled code, for from_binary on a GPU of the same kind. @plain
    std::string binary() const;

    /// The context in which it is loaded. @plain
    kiln::context context() const noexcept;

private:
    explicit kernel_module(std::shared_ptr<detail::module_state> state) noexcept : state_(std::move(state)) {}

    static kernel_module load(std::string_view binary);
    detail::storage_ptr find_global(std::string_view name, std::size_t element_bytes) const;

    std::shared_ptr<detail::module_state> state_;
};

/// A shared handle to relocatable code, for any number of calls of kernel_module::link.
class kernel_module::part {
public:
    /// Compiles it now, for the current device. @throws error as kernel_module's constructor. @nowait
    explicit part(std::string_view source, const std::vector<std::string>& options = {},
                  const module_extras& extras = {});

    /// Source, or compiled code if the name ends in .cubin, .ptx, .fatbin, .o or .a.
    /// @throws io_error if it cannot be read, and else as the constructor or from_binary. @nowait
    static part from_file(const std::string& path, const std::vector<std::string>& options = {},
                          const module_extras& extras = {});

    /// From the bytes of binary(), or of such a file.
    /// @throws value_error for code that is damaged, or linked already. @nowait
    template <detail::host_range Bytes>
    requires(sizeof(detail::buffer_element_t<Bytes>) == 1) static part from_binary(const Bytes& bytes) {
        return load("a binary", {reinterpret_cast<const char*>(std::data(bytes)), std::size(bytes)});
    }

    // Moving copies, so that no handle is ever empty.
    part(const part&) = default;
    part& operator=(const part&) = default;

    /// The compiled code, for part::from_binary on a GPU of the same kind. @plain
    std::string binary() const;

private:
    friend kernel_module;

    explicit part(std::shared_ptr<const detail::link_input> code) noexcept : code_(std::move(code)) {}

    static part load(const std::string& name, std::string_view binary);

    std::shared_ptr<const detail::link_input> code_;
};

} // namespace kiln
