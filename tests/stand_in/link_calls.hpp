#pragma once

// The bodies of the driver's functions for linking. The stand-in NVRTC compiles the parts' sources as one, so
// they can have no headers or listed templates, and a name that is defined nowhere ends the process.

#include "driver_state.hpp"

#include <nvrtc.h>

namespace stand_in {

struct link_job {
    char* log;
    std::size_t log_room;
    std::string source{};
    std::string image{};
};

inline link_job& job_of(CUlinkState handle) { return *reinterpret_cast<link_job*>(handle); }

inline void start_link(unsigned count, const CUjit_option* options, void** values, CUlinkState* made) {
    driver_state::current();
    if (count != 2 || options[0] != CU_JIT_ERROR_LOG_BUFFER ||
        options[1] != CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
        violation("such options of the linker are not implemented");
    *made = reinterpret_cast<CUlinkState>(
        new link_job{static_cast<char*>(values[0]), reinterpret_cast<std::size_t>(values[1])});
}

inline void add_to_link(CUlinkState handle, CUjitInputType, void* image, std::size_t bytes, const char*,
                        unsigned, CUjit_option*, void**) {
    const std::string_view whole{static_cast<const char*>(image), bytes};
    if (!whole.starts_with(image_header::listing_start)) throw refusal{CUDA_ERROR_INVALID_IMAGE};
    image_header header;
    const std::size_t start = whole.find('\0') + 1;
    std::memcpy(&header, &whole[start], sizeof header);
    const std::string_view source =
        whole.substr(start + sizeof header + header.library_bytes, header.source_bytes);
    if (source.find("// -rdc=true\n") == std::string_view::npos) violation("a part is not relocatable");
    job_of(handle).source += std::string{source} + '\n';
}

inline void complete_link(CUlinkState handle, void** image, std::size_t* bytes) {
    link_job& job = job_of(handle);
    void* compiler = ::dlopen(std::getenv("KILN_NVRTC"), RTLD_NOW | RTLD_LOCAL);
#define NVRTC(name) reinterpret_cast<decltype(&(name))>(::dlsym(compiler, #name))
    nvrtcProgram program = nullptr;
    NVRTC(nvrtcCreateProgram)(&program, job.source.c_str(), "linked.cu", 0, nullptr, nullptr);
    const bool is_linked = NVRTC(nvrtcCompileProgram)(program, 0, nullptr) == NVRTC_SUCCESS;
    (is_linked ? NVRTC(nvrtcGetCUBINSize) : NVRTC(nvrtcGetProgramLogSize))(program, bytes);
    job.image.resize(*bytes);
    (is_linked ? NVRTC(nvrtcGetCUBIN) : NVRTC(nvrtcGetProgramLog))(program, job.image.data());
    NVRTC(nvrtcDestroyProgram)(&program);
#undef NVRTC
    *image = job.image.data();
    if (is_linked) return;
    std::snprintf(job.log, job.log_room, "%s", job.image.c_str());
    throw refusal{CUDA_ERROR_UNKNOWN};
}

} // namespace stand_in
