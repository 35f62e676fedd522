#pragma once

#include <kiln/runtime/device/context.hpp>
#include <kiln/runtime/stream/event.hpp>

#include <memory>

struct CUstream_st;

namespace kiln {
namespace detail {
class stream_state;
}

/// A shared handle to a non-blocking queue of work. Streams let independent work overlap; they are never
/// needed for correctness, because kiln orders all uses of the same memory itself.
class stream {
public:
    /// @{ A new stream, in the current context or the given one. @plain
    stream();
    explicit stream(const kiln::context& owner);
    /// @}

    // Moving copies, so that no handle is ever empty.
    stream(const stream&) = default;
    stream& operator=(const stream&) = default;

    /// The innermost stream_scope's, or else this thread's own default stream. @plain
    static stream current();

    /// Wraps a CUstream or cudaStream_t of the owner's device, which the caller keeps alive and destroys.
    /// @throws unsupported on the host, and for CUDA's per-thread default stream. @nowait
    static stream from_native(CUstream_st* handle, const kiln::context& owner = kiln::context::current());

    /// The context that it belongs to. @plain
    kiln::context context() const noexcept;
    /// Whether all its work so far has finished. @plain
    bool done() const;
    /// Returns once it is done. @nothrow @waits for its work so far.
    void synchronize(kiln::wait how = kiln::wait::spin) const;

    /// Marks the end of the work queued so far. @plain
    event record() const;
    /// Holds this stream's later work until the event is done. @plain
    void wait(const event& point) const;

    /// The CUstream; null on the host. @plain
    CUstream_st* native() const noexcept;

    /// Whether they are handles to one stream. @plain
    friend bool operator==(const stream& a, const stream& b) noexcept { return a.state_ == b.state_; }
    friend detail::stream_state& state_of(const stream& handle) noexcept { return *handle.state_; }

private:
    explicit stream(std::shared_ptr<detail::stream_state> state) noexcept : state_(std::move(state)) {}

    std::shared_ptr<detail::stream_state> state_;
};

/// Sends this thread's work to a stream until the scope ends.
class stream_scope {
public:
    /// New arrays go to the stream's device too. @plain
    [[nodiscard]] explicit stream_scope(const stream& target) noexcept;
    stream_scope(const stream_scope&) = delete;
    stream_scope& operator=(const stream_scope&) = delete;
    /// Goes back to the stream that was current before. @plain
    ~stream_scope();

private:
    stream target_;
    const stream* outer_;
};

} // namespace kiln
