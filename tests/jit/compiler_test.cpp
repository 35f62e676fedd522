#include "support/nvrtc.hpp"
#include "support/scratch_folder.hpp"

#include <fstream>

using namespace kiln;
using namespace testing;
using detail::compiler;

TEST_CASE("a compile error carries NVRTC's log") {
    CHECK_REFUSED(compile_error, "kernel.cu(2)",
                  compiler{90, any_driver}.compile("\nint x = no_such_name;", {}));
}

TEST_CASE("a missing NVRTC is an error that says where kiln looked and what to install") {
    const scratch_folder folder;
    const std::string path = folder / "libnvrtc.so.13";
    const scoped_variable chosen{"KILN_NVRTC", path};
    CHECK_REFUSED(compile_error, path, compiler{90, any_driver});
    CHECK_REFUSED(compile_error, "Install the CUDA Toolkit 13", compiler{90, any_driver});

    const scoped_variable another_library{"KILN_NVRTC", "libm.so.6"};
    CHECK_REFUSED(compile_error, "it lacks nvrtcVersion", compiler{90, any_driver});
}

TEST_CASE("the cache key covers source, options, architecture and NVRTC build") {
    const compiler nvrtc{90, any_driver};
    const std::string key = cache_key(nvrtc, {"k", "source", {"-DA", "-DB"}});
    CHECK(key == cache_key(compiler{90, any_driver}, {"k", "source", {"-DA", "-DB"}}));
    CHECK(key != cache_key(nvrtc, {"k", "source ", {"-DA", "-DB"}}));
    CHECK(key != cache_key(nvrtc, {"k", "source", {"-DA-DB"}}));
    CHECK(key != cache_key(compiler{80, any_driver}, {"k", "source", {"-DA", "-DB"}}));
    CHECK(contains(key, nvrtc.build()));
}

TEST_CASE("a Tegra's cubin goes to no other GPU, and it gets no other's") {
    CHECK(compiler{102, any_driver}.target() != "sm_101");
    CHECK(compiler{87, any_driver}.target() == "sm_87");
    CHECK(detail::cubin_runs_on(100, 103));
    CHECK(!detail::cubin_runs_on(101, 103));
    CHECK(!detail::cubin_runs_on(86, 87));
}

TEST_CASE("the toolkit's headers are found where conda puts them") {
    const scratch_folder folder;
    std::filesystem::create_directories(folder / "lib");
    std::filesystem::create_directories(folder / "targets/x86_64-linux/include");
    std::ofstream{folder / "targets/x86_64-linux/include/cuda_fp16.h"} << "";
    CHECK(std::filesystem::equivalent(detail::toolkit_headers_beside(folder / "lib/libnvrtc.so.13"),
                                      folder / "targets/x86_64-linux/include"));
}
