#pragma once

#include <kiln/array/surface.hpp>

#include <optional>

namespace kiln {

/// How a read between texels is answered.
enum class texture_filter : std::uint8_t { nearest, linear };

// g++ takes scoped enumerators to shadow kiln::clamp and kiln::wrap.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
/// What lies beyond the edge: the edge itself, zeros, the image again, or its reflection.
enum class texture_address : std::uint8_t { clamp, border, wrap, mirror };
#pragma GCC diagnostic pop

/// How a texture is sampled.
struct texture_options {
    /// `linear` needs floating or normalized values.
    texture_filter filter = texture_filter::nearest;
    /// `wrap` and `mirror` need normalized coordinates.
    texture_address address = texture_address::clamp;
    /// @{ Where they differ from `address`.
    std::optional<texture_address> address_y{};
    std::optional<texture_address> address_z{};
    /// @}
    /// Coordinates run from 0 to 1.
    bool normalized_coordinates = false;
    /// 8- and 16-bit integers are read as floats of at most 1, which can be filtered.
    bool normalized_values = false;
};

namespace detail {

struct sampler {
    /// Has the history of what it samples, and destroys the texture object after its last use.
    storage_ptr anchor;
    std::uint64_t handle = 0;
};

sampler make_sampler(const image& texels, const texture_options& options);
sampler make_sampler(const node& memory, texel_format format, const texture_options& options);

} // namespace detail

/// A shared handle to a texture object, which a kernel takes as a cudaTextureObject_t. Shapes are as for a
/// surface, so x runs along the last axis before the channels.
template <texel_element T, int Channels = 1>
requires channel_count<Channels>
class texture {
public:
    /// Of a copy of the elements, for tex1D, tex2D or tex3D.
    /// @throws value_error for options that do not suit T or each other, and else as a surface. @nowait
    template <array_like A>
    explicit texture(const A& elements, const texture_options& options = {})
        : sampler_(detail::make_sampler(
              detail::make_image("texture", format, detail::node_to_assign<T>(elements)), options)) {}

    /// Of a copy whose first axis counts layers, for tex1DLayered or tex2DLayered. Nothing is filtered across
    /// layers.
    /// @throws error as the constructor. @nowait
    template <array_like A>
    static texture layered(const A& elements, const texture_options& options = {}) {
        constexpr detail::texel_format layers{format.type, Channels, true};
        return texture{detail::make_sampler(
            detail::make_image("texture::layered", layers, detail::node_to_assign<T>(elements)), options)};
    }

    /// Sees what earlier kernels have written to the surface, and has its layers.
    /// @throws value_error for options that do not suit T or each other. @nowait
    explicit texture(const surface<T, Channels>& texels, const texture_options& options = {})
        : sampler_(detail::make_sampler(image_of(texels), options)) {}

    /// Of an array's own memory, with no copy: one dimension for tex1Dfetch, or two for tex2D.
    /// @throws value_error for a layout that the hardware cannot sample, and else as the constructor. @nowait
    static texture over(const gpu_view<const T>& memory, const texture_options& options = {}) {
        return texture{detail::make_sampler(*node_of(memory), format, options)};
    }

    // Moving copies, so that no handle is ever empty.
    texture(const texture&) = default;
    texture& operator=(const texture&) = default;

    /// The CUtexObject. @plain
    std::uint64_t native() const noexcept { return sampler_.handle; }

    friend detail::kernel_argument as_kernel_argument(const texture& whole) {
        return {.word = whole.sampler_.handle, .memory = whole.sampler_.anchor.get()};
    }

private:
    static constexpr detail::texel_format format = surface<T, Channels>::format;

    explicit texture(detail::sampler made) noexcept : sampler_(std::move(made)) {}

    detail::sampler sampler_;
};

} // namespace kiln
