#pragma once

namespace kiln {

/// Queues this thread's statements while it lives, fuses them with one another, and launches them in pieces.
/// The program means the same as without it: whatever waits, or hands out a pointer, a native handle or an
/// event, flushes first. Scopes nest, and each must end on the thread that made it.
class batch_scope {
public:
    /// Starts to queue. @plain
    [[nodiscard]] batch_scope() noexcept;
    batch_scope(const batch_scope&) = delete;
    batch_scope& operator=(const batch_scope&) = delete;
    /// Flushes. An error then comes from the next use of an array that it left unwritten. @plain
    ~batch_scope();

    /// Launches what is queued.
    /// @throws error the first out_of_memory, compile_error or cuda_error of queued work that has not been
    /// thrown yet.
    /// @nowait
    void flush();
};

} // namespace kiln
