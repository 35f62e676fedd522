#pragma once

// These are inline even with kiln::compiled, which does not build interop.

#include <kiln/array/texel_format.hpp>
#include <kiln/interop/gl/gl.hpp>

namespace kiln {
namespace detail {

inline constexpr std::string_view no_gl_on_host = "shares no memory with OpenGL; upload to_vector() there";
inline constexpr std::string_view gl_context_need =
    "an OpenGL context of an NVIDIA GPU must be current on this thread";

struct gl_resource {
    template <class Register>
    gl_resource(std::string_view operation, unsigned name, Register register_with)
        : context(current_gpu(operation, no_gl_on_host)) {
        const active_context cuda{context.native};
        cuda->check(register_with(*context.native.driver, &handle),
                    fmt::format("{}: registering object {}, which must have storage, and {}", operation, name,
                                gl_context_need));
    }
    gl_resource(const gl_resource&) = delete;
    gl_resource& operator=(const gl_resource&) = delete;
    ~gl_resource() {
        quietly(context.native, [&](const cuda_driver& driver) { driver.graphics_unregister(handle); });
    }

    context_state& context;
    CUgraphicsResource handle = nullptr;
};

/// Some drivers call OpenGL's normalized formats by names of their own.
inline bool holds_elements(CUarray_format format, dtype type) {
    const auto is_among = [&](CUarray_format first, CUarray_format last) {
        return first <= format && format <= last;
    };
    return format == driver_format(type) ||
           (type == dtype::u8 && is_among(CU_AD_FORMAT_UNORM_INT8X1, CU_AD_FORMAT_UNORM_INT8X4)) ||
           (type == dtype::u16 && is_among(CU_AD_FORMAT_UNORM_INT16X1, CU_AD_FORMAT_UNORM_INT16X4)) ||
           (type == dtype::i8 && is_among(CU_AD_FORMAT_SNORM_INT8X1, CU_AD_FORMAT_SNORM_INT8X4)) ||
           (type == dtype::i16 && is_among(CU_AD_FORMAT_SNORM_INT16X1, CU_AD_FORMAT_SNORM_INT16X4));
}

inline gl_mapping::gl_mapping(std::shared_ptr<gl_resource> resource)
    : resource_(std::move(resource)),
      anchor_(make_foreign_storage(resource_->context, memory_kind::device, nullptr, 0, {})) {
    refuse_while_recording("mapping an OpenGL object");
    stream_state& stream = stream_for(resource_->context);
    // The driver orders OpenGL against this stream alone. As a write, that reaches the others too.
    access taken{anchor_.get(), use::write};
    submit(stream, {&taken, 1}, [&] {
        const cuda_driver& driver = *stream.context.native.driver;
        const CUresult result = driver.graphics_map(1, &resource_->handle, stream.handle());
        if (result == CUDA_ERROR_ALREADY_MAPPED)
            throw value_error("gl: the object is mapped already; let that mapping end first");
        if (result != CUDA_SUCCESS)
            driver.check(result, fmt::format("gl: mapping, for which {}", gl_context_need));
    });
}

inline gl_mapping::~gl_mapping() {
    if (!resource_) return;
    const recording_scope paused{nullptr};
    try {
        stream_state& stream = stream_for(resource_->context);
        access given_back{anchor_.get(), use::write};
        submit(stream, {&given_back, 1},
               [&] { stream.context.native.driver->graphics_unmap(1, &resource_->handle, stream.handle()); });
        anchor_->withdraw(
            "gl: a view or a surface is used after its mapping has ended; map the object again");
    } catch (const error&) {
        // The context is lost, or this is a forked child.
    }
}

inline node_ptr gl_mapping::view(dtype type, use intent, const shape* extents) {
    const active_context cuda{resource_->context.native};
    CUdeviceptr address = 0;
    cuda->check(cuda->graphics_pointer(&address, &anchor_->bytes, resource_->handle), "gl: finding a buffer");
    anchor_->address = reinterpret_cast<std::byte*>(address);
    const auto room = static_cast<std::int64_t>(anchor_->bytes / bytes_of(type));
    if (extents && checked_size("gl::buffer::map", *extents) > room) {
        throw shape_error(
            fmt::format("gl::buffer::map: shape {} does not fit a buffer with room for {} of {}; "
                        "give glBufferData a larger size",
                        to_string(*extents), room, name_of(type)));
    }
    return make_foreign_view("map", whole(anchor_), type, intent, extents ? *extents : shape{room}, {}, {});
}

inline image gl_mapping::texels(texel_format format) {
    const active_context cuda{resource_->context.native};
    CUarray array = nullptr;
    CUDA_ARRAY3D_DESCRIPTOR found{};
    cuda->check(cuda->graphics_array(&array, resource_->handle, 0, 0), "gl: finding an image");
    cuda->check(cuda->array_describe(&found, array), "gl: reading an image's format");
    if (found.NumChannels != static_cast<unsigned>(format.channels) ||
        !holds_elements(found.Format, format.type)) {
        throw value_error(
            fmt::format("gl::image::map: the image, with {} channels, does not hold {} of {}; map "
                        "it as its internal format",
                        found.NumChannels, format.channels, name_of(format.type)));
    }
    shape extents;
    for (const std::size_t extent : {found.Depth, found.Height, found.Width}) {
        if (extent > 0) extents.push_back(extent);
    }
    if (format.channels > 1) extents.push_back(format.channels);
    image made = make_image_of(resource_->context, array, {}, format, extents);
    share_history(*made.anchor, *anchor_);
    return made;
}

} // namespace detail

inline device gl::current_device() {
    const detail::active_context cuda{
        detail::current_gpu("gl::current_device", detail::no_gl_on_host).native};
    constexpr int all_devices = 1;
    unsigned count = 0;
    CUdevice found = 0;
    cuda->check(cuda->gl_devices(&count, &found, 1, all_devices),
                fmt::format("gl::current_device: {}", detail::gl_context_need));
    return device::cuda(found);
}

inline gl::buffer::buffer(unsigned name)
    : resource_(std::make_shared<detail::gl_resource>("gl::buffer", name, [&](auto& driver, auto* made) {
          return driver.gl_register_buffer(made, name, CU_GRAPHICS_REGISTER_FLAGS_NONE);
      })) {}

inline gl::image::image(unsigned name, unsigned target)
    : resource_(std::make_shared<detail::gl_resource>("gl::image", name, [&](auto& driver, auto* made) {
          return driver.gl_register_image(made, name, target, CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST);
      })) {}

} // namespace kiln
