// A stand-in NVRTC. Its cubin is a shared library that g++ compiles, and that the stand-in driver runs.

#include "scratch_file.hpp"
#include "translation.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <span>

#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

namespace {

constexpr std::array supported_architectures{70, 75, 80, 90};

struct program {
    std::string source;
    std::string name;
    std::map<std::string, std::string> headers{};
    std::vector<std::string> templates{};
    std::string symbol{};
    std::string log{};
    std::string image{};
};

program& program_of(nvrtcProgram handle) { return *reinterpret_cast<program*>(handle); }

/// Every access calls the driver. Under AddressSanitizer, local and shared variables get redzones as well.
std::string instrumentation() {
    std::string flags = ::dlsym(RTLD_DEFAULT, "__asan_loadN")
                            ? " -fsanitize=address --param asan-use-after-return=0"
                              " -fno-sanitize-address-use-after-scope"
                            : " -fsanitize=kernel-address -fno-sanitize-recover=kernel-address";
    flags += " --param asan-instrumentation-with-call-threshold=0 -fsanitize=alignment"
             " -Wl,--wrap=__ubsan_handle_type_mismatch_v1";
    for (const char* size : {"1", "2", "4", "8", "16", "N"})
        flags += std::string{" -Wl,--wrap=__asan_load"} + size + ",--wrap=__asan_store" + size;
    return flags;
}

/// Every card runs the same library for one of kiln's kernels, so with STAND_IN_KEPT_LIBRARIES set to a
/// folder, each is built once. The path is empty otherwise.
std::filesystem::path kept_library_for(const program& compiled) {
    const char* folder = std::getenv("STAND_IN_KEPT_LIBRARIES");
    if (!folder || compiled.name != "kernel.cu") return {};
    return std::filesystem::path{folder} /
           std::to_string(std::hash<std::string>{}(STAND_IN_DIGEST + instrumentation() + compiled.source));
}

/// What a header takes for the global namespace is the one that the source is put in.
std::string inside_namespace(std::string text) {
    constexpr std::string_view global = "using ::";
    for (std::size_t at = 0; (at = text.find(global, at)) != std::string::npos;)
        text.insert(at += global.size(), "device::");
    return text;
}

void keep(const std::filesystem::path& path, const std::string& bytes) {
    std::filesystem::create_directories(path.parent_path());
    const std::string draft = path.string() + '.' + std::to_string(::gettid());
    std::ofstream{draft, std::ios::binary} << bytes;
    std::filesystem::rename(draft, path);
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

nvrtcResult nvrtcCompileProgram(nvrtcProgram handle, int count, const char* const* options) {
    program& compiled = program_of(handle);
    const stand_in::scratch_file library;
    const stand_in::scratch_file log;
    // The compiler is spared the sanitizer and the file size limit that a test may have set for itself.
    std::string command = "unset LD_PRELOAD; ulimit -S -f unlimited; " STAND_IN_COMPILER + instrumentation();
    const std::string header_folder = library.path() + ".headers";
    for (const auto& [name, text] : compiled.headers) {
        std::filesystem::create_directory(header_folder);
        std::ofstream{std::filesystem::path{header_folder} / name} << inside_namespace(text);
    }
    command += " -I'" + header_folder + "'";
    std::string source;
    for (const std::string_view option : std::span{options, static_cast<std::size_t>(count)}) {
        if (!option.starts_with("-I")) source += "// " + std::string{option} + '\n';
        if (option.starts_with("-D") || option.starts_with("-I")) command += " '" + std::string{option} + "'";
    }
    command += " -x c++ - -x none " STAND_IN_LIBRARIES " -o '" + library.path() + "' 2>'" + log.path() + "'";

    const stand_in::translation translated{compiled.source, compiled.name, compiled.templates};
    const std::filesystem::path kept = kept_library_for(compiled);
    std::string bytes = kept.empty() ? "" : stand_in::read_file(kept);
    if (bytes.empty()) {
        std::FILE* input = ::popen(command.c_str(), "we");
        if (!input) return NVRTC_ERROR_INTERNAL_ERROR;
        std::fputs(translated.text.c_str(), input);
        const int status = ::pclose(input);
        std::filesystem::remove_all(header_folder);
        compiled.log = log.read();
        if (status != 0) return NVRTC_ERROR_COMPILATION;
        bytes = library.read();
        if (!kept.empty()) keep(kept, bytes);
    }
    source += compiled.source;
    const stand_in::image_header header{.library_bytes = bytes.size(), .source_bytes = source.size()};
    compiled.image = translated.listing + '\0' +
                     std::string{reinterpret_cast<const char*>(&header), sizeof header} + bytes + source;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcVersion(int* major, int* minor) {
    *major = 13;
    *minor = 0;
    return NVRTC_SUCCESS;
}

// The digest makes this another build whenever kernels would compile differently, so cached ones are not
// used.
const char* nvrtcGetErrorString(nvrtcResult) { return "stand-in NVRTC " STAND_IN_DIGEST; }

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
    *count = supported_architectures.size();
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* architectures) {
    std::copy(supported_architectures.begin(), supported_architectures.end(), architectures);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* handle, const char* source, const char* name, int header_count,
                               const char* const* header_texts, const char* const* header_names) {
    *handle = reinterpret_cast<nvrtcProgram>(new program{source, name});
    for (int i = 0; i < header_count; ++i) program_of(*handle).headers[header_names[i]] = header_texts[i];
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram handle, const char* name) {
    program_of(handle).templates.emplace_back(name);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram handle, const char* name, const char** symbol) {
    program& compiled = program_of(handle);
    const auto found = std::find(compiled.templates.begin(), compiled.templates.end(), name);
    compiled.symbol = stand_in::translation::symbol_of_template(
        static_cast<std::size_t>(found - compiled.templates.begin()));
    *symbol = compiled.symbol.c_str();
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* handle) {
    delete &program_of(*handle);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram handle, std::size_t* size) {
    *size = program_of(handle).log.size() + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram handle, char* log) {
    log[program_of(handle).log.copy(log, std::string::npos)] = '\0';
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram handle, std::size_t* size) {
    *size = program_of(handle).image.size();
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram handle, char* image) {
    program_of(handle).image.copy(image, std::string::npos);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram, std::size_t*) { return NVRTC_ERROR_INVALID_PROGRAM; }

nvrtcResult nvrtcGetPTX(nvrtcProgram, char*) { return NVRTC_ERROR_INVALID_PROGRAM; }

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
