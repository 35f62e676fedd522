#pragma once

#include <kiln/array/surface.hpp>
#include <kiln/core/layout.hpp>
#include <kiln/runtime/transfer/foreign_memory.hpp>

// What textures, surfaces and OpenGL images share on the driver's side.

namespace kiln::detail {

inline CUarray_format driver_format(dtype type) {
    switch (type) {
    case dtype::u8: return CU_AD_FORMAT_UNSIGNED_INT8;
    case dtype::u16: return CU_AD_FORMAT_UNSIGNED_INT16;
    case dtype::u32: return CU_AD_FORMAT_UNSIGNED_INT32;
    case dtype::i8: return CU_AD_FORMAT_SIGNED_INT8;
    case dtype::i16: return CU_AD_FORMAT_SIGNED_INT16;
    case dtype::i32: return CU_AD_FORMAT_SIGNED_INT32;
    case dtype::f16: return CU_AD_FORMAT_HALF;
    default: return CU_AD_FORMAT_FLOAT;
    }
}

inline context_state& context_for_texels(std::string_view operation, const context& owner) {
    if (!owner.device().is_host()) return state_of(owner);
    throw unsupported(
        fmt::format("{}: the host device has no texture hardware; use arrays there", operation));
}

/// The axes of a shape other than the channels.
inline int dimensions_of(std::string_view operation, texel_format format, const shape& extents, int most) {
    const bool has_channel_axis = format.channels > 1;
    const int dimensions = extents.rank() - static_cast<int>(has_channel_axis);
    const int fewest = format.is_layered ? 2 : 1;
    if (dimensions < fewest || dimensions > most || (has_channel_axis && extents[-1] != format.channels) ||
        checked_size(operation, extents) == 0) {
        throw shape_error(
            fmt::format("{}: shape {} does not suit it; give {} to {} axes that are not empty{}", operation,
                        to_string(extents), fewest, most,
                        has_channel_axis ? fmt::format(", then one of {} channels", format.channels) : ""));
    }
    return dimensions;
}

/// Width, height and depth, with 0 for those that the image lacks, as the driver wants them. Layers are
/// the depth.
inline CUDA_ARRAY3D_DESCRIPTOR describe_array(std::string_view operation, texel_format format,
                                              const shape& extents) {
    const int dimensions = dimensions_of(operation, format, extents, 3);
    const auto along = [&](int axis) {
        if (format.is_layered && axis == 2) return static_cast<std::size_t>(extents[0]);
        return axis < dimensions - int{format.is_layered}
                   ? static_cast<std::size_t>(extents[dimensions - 1 - axis])
                   : 0;
    };
    return {along(0),
            along(1),
            along(2),
            driver_format(format.type),
            static_cast<unsigned>(format.channels),
            CUDA_ARRAY3D_SURFACE_LDST | (format.is_layered ? CUDA_ARRAY3D_LAYERED : 0U)};
}

inline CUDA_RESOURCE_DESC resource_of(CUarray array) {
    CUDA_RESOURCE_DESC resource;
    // Braces would zero only the first member of its union.
    std::memset(&resource, 0, sizeof resource);
    resource.resType = CU_RESOURCE_TYPE_ARRAY;
    resource.res.array.hArray = array;
    return resource;
}

/// Gives a CUDA array its surface object. `owner` keeps the array alive.
inline image make_image_of(context_state& where, CUarray array, std::shared_ptr<const void> owner,
                           texel_format format, const shape& extents) {
    const active_context cuda{where.native};
    const CUDA_RESOURCE_DESC resource = resource_of(array);
    CUsurfObject handle = 0;
    cuda->check(cuda->surface_create(&handle, &resource), "creating a surface");
    const auto destroy = [handle, kept = std::move(owner)](const cuda_driver& driver) {
        driver.surface_destroy(handle);
    };
    return {make_foreign_storage(where, memory_kind::device, nullptr, 0, owner_that(where.native, destroy)),
            array, handle, format, extents};
}

} // namespace kiln::detail
