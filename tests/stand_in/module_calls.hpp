#pragma once

// The bodies of the driver's functions for modules and their kernels.

#include "driver_state.hpp"
#include "scratch_file.hpp"

namespace stand_in {

inline byte_range bytes_of(const variable_entry& variable) {
    return {reinterpret_cast<std::uintptr_t>(variable.address), variable.bytes};
}

inline void load_module(CUmodule* made, const void* image) {
    context& owner = driver_state::current();
    const std::string_view listing = static_cast<const char*>(image);
    if (!listing.starts_with(image_header::listing_start)) throw refusal{CUDA_ERROR_INVALID_IMAGE};
    image_header header;
    std::memcpy(&header, listing.data() + listing.size() + 1, sizeof header);
    const scratch_file file;
    const char* contents = listing.data() + listing.size() + 1 + sizeof header;
    file.write({contents, header.library_bytes});
    void* library = ::dlopen(file.path().c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library) violation(::dlerror());

    loaded_module loaded{&owner, library,
                         trace::add_source({contents + header.library_bytes, header.source_bytes})};
    for (const auto* each = static_cast<const variable_entry*>(::dlsym(library, "stand_in_variables"));
         each && each->name; ++each) {
        loaded.variables.push_back(*each);
        driver().gpus.memory.adopt(bytes_of(*each), owner.device);
    }
    *made = driver().modules.add(std::move(loaded));
}

inline void unload_module(CUmodule handle) {
    const loaded_module unloaded = driver().modules.remove(handle);
    if (!driver().gpus.order.has_reached(unloaded.last_launches))
        violation("use after free: a module is unloaded whose kernel may still be running");
    for (const variable_entry& each : unloaded.variables) driver().gpus.disown(bytes_of(each).first);
    ::dlclose(unloaded.library);
}

inline void find_function(CUfunction* found, CUmodule home, const char* name) {
    const auto find = [&](const std::string& prefix) {
        return ::dlsym(driver().modules[home].library, (prefix + name).c_str());
    };
    void* entry = find("stand_in_kernel_");
    if (!entry) throw refusal{CUDA_ERROR_NOT_FOUND};
    driver().functions.push_back({home, static_cast<kernel_entry*>(entry),
                                  static_cast<parameter_list*>(find("stand_in_parameters_")), name});
    *found = reinterpret_cast<CUfunction>(&driver().functions.back());
}

inline void find_variable(CUdeviceptr* address, std::size_t* bytes, CUmodule home, const char* name) {
    for (const variable_entry& each : driver().modules[home].variables) {
        if (std::string_view{each.name} != name) continue;
        *address = bytes_of(each).first;
        *bytes = each.bytes;
        return;
    }
    const bool is_kernel =
        ::dlsym(driver().modules[home].library, (std::string{"stand_in_kernel_"} + name).c_str());
    throw refusal{is_kernel ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_NOT_FOUND};
}

inline void describe_parameter(CUfunction handle, std::size_t index, std::size_t*, std::size_t* bytes) {
    const parameter_list& parameters = *driver().function_of(handle).parameters;
    if (index >= parameters.count) throw refusal{CUDA_ERROR_INVALID_VALUE};
    *bytes = parameters.bytes[index];
}

} // namespace stand_in
