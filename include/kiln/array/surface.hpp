#pragma once

#include <kiln/array/gpu_array.hpp>

struct CUarray_st;

namespace kiln {

/// What a channel of a texture or a surface can be.
template <class T>
concept texel_element = detail::one_of<T, half, float> ||(detail::integer_number<T> && sizeof(T) <= 4);

/// How many channels a texture or a surface can have.
template <int Channels>
concept channel_count = Channels == 1 || Channels == 2 || Channels == 4;

namespace detail {

struct texel_format {
    dtype type;
    int channels;
    /// The first axis counts separate images.
    bool is_layered = false;
};

/// A CUDA array with its surface object.
struct image {
    /// Stands for both in stream order, and destroys them after their last use.
    storage_ptr anchor;
    CUarray_st* array = nullptr;
    std::uint64_t handle = 0;
    texel_format format{};
    /// Several channels are the last axis.
    shape extents;
};

image make_image(std::string_view operation, texel_format format, const shape& extents, const context& owner);
image make_image(std::string_view operation, texel_format format, const node_ptr& elements);
void write_image(const image& target, const node_ptr& elements);
node_ptr read_image(const image& source);

} // namespace detail

/// A shared handle to an image of one to three dimensions in the GPU's own layout, which a kernel takes as a
/// cudaSurfaceObject_t. Its shape is that of the array with the same elements: (depth, height, width), and
/// then the channels if there are several.
template <texel_element T, int Channels = 1>
requires channel_count<Channels>
class surface {
public:
    /// @private
    static constexpr detail::texel_format format{detail::dtype_of<T>, Channels};

    /// @{ With elements that are not initialised, or with a copy of an array's.
    /// @throws shape_error for a shape that is no image's, or is beyond the GPU's limits.
    /// @throws unsupported on the host. @nowait
    explicit surface(const kiln::shape& extents)
        : image_(detail::make_image("surface", format, extents, context::current())) {}
    // Without it, g++ 12 finds `surface<float>({8})` ambiguous.
    explicit surface(std::initializer_list<detail::any_integer> extents) : surface(kiln::shape{extents}) {}
    template <array_like A>
    explicit surface(const A& elements)
        : image_(detail::make_image("surface", format, detail::node_to_assign<T>(elements))) {}
    /// @}
    /// @private
    explicit surface(detail::image made) noexcept : image_(std::move(made)) {}

    /// @{ A stack of images of one or two dimensions, for surf1DLayeredread and the like. The first axis
    /// counts the layers.
    /// @throws error as the constructors. @nowait
    static surface layered(const kiln::shape& extents) {
        return surface{detail::make_image("surface::layered", layers, extents, context::current())};
    }
    template <array_like A>
    static surface layered(const A& elements) {
        return surface{detail::make_image("surface::layered", layers, detail::node_to_assign<T>(elements))};
    }
    /// @}

    // Moving copies, so that no handle is ever empty.
    surface(const surface&) = default;
    surface& operator=(const surface&) = default;

    /// That of the array with the same elements. @plain
    kiln::shape shape() const noexcept { return image_.extents; }

    /// Writes the elements, broadcasting the source. @throws shape_error if it does not broadcast. @nowait
    template <operand X>
    void assign(const X& source) {
        detail::write_image(image_, detail::node_to_assign<T>(source));
    }

    /// A copy of the elements. @plain
    gpu_array<T> to_array() const { return gpu_array<T>{detail::read_image(image_)}; }

    /// The CUsurfObject. @plain
    std::uint64_t native() const noexcept { return image_.handle; }

    friend const detail::image& image_of(const surface& whole) noexcept { return whole.image_; }

    /// Like a view, a const handle can still be written through.
    friend detail::kernel_argument as_kernel_argument(const surface& whole) {
        return {
            .word = whole.image_.handle, .memory = whole.image_.anchor.get(), .intent = detail::use::write};
    }

private:
    static constexpr detail::texel_format layers{format.type, Channels, true};

    detail::image image_;
};

} // namespace kiln
