#pragma once

#include <kiln/core/call_site.hpp>
#include <kiln/core/chrono.hpp>
#include <kiln/runtime/device/device.hpp>

#include <deque>
#include <memory>
#include <string>
#include <vector>

namespace kiln {

/// What one line of a program has cost.
struct profile_line {
    /// Without `-g`, the program or library and an offset in it, and the line is 0.
    std::string file;
    /// Counted from 1.
    int line = 0;
    /// Statements, and the copies, launches and calls of libraries outside them.
    std::int64_t calls = 0;
    /// Kernels, and calls of libraries.
    std::int64_t launches = 0;
    /// Of those, and of copies and fills.
    std::chrono::duration<double> device_time{};
    /// Read and written: the size of each array that a launch uses, or of the part that a statement uses.
    std::int64_t bytes = 0;
    /// The rate of those bytes over that of a large copy on the same device. Near 1, memory is the limit.
    double share_of_copy_rate = 0;
    /// Kernels that NVRTC compiled.
    std::int64_t compiles = 0;
    /// Calls in which the host waited for a GPU.
    std::int64_t waits = 0;
};

namespace detail {

/// One piece of work, for a trace.
struct timed_work {
    std::string name;
    const call_site* site;
    device where;
    std::uint64_t stream;
    std::chrono::duration<double> start, length;
    std::int64_t bytes;
};

/// What is counted while one profile is open.
struct tally;

std::shared_ptr<tally> open_tally();
void close_tally(const std::shared_ptr<tally>& counts) noexcept;
/// These two wait for the work that has been counted. The slowest line comes first.
std::vector<profile_line> lines_of(const tally& counts);
std::deque<timed_work> latest_work_of(const tally& counts);

std::string table_of(const std::vector<profile_line>& lines);

} // namespace detail
} // namespace kiln
