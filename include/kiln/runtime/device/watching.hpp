#pragma once

#include <kiln/core/call_site.hpp>

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

// What the rest of kiln tells the logs, checks and profiles. While all are off, each hook is one test of a
// flag.

namespace kiln::detail {

enum watched : unsigned { launch_log = 1, profiles = 2, nan_check = 4, stale_check = 8 };

inline std::atomic<unsigned> watched_now{0};

inline bool is_watching(unsigned any_of = ~0U) noexcept {
    return (watched_now.load(std::memory_order_relaxed) & any_of) != 0;
}

/// Reads KILN_LOG and KILN_CHECK. Call it once a device has been opened.
void start_watching();
/// Whether KILN_LOG has that among its values.
bool is_logged(std::string_view value);

/// The line of the current call, or else the nearest on this thread's stack that is not kiln's.
const call_site* users_line();

enum class counted : std::uint8_t { call, compile, wait };
void add_to_profiles(counted what);

inline void count_if_profiled(counted what) {
    if (is_watching(profiles)) [[unlikely]]
        add_to_profiles(what);
}

/// While it lives, all work is one call of the user's, unless it is a part of one already.
class watched_call {
public:
    watched_call() {
        if (is_watching() && !current_call) [[unlikely]]
            enter(nullptr);
    }
    /// For a statement that was queued at that line, if any.
    explicit watched_call(const call_site* queued_at) {
        if (queued_at) [[unlikely]]
            enter(queued_at);
    }
    watched_call(const watched_call&) = delete;
    watched_call& operator=(const watched_call&) = delete;
    ~watched_call() {
        if (own_) current_call = outer_;
    }

private:
    [[gnu::cold, gnu::noinline]] void enter(const call_site* queued_at) {
        outer_ = std::exchange(current_call,
                               &own_.emplace(queued_at ? queued_at : users_line(), queued_at != nullptr));
        if (!queued_at) count_if_profiled(counted::call);
    }

    std::optional<user_call> own_;
    user_call* outer_ = nullptr;
};

/// What a piece of work is. With no name it only orders other work, and is not timed.
struct work_label {
    std::string_view name{};
    /// 0 for a copy or a fill.
    std::int64_t launches = 1;
    /// Read and written. If unknown, all the memory that it accesses counts.
    std::optional<std::int64_t> bytes{};
};

inline work_label moving(std::string_view name, std::size_t bytes) {
    return {name, 0, static_cast<std::int64_t>(bytes)};
}

/// Says more of this thread's next work than the function that submits it knows.
inline thread_local std::optional<std::int64_t> bytes_of_next_work;

} // namespace kiln::detail
