// The kernel caches among threads, processes and broken disks, and the search for NVRTC.

#include "support/own_kernels.hpp"
#include "support/scratch_folder.hpp"

#include <kiln/kiln.hpp>

#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <latch>
#include <thread>

using namespace kiln;
using namespace safety;
using testing::scoped_variable;
using testing::scratch_folder;
namespace fs = std::filesystem;

namespace {

/// Runs a kernel that exists only for that number, and checks its result.
void run_kernel(int number) {
    const device_ptr<int> result{1};
    launch(stream::current(),
           fmt::format(R"(extern "C" __global__ void run(int* out) {{ *out = {}; }})", number), 1,
           result.get());
    std::array seen{0};
    copy(result, seen);
    EXPECT(seen[0] == number);
}

/// A write that passes 100 bytes then stops there, and raises SIGXFSZ.
void limit_file_size() {
    for (const auto& [resource, most] : {std::pair{RLIMIT_FSIZE, rlim_t{100}}, {RLIMIT_CORE, 0}}) {
        rlimit limit{};
        ::getrlimit(resource, &limit);
        limit.rlim_cur = most;
        EXPECT(::setrlimit(resource, &limit) == 0);
    }
}

std::ptrdiff_t count_files(const scratch_folder& folder, std::string_view part) {
    return std::count_if(fs::directory_iterator{folder.path()}, {},
                         [&](const auto& file) { return contains(file.path().filename().string(), part); });
}

// NVRTC of these major versions is on no machine, so only what a test installs can be found.
constexpr int newer_major = 91;
constexpr int older_major = 90;

fs::path install_nvrtc(const fs::path& folder, const std::string& name) {
    fs::create_directories(folder);
    fs::copy_file(detail::environment("KILN_NVRTC"), folder / name);
    return folder / name;
}

fs::path install_nvrtc(const fs::path& folder, int major) {
    return install_nvrtc(folder, fmt::format("libnvrtc.so.{}", major));
}

void search_nvrtc(int driver_major) {
    const scoped_variable unchosen{"KILN_NVRTC", std::nullopt};
    detail::nvrtc_library::open(driver_major);
}

bool is_loaded(const fs::path& library) { return ::dlopen(library.c_str(), RTLD_NOW | RTLD_NOLOAD); }

} // namespace

SCENARIO("part", "compile a kernel") {
    run_kernel(1);
    EXPECT(stats().compiles == 1 && stats().disk_hits == 0);
}

SCENARIO("part", "read a kernel from the disk") {
    run_kernel(1);
    EXPECT(stats().compiles == 0 && stats().disk_hits == 1);
}

SCENARIO("part", "run three kernels") {
    for (const int number : {1, 2, 3}) run_kernel(number);
}

SCENARIO("part", "die while storing a kernel") {
    const detail::compiler nvrtc{90, 13};
    const detail::kernel_source source{
        "run", R"(extern "C" __global__ void run(int* out) { *out = 2; })", {}};
    const std::string image = nvrtc.compile(source.text, source.options);
    limit_file_size();
    detail::disk_cache{detail::disk_cache::folder_from_environment(), 1 << 20}.store(cache_key(nvrtc, source),
                                                                                     image);
}

SCENARIO("part", "find NVRTC on the loader's path") {
    search_nvrtc(newer_major);
    EXPECT(is_loaded(fs::path{detail::environment("LD_LIBRARY_PATH")} / "libnvrtc.so.91"));
}

SCENARIO("cache", "a truncated, flipped or foreign entry is recompiled and replaced") {
    const scratch_folder folder;
    const scoped_variable cache{"KILN_CACHE_DIR", folder.path()};
    EXPECT_CLEAN(subprocess{"compile a kernel"}.finish());
    const fs::path entry = *fs::directory_iterator{folder.path()};
    const std::string intact = testing::read_file(entry);
    std::string flipped = intact;
    flipped[flipped.size() / 2] ^= 1;

    for (const std::string& damaged :
         {intact.substr(0, intact.size() / 2), flipped, std::string{"foreign"}}) {
        testing::write_file(entry, damaged);
        EXPECT_CLEAN(subprocess{"compile a kernel"}.finish());
        EXPECT_CLEAN(subprocess{"read a kernel from the disk"}.finish());
    }
}

SCENARIO("cache", "a read-only or missing home only costs time") {
    const scoped_variable no_folder{"KILN_CACHE_DIR", std::nullopt};
    const scoped_variable no_root{"XDG_CACHE_HOME", std::nullopt};
    // Unlike a folder without write permission, /proc refuses root too.
    for (const auto& home : {std::optional<std::string>{"/proc"}, std::optional<std::string>{}}) {
        const scoped_variable chosen{"HOME", home};
        EXPECT_CLEAN(subprocess{"compile a kernel"}.finish());
    }
}

SCENARIO("cache", "a full disk is a miss, and leaves no file") {
    const scratch_folder folder;
    EXPECT(status_of_fork([&] {
               std::signal(SIGXFSZ, SIG_IGN);
               limit_file_size();
               detail::disk_cache cache{folder.path(), 1 << 20};
               cache.store("key", std::string(1000, 'x'));
               EXPECT(!cache.find("key"));
           }) == 0);
    EXPECT(folder.count() == 0);
}

SCENARIO("cache", "8 processes share an empty folder while 3 of them are killed in mid-write") {
    const scratch_folder folder;
    const scoped_variable cache{"KILN_CACHE_DIR", folder.path()};
    const auto is_doomed = [](std::size_t i) { return i % 3 == 0; };
    std::vector<subprocess> processes;
    for (std::size_t i = 0; i < 8; ++i)
        processes.emplace_back(is_doomed(i) ? "die while storing a kernel" : "run three kernels");
    for (std::size_t i = 0; i < 8; ++i) {
        if (is_doomed(i))
            EXPECT(WTERMSIG(processes[i].finish().status) == SIGXFSZ);
        else
            EXPECT_CLEAN(processes[i].finish());
    }
    EXPECT(count_files(folder, "draft") == 3 && count_files(folder, ".kiln-kernel") == 3);
    for (const int number : {1, 2, 3}) run_kernel(number);
    EXPECT(stats().compiles == 0);
}

SCENARIO("cache", "threads that ask for one kernel at once compile it once") {
    const scratch_folder folder;
    const scoped_variable cache{"KILN_CACHE_DIR", folder.path()};
    std::latch start{16};
    std::vector<std::jthread> threads(16);
    for (std::jthread& each : threads) {
        each = std::jthread{[&] {
            start.arrive_and_wait();
            run_kernel(1);
        }};
    }
    threads.clear();
    EXPECT(stats().compiles == 1 && stats().disk_hits == 0);
}

SCENARIO("cache", "a statement's new kernels are compiled together, once, and a failure is reported") {
    const scratch_folder folder;
    const scoped_variable cache{"KILN_CACHE_DIR", folder.path()};
    const auto broken = elementwise<int(int)>("broken", "(int a) { return a + missing; }");
    const auto a = to_gpu({1, 2, 3}), b = to_gpu({4, 5}), c = to_gpu({6});

    const std::string log = message_of<compile_error>([&] { eval(broken(a), b * b, -c); });
    EXPECT(contains(log, "missing") && stats().launches == 0);
    EXPECT(stats().compiles == (detail::usable_cores() > 1 ? 2 : 0));

    const auto [sums, squares, negated] = eval(a + a, b * b, -c);
    EXPECT(stats().compiles == 3 && stats().disk_hits == 0);
    EXPECT(sums.to_vector().back() == 6 && squares.to_vector().back() == 25 && negated.item() == -6);
}

SCENARIO("search", "NVRTC is found under CUDA_HOME, CUDA_PATH and a conda prefix, with its builtins") {
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
        for (const char* below : {"lib", "lib64"}) {
            const scratch_folder root;
            const fs::path library = install_nvrtc(root / below, newer_major);
            const fs::path builtins = install_nvrtc(root / below, "libnvrtc-builtins.so.13.0");
            const scoped_variable chosen{variable, root.path()};
            search_nvrtc(newer_major);
            EXPECT(is_loaded(library) && is_loaded(builtins));
        }
    }
}

SCENARIO("search", "NVRTC is found on the loader's path") {
    const scratch_folder folder;
    install_nvrtc(folder.path(), newer_major);
    const scoped_variable path{"LD_LIBRARY_PATH", folder.path()};
    EXPECT_CLEAN(subprocess{"find NVRTC on the loader's path"}.finish());
}

SCENARIO("search", "the newest NVRTC that the driver can serve wins, wherever it is") {
    const scratch_folder early;
    const scratch_folder late;
    const scoped_variable first_place{"CUDA_HOME", early.path()};
    const scoped_variable later_place{"CONDA_PREFIX", late.path()};
    const fs::path too_new = install_nvrtc(early / "lib", newer_major + 1);
    const fs::path older = install_nvrtc(early / "lib", older_major);
    const fs::path newer = install_nvrtc(late / "lib", newer_major);
    search_nvrtc(newer_major);
    EXPECT(is_loaded(newer) && !is_loaded(older) && !is_loaded(too_new));
}

SCENARIO("search", "with no NVRTC the error lists every place, and what to install") {
    const scoped_variable home{"CUDA_HOME", "/no/home"};
    const scoped_variable path{"CUDA_PATH", "/no/path"};
    const scoped_variable conda{"CONDA_PREFIX", "/no/conda"};
    const std::string message = message_of<compile_error>([] { search_nvrtc(12); });
    if (message.empty()) return EXPECT(is_loaded("libnvrtc.so.12"));

    for (const char* part :
         {"Install the CUDA Toolkit 12", "  libnvrtc.so.12", "/no/home/lib64/libnvrtc.so.12", "/no/path/lib/",
          "/usr/local/cuda/lib64/", "/no/conda/lib/"}) {
        EXPECT(contains(message, part));
    }
#ifdef KILN_NVRTC_DIR
    EXPECT(contains(message.substr(message.rfind('\n')), KILN_NVRTC_DIR));
#endif
}
