#pragma once

#include <kiln/core/error.hpp>

#include <string_view>
#include <utility>

namespace kiln::detail {

class recorder;

/// Takes this thread's work in place of the device while graph::record runs. Null otherwise.
inline thread_local recorder* active_recorder = nullptr;

/// Records for a scope, or with null, pauses the recording.
class recording_scope {
public:
    explicit recording_scope(recorder* notes) noexcept : outer_(std::exchange(active_recorder, notes)) {}
    recording_scope(const recording_scope&) = delete;
    recording_scope& operator=(const recording_scope&) = delete;
    ~recording_scope() { active_recorder = outer_; }

private:
    recorder* outer_;
};

/// For whatever a graph cannot repeat: waits, and results for the host.
inline void refuse_while_recording(std::string_view operation) {
    if (!active_recorder) return;
    throw unsupported(std::string{operation} +
                      ": a graph is being recorded, and cannot repeat this; do it before graph::record or "
                      "after launch()");
}

} // namespace kiln::detail
