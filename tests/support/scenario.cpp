// Usage: PROGRAM [--needs-gpu] GROUP..., or KILN_SCENARIO=NAME PROGRAM for one scenario in this process.

#include "scenario.hpp"

#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <span>
#include <vector>

namespace safety {
namespace {

struct scenario {
    std::string_view group;
    std::string_view name;
    void (*body)();
};

std::vector<scenario>& scenarios() {
    static std::vector<scenario> all;
    return all;
}

bool has_gpu() {
    const char* chosen = std::getenv("KILN_DEVICE");
    if (chosen && *chosen) return std::string_view{chosen} != "host";
    void* driver = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    return driver && reinterpret_cast<int (*)(unsigned)>(::dlsym(driver, "cuInit"))(0) == 0;
}

bool run_group(std::string_view group) {
    int passed = 0;
    int failed = 0;
    for (const scenario& each : scenarios()) {
        if (each.group != group) continue;
        const outcome ended = subprocess{each.name}.finish();
        ++(ended.is_clean() ? passed : failed);
        const std::string verdict =
            ended.is_clean() ? "passed" : "FAILED with status " + std::to_string(ended.status);
        std::printf("%s: %s\n%s", verdict.c_str(), std::string{each.name}.c_str(), ended.output.c_str());
        std::fflush(stdout);
    }
    return passed > 0 && failed == 0;
}

} // namespace

registration::registration(std::string_view group, std::string_view name, void (*body)()) {
    scenarios().push_back({group, name, body});
}

std::string_view own_scenario() {
    const char* name = std::getenv("KILN_SCENARIO");
    return name ? name : "";
}

void fail(std::string_view what, const char* file, int line) {
    std::fprintf(stderr, "%s:%d: expected %s\n", file, line, std::string{what}.c_str());
    std::_Exit(1);
}

subprocess::subprocess(std::string_view scenario) {
    EXPECT(output_);
    std::string setting = "KILN_SCENARIO=" + std::string{scenario};
    std::vector<char*> variables{setting.data()};
    for (char** each = environ; *each; ++each) {
        if (!std::string_view{*each}.starts_with("KILN_SCENARIO=")) variables.push_back(*each);
    }
    variables.push_back(nullptr);
    std::array<char, 4096> program{};
    EXPECT(::readlink("/proc/self/exe", program.data(), program.size() - 1) > 0);
    const std::array<char*, 2> arguments{program.data(), nullptr};

    posix_spawn_file_actions_t redirections;
    ::posix_spawn_file_actions_init(&redirections);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
        ::posix_spawn_file_actions_adddup2(&redirections, ::fileno(output_), stream);
    EXPECT(::posix_spawn(&id_, program.data(), &redirections, nullptr, arguments.data(), variables.data()) ==
           0);
    ::posix_spawn_file_actions_destroy(&redirections);
}

outcome subprocess::finish() const {
    outcome ended;
    EXPECT(::waitpid(id_, &ended.status, 0) == id_);
    std::rewind(output_);
    for (int next = 0; (next = std::fgetc(output_)) != EOF;) ended.output += static_cast<char>(next);
    std::fclose(output_);
    return ended;
}

int status_of_fork(void (*action)(const void*), const void* argument) {
    const pid_t child = ::fork();
    if (child == 0) {
        ::alarm(60);
        action(argument);
        std::_Exit(0);
    }
    int status = 0;
    EXPECT(::waitpid(child, &status, 0) == child);
    return status;
}

} // namespace safety

int main(int argc, char** argv) {
    for (const safety::scenario& each : safety::scenarios()) {
        if (each.name != safety::own_scenario()) continue;
        // Turns a deadlock into a failure.
        ::alarm(300);
        each.body();
        return 0;
    }
    bool has_passed = argc > 1;
    for (const std::string_view argument : std::span{argv + 1, argv + argc}) {
        if (argument != "--needs-gpu") {
            has_passed = safety::run_group(argument) && has_passed;
        } else if (!safety::has_gpu()) {
            std::puts("skipped: these tests need a GPU");
            return 77;
        }
    }
    return has_passed ? 0 : 1;
}
