#pragma once

#include <kiln/core/callback.hpp>

#include <concepts>
#include <cstdint>
#include <memory>

namespace kiln {
namespace detail {
struct graph_state;
}

/// A shared handle to recorded work, which launches at a fraction of the cost of its statements. Its edges
/// are the data dependences, so independent statements and copies overlap. It owns all that it touches.
class graph {
public:
    /// Has no work. @plain
    graph() = default;

    /// Calls `body`, and takes down the work that it queues on this thread instead of running it. Scalars and
    /// storage are frozen: keep a value that changes in a rank-0 array.
    /// @throws unsupported if the body waits, gives an outside array new storage, or works on two devices.
    /// @nowait
    template <std::invocable Body>
    [[nodiscard]] static graph record(Body body) {
        return record_calls([&] { body(); });
    }

    /// Queues all the work, ordered like one statement. @plain
    void launch() const;

    /// The number of kernels, copies and fills. @plain
    std::int64_t size() const noexcept;
    /// The longest chain of them that must run one after another. @plain
    std::int64_t depth() const noexcept;

private:
    static graph record_calls(detail::callback<> body);

    std::shared_ptr<detail::graph_state> state_;
};

} // namespace kiln
