#pragma once

#include <kiln/runtime/order/recording.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

namespace kiln::detail {

struct storage;
class tracing;

/// The innermost one of this thread.
inline thread_local tracing* active_tracing = nullptr;

/// Lives while a user's lambda is called on expressions. What the lambda builds will run many times, or not
/// at all, so whatever it does at once is refused.
class tracing {
public:
    const std::string_view name;
    /// Greater than that of every earlier one.
    const std::uint64_t number = next_number();
    /// Whether its lambda, or one around it, stands for several calls.
    const bool repeats;
    /// Allocated by the lambda, which may fill them.
    std::vector<const storage*> made;

    tracing(std::string_view operation, bool is_repeated)
        : name(operation), repeats(is_repeated || (active_tracing && active_tracing->repeats)),
          outer_(std::exchange(active_tracing, this)) {}
    tracing(const tracing&) = delete;
    tracing& operator=(const tracing&) = delete;
    ~tracing() { active_tracing = outer_; }

    /// Null if the one of that number has ended, or is another thread's.
    static const tracing* find(std::uint64_t number) {
        const tracing* open = active_tracing;
        while (open && open->number != number) open = open->outer_;
        return open;
    }

    [[noreturn, gnu::cold]] void refuse(std::string_view operation, std::string_view cause) const {
        throw unsupported(std::string{operation} + ": a lambda of " + std::string{name} + " " +
                          std::string{cause});
    }

private:
    static std::uint64_t next_number() {
        static std::atomic<std::uint64_t> last{0};
        return ++last;
    }

    tracing* outer_;
};

/// For a result that the host waits for.
inline void refuse_unless_host_may_read(std::string_view operation) {
    if (active_tracing) {
        active_tracing->refuse(operation,
                               "waits for a value, but is called only once, to build a formula; read "
                               "the value beforehand, or keep it an expression");
    }
    refuse_while_recording(operation);
}

inline void refuse_write_while_tracing(std::string_view operation, const storage* target) {
    const tracing* open = active_tracing;
    if (!open || !target || std::find(open->made.begin(), open->made.end(), target) != open->made.end())
        return;
    open->refuse(operation,
                 "assigns to an array, but is called only once, to build a formula; return the value, "
                 "and assign the result");
}

inline void refuse_launch_while_tracing(std::string_view operation) {
    if (active_tracing)
        active_tracing->refuse(operation, "launches a kernel, but is called only once, to build a formula");
}

[[noreturn, gnu::cold]] inline void refuse_traced_value(std::string_view operation, std::uint64_t number) {
    if (const tracing* open = tracing::find(number)) {
        open->refuse(operation, "assigns, stores or reads a value that depends on its state, which has no "
                                "elements yet; keep it an expression, and return it");
    }
    throw value_error(
        std::string{operation} +
        ": a traced value has escaped from the lambda that it was given to, and has no elements "
        "outside; make it a part of the state, and use the result");
}

} // namespace kiln::detail
