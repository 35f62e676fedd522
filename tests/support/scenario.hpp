#pragma once

// Tests that each need a process of their own. One passes if it exits with status 0 and prints nothing.

#include <sys/types.h>

#include <cstdio>
#include <string>
#include <string_view>

namespace safety {

struct registration {
    registration(std::string_view group, std::string_view name, void (*body)());
};

/// The scenario that this process runs, known before main too. Empty in the process that starts them.
std::string_view own_scenario();

/// Ends the process.
[[noreturn]] void fail(std::string_view what, const char* file, int line);

struct outcome {
    /// As waitpid gives it.
    int status = 0;
    std::string output;

    bool is_clean() const { return status == 0 && output.empty(); }
};

/// Another scenario, running in a new process with this one's environment.
class subprocess {
public:
    explicit subprocess(std::string_view scenario);
    outcome finish() const;

private:
    std::FILE* output_ = std::tmpfile();
    pid_t id_ = 0;
};

/// Runs `action` in a forked child, and returns its status. A child that hangs is ended.
int status_of_fork(void (*action)(const void*), const void* argument);

template <class Action>
int status_of_fork(const Action& action) {
    return status_of_fork([](const void* held) { (*static_cast<const Action*>(held))(); }, &action);
}

inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

/// The message of the Error that `action` throws; empty if it throws nothing.
template <class Error, class Action>
std::string message_of(Action action) {
    try {
        action();
    } catch (const Error& thrown) {
        return thrown.what();
    }
    return {};
}

} // namespace safety

#define SCENARIO_JOIN(prefix, number) prefix##number
#define SCENARIO_AT(number, group, name)                                                                     \
    static void SCENARIO_JOIN(scenario_, number)();                                                          \
    static const safety::registration SCENARIO_JOIN(registration_,                                           \
                                                    number){group, name, SCENARIO_JOIN(scenario_, number)};  \
    static void SCENARIO_JOIN(scenario_, number)()

/// CTest runs a group at a time. The group "part" holds what other scenarios start.
#define SCENARIO(group, name) SCENARIO_AT(__COUNTER__, group, name)

#define EXPECT(...) ((__VA_ARGS__) ? void() : safety::fail(#__VA_ARGS__, __FILE__, __LINE__))

#define EXPECT_CLEAN(...)                                                                                    \
    do {                                                                                                     \
        const safety::outcome ended = __VA_ARGS__;                                                           \
        if (!ended.is_clean()) safety::fail(#__VA_ARGS__ "\n" + ended.output, __FILE__, __LINE__);           \
    } while (false)
