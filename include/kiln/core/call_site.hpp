#pragma once

#include <atomic>
#include <string>

namespace kiln::detail {

/// A line of the user's program. There is one for each, and it is never destroyed.
struct call_site {
    /// Without debugging information, a program or library and an offset in it.
    std::string file;
    int line = 0;

    std::string text() const { return line > 0 ? file + ":" + std::to_string(line) : file; }
};

/// What the user has asked for, while kiln is watching.
struct user_call {
    user_call(const call_site* where, bool notes_writes) : site(where), notes_own_writes(notes_writes) {}

    const call_site* site;
    /// A statement notes exactly which elements it writes, so its launches need not.
    bool notes_own_writes;
    std::atomic<bool> has_waited{false};
};

/// The one that this thread is working for, if that is known.
inline thread_local user_call* current_call = nullptr;

} // namespace kiln::detail
