// Starts a second copy of itself, which doubles one row of this process's array in place.

#include <kiln/ipc.hpp>

#include <spawn.h>
#include <sys/wait.h>

namespace {

void double_row(std::string_view row_token, std::string_view event_token) {
    kiln::gpu_view<int> row = kiln::ipc::open<int>(row_token);
    kiln::stream::current().wait(kiln::ipc::open<kiln::event>(event_token));
    row *= 2;
    kiln::stream::current().synchronize();
}

/// A forked child could not use CUDA, so this starts a new program.
bool run_worker(std::string row_token, std::string event_token) {
    std::string program = "/proc/self/exe";
    const std::array<char*, 4> arguments{program.data(), row_token.data(), event_token.data(), nullptr};
    pid_t worker = 0;
    int status = 0;
    return ::posix_spawn(&worker, program.c_str(), nullptr, nullptr, arguments.data(), environ) == 0 &&
           ::waitpid(worker, &status, 0) == worker && status == 0;
}

} // namespace

int main(int argc, char** argv) {
    if (kiln::context::current().device().is_host()) {
        std::puts("skipped: sharing memory needs a GPU");
        return 77;
    }
    if (argc == 3) {
        double_row(argv[1], argv[2]);
        return 0;
    }
    auto table = kiln::to_gpu({1, 2, 3, 4}, {2, 2});
    const auto row = kiln::ipc::share(table(1));
    table += 10;
    const auto added = kiln::ipc::share(kiln::stream::current().record());
    if (!run_worker(row.token(), added.token())) return 1;
    fmt::print("{}\n", table);
    return table.to_vector() == std::vector{11, 12, 26, 28} ? 0 : 1;
}
