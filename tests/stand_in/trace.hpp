#pragma once

#include "address_space.hpp"
#include "kernel_interface.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

namespace stand_in {

/// With STAND_IN_TRACE set to a folder, each launch adds a line to the file `launches` there, and each
/// kernel's source goes to DIGEST.cu. scripts/compare_kernels.py reads them.
class trace {
public:
    /// Returns the digest that stands for the source in the lines.
    static std::string add_source(std::string_view source) {
        if (!folder()) return {};
        std::string digest = std::to_string(std::hash<std::string_view>{}(source));
        std::ofstream{std::string{folder()} + '/' + digest + ".cu"} << source;
        return digest;
    }

    static bool is_on() { return folder() != nullptr; }

    /// A line is "name digest | shape | arguments". Addresses change from run to run, so each is an @.
    static void add_launch(const std::string& head, const parameter_list& sizes, void** parameters,
                           const address_space& memory) {
        std::ostringstream line;
        line << head << " |" << std::hex;
        for (unsigned i = 0; i < sizes.count; ++i) {
            for (std::size_t at = 0; at < sizes.bytes[i]; at += sizeof(std::uint64_t)) {
                std::uint64_t word = 0;
                std::memcpy(&word, static_cast<const char*>(parameters[i]) + at,
                            std::min(sizeof word, sizes.bytes[i] - at));
                memory.covers(word) || memory.find(word) ? line << " @" : line << ' ' << word;
            }
        }
        line << '\n';
        // One write, because a test's processes share the file.
        const std::string text = line.str();
        const int file =
            ::open((std::string{folder()} + "/launches").c_str(), O_WRONLY | O_APPEND | O_CREAT, 0644);
        if (::write(file, text.data(), text.size()) < 0) violation("cannot write the trace");
        ::close(file);
    }

private:
    static const char* folder() { return std::getenv("STAND_IN_TRACE"); }
};

} // namespace stand_in
