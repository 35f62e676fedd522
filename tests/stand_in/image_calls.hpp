#pragma once

// The bodies of the driver's functions for CUDA arrays, textures, surfaces and OpenGL.

#include "driver_state.hpp"

namespace stand_in {

inline void create_array(CUarray* made, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
    texels array{0, *shape};
    const bool has_bad_depth = array.is_layered() ? shape->Depth == 0 || shape->Depth > 2048
                                                  : shape->Depth > 0 && shape->Height == 0;
    if (shape->Width == 0 || shape->Width > 131072 || has_bad_depth) throw refusal{CUDA_ERROR_INVALID_VALUE};
    array.first = driver().allocate(array.bytes().size, driver_state::current().device);
    *made = driver().arrays.add(array);
}

inline void copy_3d(const CUDA_MEMCPY3D& copy, stream_number on) {
    const auto side = [&](CUmemorytype type, const void* host, CUdeviceptr address, CUarray array,
                          std::size_t pitch, std::size_t rows) {
        if (type == CU_MEMORYTYPE_ARRAY) {
            address = driver().arrays[array].first;
            pitch = driver().arrays[array].pitch;
            rows = driver().arrays[array].rows();
        }
        if (type == CU_MEMORYTYPE_HOST) address = reinterpret_cast<CUdeviceptr>(host);
        const allocation* owner = driver().gpus.memory.find(address);
        if (!owner || (owner->place == allocation::pinned) != (type == CU_MEMORYTYPE_HOST))
            violation("a copy's memory is not of the type that it names");
        if (pitch != copy.WidthInBytes || rows != copy.Height)
            violation("only packed copies are implemented");
        return byte_range{address, pitch * rows * copy.Depth};
    };
    driver().gpus.copy(
        side(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray, copy.dstPitch, copy.dstHeight),
        side(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray, copy.srcPitch, copy.srcHeight),
        on);
}

inline texels texels_of(const CUDA_RESOURCE_DESC& resource) {
    if (resource.resType == CU_RESOURCE_TYPE_ARRAY) return driver().arrays[resource.res.array.hArray];
    const auto& rows = resource.res.pitch2D;
    const auto& line = resource.res.linear;
    const bool is_line = resource.resType == CU_RESOURCE_TYPE_LINEAR;
    if ((is_line ? line.devPtr % 512 : rows.devPtr % 512 + rows.pitchInBytes % 32) != 0)
        throw refusal{CUDA_ERROR_INVALID_VALUE};
    if (!is_line)
        return {
            rows.devPtr, {rows.width, rows.height, 0, rows.format, rows.numChannels, 0}, rows.pitchInBytes};
    texels found{line.devPtr, {0, 0, 0, line.format, line.numChannels, 0}, line.sizeInBytes};
    found.shape.Width = line.sizeInBytes / found.texel_bytes();
    return found;
}

/// The handle is a byte of device memory that each use reads, so destroying it too early is a use after free.
inline void create_texture(unsigned long long* made, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC* sampling, const CUDA_RESOURCE_VIEW_DESC*) {
    const texels source = texels_of(*resource);
    *made = driver().allocate(1, driver_state::current().device);
    driver().textures.emplace(*made, texture{source, *sampling});
}

inline void create_surface(unsigned long long* made, const CUDA_RESOURCE_DESC* resource) {
    if ((texels_of(*resource).shape.Flags & CUDA_ARRAY3D_SURFACE_LDST) == 0)
        throw refusal{CUDA_ERROR_INVALID_VALUE};
    const CUDA_TEXTURE_DESC unused{};
    create_texture(made, resource, &unused, nullptr);
}

inline void destroy_texture(unsigned long long handle) {
    driver().free(handle, false);
    driver().textures.erase(handle);
}

inline const texture& texture_in_use(unsigned long long handle) {
    touch(reinterpret_cast<const void*>(handle), 1, false);
    return driver().textures.at(handle);
}

inline void register_gl_object(CUgraphicsResource* made, const gl_object& object) {
    driver_state::current();
    if (!gl_object::has_context()) throw refusal{CUDA_ERROR_INVALID_GRAPHICS_CONTEXT};
    if (object.layout().bytes().size == 0) throw refusal{CUDA_ERROR_INVALID_VALUE};
    *made = driver().gl_objects.add(object);
}

/// Each mapping gets other memory, which is never freed: work may still be queued on it.
inline void map_gl_object(unsigned, CUgraphicsResource* resource, CUstream on) {
    gl_object& object = driver().gl_objects[*resource];
    if (object.memory.size > 0) throw refusal{CUDA_ERROR_ALREADY_MAPPED};
    texels mapped = object.layout();
    mapped.first = driver().gpus.memory.allocate(mapped.bytes().size, driver_state::current().device);
    object.memory = mapped.bytes();
    object.array = driver().arrays.add(mapped);
    object.download();
    driver().gpus.touch_all(object.memory, use::write, "mapping", driver().queue_of(on));
}

inline void unmap_gl_object(unsigned, CUgraphicsResource* resource, CUstream on) {
    gl_object& object = driver().gl_objects[*resource];
    driver().gpus.touch_all(object.memory, use::write, "unmapping", driver().queue_of(on));
    object.upload();
    object.memory = {};
    driver().arrays.remove(object.array);
}

} // namespace stand_in
