#pragma once

#include "violation.hpp"

#include <unistd.h>

#include <fstream>
#include <sstream>

namespace stand_in {

/// Empty if there is no such file.
inline std::string read_file(const std::string& path) {
    std::ostringstream bytes;
    bytes << std::ifstream{path, std::ios::binary}.rdbuf();
    return bytes.str();
}

/// An empty temporary file that goes away again.
class scratch_file {
public:
    scratch_file() {
        const char* folder = std::getenv("TMPDIR");
        path_ = std::string{folder ? folder : "/tmp"} + "/kiln-stand-in-XXXXXX";
        if (::close(::mkstemp(path_.data())) != 0) violation("cannot create " + path_);
    }
    scratch_file(const scratch_file&) = delete;
    scratch_file& operator=(const scratch_file&) = delete;
    ~scratch_file() { ::unlink(path_.c_str()); }

    const std::string& path() const { return path_; }
    void write(std::string_view bytes) const { std::ofstream{path_, std::ios::binary} << bytes; }

    std::string read() const { return read_file(path_); }

private:
    std::string path_;
};

} // namespace stand_in
