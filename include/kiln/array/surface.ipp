#pragma once

#include <kiln/array/texel_format.hpp>
#include <kiln/core/config.hpp>
#include <kiln/plan/node_data.hpp>
#include <kiln/runtime/graph/recorder.hpp>

namespace kiln::detail {

/// Between an image and a contiguous array of its shape. `on_image` says which way.
inline void copy_texels(const image& texels, const region& packed, use on_image) {
    const CUDA_ARRAY3D_DESCRIPTOR size = describe_array("surface", texels.format, texels.extents);
    CUDA_MEMCPY3D copy{};
    copy.WidthInBytes = size.Width * size.NumChannels * bytes_of(texels.format.type);
    copy.Height = std::max<std::size_t>(size.Height, 1);
    copy.Depth = std::max<std::size_t>(size.Depth, 1);
    if (on_image == use::write) {
        copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
        copy.srcDevice = device_address(packed.address);
        copy.srcPitch = copy.WidthInBytes;
        copy.srcHeight = copy.Height;
        copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
        copy.dstArray = texels.array;
    } else {
        copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
        copy.srcArray = texels.array;
        copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
        copy.dstDevice = device_address(packed.address);
        copy.dstPitch = copy.WidthInBytes;
        copy.dstHeight = copy.Height;
    }

    context_state& where = *texels.anchor->context;
    std::array<access, 2> accesses{
        {{texels.anchor.get(), on_image}, {packed.owner, on_image == use::write ? use::read : use::write}}};
    if (active_recorder) return active_recorder->add_copy(where, accesses, copy);
    stream_state& stream = stream_for(where);
    submit(stream, accesses,
           [&] {
               const cuda_driver& driver = *where.native.driver;
               driver.check(driver.copy_3d(&copy, stream.handle()), "copying a surface's elements");
           },
           {"copy", 0});
}

KILN_API image make_image(std::string_view operation, texel_format format, const shape& extents,
                          const context& owner) {
    const CUDA_ARRAY3D_DESCRIPTOR description = describe_array(operation, format, extents);
    context_state& where = context_for_texels(operation, owner);
    const active_context cuda{where.native};
    CUarray array = nullptr;
    const CUresult result = with_room(where, [&] { return cuda->array_create(&array, &description); });
    if (result == CUDA_ERROR_INVALID_VALUE) {
        throw shape_error(fmt::format("{}: shape {} is beyond this GPU's limits for an image; work in tiles",
                                      operation, to_string(extents)));
    }
    cuda->check(result, fmt::format("allocating a {}", operation));
    const auto destroy = [array](const cuda_driver& driver) { driver.array_destroy(array); };
    return make_image_of(where, array, owner_that(where.native, destroy), format, extents);
}

KILN_API image make_image(std::string_view operation, texel_format format, const node_ptr& elements) {
    image made = make_image(operation, format, elements->extents, context_of(*elements));
    write_image(made, elements);
    return made;
}

KILN_API void write_image(const image& target, const node_ptr& elements) {
    context_state& where = *common_context("surface::assign", target.anchor->context, elements->context);
    node_ptr packed = elements;
    if (!is_contiguous(*packed) || packed->extents != target.extents ||
        region_of(*packed).owner->kind() != memory_kind::device) {
        packed = make_array("surface::assign", target.format.type, target.extents, context{where});
        assign(*packed, *elements);
    }
    copy_texels(target, region_of(*packed), use::write);
}

KILN_API node_ptr read_image(const image& source) {
    node_ptr packed =
        make_array("surface::to_array", source.format.type, source.extents, context{*source.anchor->context});
    copy_texels(source, region_of(*packed), use::read);
    return packed;
}

} // namespace kiln::detail
