#pragma once

#include <kiln/core/config.hpp>

#include <stdexcept>
#include <string>

/// Arrays, expressions, algorithms and the runtime.
namespace kiln {

/// The base of everything kiln throws.
class error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Shapes that do not fit together, or a shape that cannot exist.
class shape_error : public error {
public:
    using error::error;
};

/// An index or an axis out of range.
class index_error : public error {
public:
    using error::error;
};

/// An argument whose value the operation cannot take.
class value_error : public error {
public:
    using error::error;
};

/// An allocation that failed even after the pool gave back its cache. The program can go on.
class out_of_memory : public error {
public:
    using error::error;
};

/// NVRTC is missing or rejected a kernel. The message holds the compiler's log.
class compile_error : public error {
public:
    using error::error;
};

/// A file that cannot be read, understood or written.
class io_error : public error {
public:
    using error::error;
};

/// Something that this device, driver or format cannot do.
class unsupported : public error {
public:
    using error::error;
};

/// A failure of the CUDA driver.
class cuda_error : public error {
public:
    /// @private
    cuda_error(const std::string& message, int code) : error(message), code_(code) {}

    /// The driver's CUresult. @plain
    int code() const noexcept { return code_; }

private:
    int code_;
};

} // namespace kiln
