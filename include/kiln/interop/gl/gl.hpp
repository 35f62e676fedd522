#pragma once

#include <kiln/array/foreign.hpp>
#include <kiln/array/surface.hpp>

namespace kiln {
namespace detail {

struct gl_resource;

/// Holds a resource for CUDA while it lives.
class gl_mapping {
public:
    explicit gl_mapping(std::shared_ptr<gl_resource> resource);
    gl_mapping(gl_mapping&&) noexcept = default;
    ~gl_mapping();

    /// With no shape, all of the buffer.
    node_ptr view(dtype type, use intent, const shape* extents);
    image texels(texel_format format);

private:
    std::shared_ptr<gl_resource> resource_;
    /// Has the history of all that is done with the mapping.
    storage_ptr anchor_;
};

} // namespace detail

/// OpenGL's buffers and images as views and surfaces. The OpenGL context must be current on the thread that
/// makes, maps, unmaps or drops any of these.
/// @header{gl}
namespace gl {

/// The GPU that runs the current OpenGL context.
/// @throws cuda_error if there is none. @throws unsupported on the host. @nowait
device current_device();

/// kiln's turn with a buffer. OpenGL's earlier commands come before it, and must leave the buffer alone until
/// it ends. After that its view is refused.
template <view_element T>
class [[nodiscard]] mapped_buffer {
public:
    /// @private
    mapped_buffer(std::shared_ptr<detail::gl_resource> resource, const shape* extents)
        : mapping_(std::move(resource)),
          view_(mapping_.view(detail::dtype_of<T>, detail::use_of<T>, extents)) {}

    /// The buffer's elements. @plain
    gpu_view<T> view() const { return view_; }

private:
    detail::gl_mapping mapping_;
    gpu_view<T> view_;
};

/// kiln's turn with an image, as a mapped_buffer is with a buffer.
template <texel_element T, int Channels>
class [[nodiscard]] mapped_image {
public:
    /// @private
    explicit mapped_image(std::shared_ptr<detail::gl_resource> resource)
        : mapping_(std::move(resource)), surface_(mapping_.texels(kiln::surface<T, Channels>::format)) {}

    /// The image's texels. @plain
    kiln::surface<T, Channels> surface() const { return surface_; }

private:
    detail::gl_mapping mapping_;
    kiln::surface<T, Channels> surface_;
};

/// A shared handle to a buffer object, such as a VBO or a PBO, that is registered with the current device.
/// Register once, and again after glBufferData.
class buffer {
public:
    /// By its OpenGL name. @throws cuda_error if it has no storage. @throws unsupported on the host. @nowait
    explicit buffer(unsigned name);

    // Moving copies, so that no handle is ever empty.
    buffer(const buffer&) = default;
    buffer& operator=(const buffer&) = default;

    /// @{ Starts kiln's turn, with as many elements as fit or with that shape.
    /// @throws shape_error if the shape does not fit. @throws value_error if it is mapped already. @nowait
    template <view_element T>
    mapped_buffer<T> map() const {
        return {resource_, nullptr};
    }
    template <view_element T>
    mapped_buffer<T> map(const shape& extents) const {
        return {resource_, &extents};
    }
    /// @}

private:
    std::shared_ptr<detail::gl_resource> resource_;
};

/// As a buffer, for a texture or a renderbuffer of 1, 2 or 4 channels.
class image {
public:
    /// `target` is GL_TEXTURE_2D, GL_TEXTURE_3D, GL_TEXTURE_RECTANGLE or GL_RENDERBUFFER.
    /// @throws cuda_error if it has no storage. @throws unsupported on the host. @nowait
    image(unsigned name, unsigned target);

    image(const image&) = default;
    image& operator=(const image&) = default;

    /// Level 0. For GL_RGBA8, that is `map<std::uint8_t, 4>()`.
    /// @throws value_error for another format, or if it is mapped already. @nowait
    template <texel_element T, int Channels = 1>
    requires channel_count<Channels> mapped_image<T, Channels> map()
    const { return mapped_image<T, Channels>{resource_}; }

private:
    std::shared_ptr<detail::gl_resource> resource_;
};

} // namespace gl
} // namespace kiln
