#pragma once

#include <kiln/core/chrono.hpp>
#include <kiln/runtime/stream/stream.hpp>

namespace kiln {

/// Measures device time on the stream that was current when it was made.
class timer {
public:
    /// Starts at the end of the work queued so far. @plain
    timer();

    /// The time from the construction to the end of the work queued so far. @nothrow @waits for that work.
    std::chrono::duration<double> elapsed() const;

private:
    stream stream_;
    std::shared_ptr<CUevent_st> start_;
    std::chrono::steady_clock::time_point host_start_ = std::chrono::steady_clock::now();
};

} // namespace kiln
