// Modules, their launches and caches, and textures.

#include "support/check.hpp"
#include "support/raw_cuda.hpp"
#include "support/scratch_folder.hpp"
#include "support/sources.hpp"

#include <kiln/jit/included_files.hpp>
#include <kiln/jit/linker.hpp>
#include <kiln/jit/stored_compiler.hpp>
#include <kiln/shapes.hpp>

#include <numbers>

using namespace kiln;
using namespace testing;

namespace {

struct affine {
    float factor;
    int shift;
};

const detail::compiler& nvrtc() {
    static const detail::compiler for_h100{90, 13};
    return for_h100;
}

std::vector<std::string> readable(std::vector<std::string> symbols) {
    for (std::string& each : symbols) each = detail::image_symbols::readable(each);
    std::sort(symbols.begin(), symbols.end());
    return symbols;
}

int result_of(const kernel_module& module) {
    auto out = zeros<int>({});
    module.kernel("answer").launch({}, out);
    return out.item();
}

constexpr std::string_view answer = R"(#include "value.cuh"
extern "C" __global__ void answer(int* out) { *out = VALUE + EXTRA; })";

} // namespace

// With the real NVRTC, which needs no GPU.

TEST_CASE("a cubin and PTX both tell their kernels and variables", "[nvrtc]") {
    const std::string source = std::string{sources::basics} + std::string{sources::variables} + R"(
        namespace deep { __managed__ int count; __global__ void wave(double* x) { *x = sin(*x) + count++; } })";
    for (const char* target : {"-arch=sm_75", "-arch=sm_90", "-arch=compute_80"}) {
        const detail::compiled_program compiled =
            nvrtc().compile_with_toolkit({"module.cu", source, {target}, {}, {"add<short, 2>"}});
        const detail::image_symbols symbols{compiled.image};
        CHECK(readable(symbols.kernels) == std::vector<std::string>{"add<short, 2>", "apply", "deep::wave",
                                                                    "place", "reverse", "scale", "weigh"});
        CHECK(readable(symbols.variables) == std::vector<std::string>{"calls", "deep::count", "weights"});
        CHECK(symbols.has_writable_variables);
        CHECK(compiled.symbols.at(0).second == "_Z3addIsLi2EEvPT_");
    }
    const std::string constants_only = "__constant__ float k; __global__ void f(float* x) { *x = sinf(k); }";
    CHECK(!detail::image_symbols{nvrtc().compile(constants_only, {})}.has_writable_variables);
}

TEST_CASE("a module may use textures and the toolkit's headers", "[nvrtc]") {
    std::string source = "#include <cuda_fp16.h>\n" + std::string{sources::sampling};
    // CUDA 13 keeps libcu++ in a folder of its own.
    if (std::filesystem::exists(nvrtc().toolkit_headers() + "/cccl")) source += "#include <cuda/std/cstdint>";
    CHECK(detail::image_symbols{nvrtc().compile_with_toolkit({"module.cu", source}).image}.kernels.size() ==
          6);
}

TEST_CASE("the constants of the toolkit's headers are not a module's variables", "[nvrtc]") {
    std::string source = "__device__ int own;\n__global__ void run() { own = 1; }\n";
    // The CUB of CUDA 12.0 includes the host's headers, which NVRTC cannot read.
    source.insert(
        0,
        "#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1209 && __has_include(<cub/version.cuh>)\n"
        "#include <cub/block/block_reduce.cuh>\n#endif\n");
    for (const char* header : {"cuda/std/complex", "cuda/barrier", "cooperative_groups.h", "curand_kernel.h"})
        source.insert(0, fmt::format("#if __has_include(<{0}>)\n#include <{0}>\n#endif\n", header));
    const detail::image_symbols symbols{nvrtc().compile_with_toolkit({"module.cu", source}).image};
    CHECK(readable(symbols.variables) == std::vector<std::string>{"own"});
}

TEST_CASE("layers compile, and so do kernels that launch kernels", "[nvrtc]") {
    CHECK(detail::image_symbols{nvrtc().compile(std::string{sources::layers}, {})}.kernels.size() == 3);
    const auto part = [](std::string_view source, const char* target,
                         std::vector<std::string> templates = {}) {
        return detail::link_input{
            "part", nvrtc()
                        .compile_with_toolkit(
                            {"part.cu", std::string{source}, {"-rdc=true", target}, {}, std::move(templates)})
                        .image};
    };
    for (const auto& [target, kind] :
         {std::pair{"-arch=sm_90", CU_JIT_INPUT_CUBIN}, {"-arch=compute_80", CU_JIT_INPUT_PTX}}) {
        CHECK(part(sources::nesting, target, {"spawn<3>"}).may_call_device_runtime());
        const detail::link_input plain = part(sources::caller, target);
        CHECK(plain.kind == kind);
        CHECK(!plain.may_call_device_runtime());
    }
}

TEST_CASE("a part must be whole relocatable code", "[nvrtc]") {
    using part = kernel_module::part;
    const std::string source{sources::callee};
    const std::string relocatable = nvrtc().compile(source, std::vector<std::string>{"-rdc=true"});
    const std::string stored = part::from_binary(relocatable).binary();
    CHECK(detail::unpack_module(part::from_binary(stored).binary()).image == relocatable);
    CHECK_REFUSED(value_error, "linked already", part::from_binary(nvrtc().compile(source, {})));
    CHECK_REFUSED(value_error, "cut short", part::from_binary(relocatable.substr(0, relocatable.size() / 2)));
    CHECK_REFUSED(value_error, "no GPU code", part::from_binary(source));
    CHECK_REFUSED(io_error, "'/no/such.a'", part::from_file("/no/such.a"));
    CHECK_REFUSED(value_error, "no parts", kernel_module::link({}));
}

TEST_CASE("a compile error names the user's own file and line", "[nvrtc]") {
    const scratch_folder folder;
    write_file(folder / "beside.cuh", "\n\nint x = no_such_name;");
    CHECK_REFUSED(compile_error, "beside.cuh(3)",
                  nvrtc().compile_with_toolkit({folder / "main.cu", "#include \"beside.cuh\""}));
    CHECK_REFUSED(compile_error, "module.cu(2)",
                  nvrtc().compile_with_toolkit(
                      {"module.cu", "#include <held.h>\nheld y = ;", {}, {{"held.h", "using held = int;"}}}));
}

TEST_CASE("a binary that is cut short or altered never reaches the driver", "[nvrtc]") {
    const detail::compiled_program compiled =
        nvrtc().compile_with_toolkit({"module.cu", std::string{sources::basics}, {}, {}, {"add<int, 1>"}});
    const std::string packed = detail::pack_module(compiled);
    CHECK(detail::unpack_module(packed).image == compiled.image);
    CHECK(detail::unpack_module(packed).symbols == compiled.symbols);

    const auto read = [](const std::string& bytes) {
        return detail::image_symbols{detail::unpack_module(bytes).image};
    };
    for (const std::string& whole : {packed, compiled.image}) {
        for (std::size_t kept = 0; kept < whole.size(); kept += kept < 64 ? 1 : 97)
            CHECK_REFUSED(value_error, "pass all the bytes", read(whole.substr(0, kept)));
    }
    std::string flipped = packed;
    flipped[flipped.size() / 2] ^= 1;
    CHECK_REFUSED(value_error, "cut short or altered", read(flipped));
    CHECK_REFUSED(value_error, "another version", read("kiln-module 2 0\n"));
    CHECK_REFUSED(value_error, "not for a GPU", read(read_file("/proc/self/exe").substr(0, 64)));
    CHECK_REFUSED(value_error, "no GPU code", read(std::string{sources::basics}));
}

TEST_CASE("every file that a module may include counts for its cache entry", "[nvrtc]") {
    const scratch_folder folder;
    std::filesystem::create_directory(folder / "sub");
    write_file(folder / "first.cuh", "  #  include <sub/second.cuh>");
    write_file(folder / "sub/second.cuh", "#include \"third.cuh\"\n#include \"../first.cuh\"");
    const std::string path = folder.path();
    for (const auto& options :
         std::vector<std::vector<std::string>>{{"-I" + path},
                                               {"-I", path},
                                               {"--include-path=" + path},
                                               {"-I" + path, "-include", "first.cuh"}}) {
        const detail::program_source source{"module.cu", options.size() == 3 ? "" : "#include \"first.cuh\"",
                                            options};
        write_file(folder / "sub/third.cuh", "1");
        const auto before = detail::included_files::digest(source);
        REQUIRE(before);
        CHECK(detail::included_files::digest(source) == before);
        CHECK(!contains(*before, path));
        write_file(folder / "sub/third.cuh", "2");
        CHECK(detail::included_files::digest(source) != before);
    }
    CHECK(!detail::included_files::digest({"module.cu", "#include CHOSEN"}));
}

TEST_CASE("with no NVRTC, the cache serves what suits the GPU", "[nvrtc]") {
    const scratch_folder folder;
    const scoped_variable cache{"KILN_CACHE_DIR", folder.path()};
    detail::stored_compiler{80, 13}.store("recipe", "image");
    const scoped_variable none{"KILN_NVRTC", folder / "missing"};
    const auto image_for = [](int architecture) {
        std::string found;
        detail::stored_compiler{architecture, 13}.load_stored(
            "recipe", [&](const std::string& image) { found = image; });
        return found;
    };
    CHECK(image_for(80) == "image");
    CHECK(image_for(86) == "image");
    CHECK(image_for(75).empty());
    CHECK(image_for(90).empty());
}

TEST_CASE("the host device says why it has no modules or textures", "[nvrtc]") {
    const stream_scope on{stream{context{device::host()}}};
    CHECK_REFUSED(unsupported, "the host device cannot run CUDA C++", kernel_module{sources::basics});
    CHECK_REFUSED(unsupported, "the host device cannot run CUDA C++",
                  kernel_module::from_binary(std::string{"x"}));
    CHECK_REFUSED(unsupported, "no texture hardware", texture<float>{ones<float>({2})});
    CHECK_REFUSED(unsupported, "no texture hardware", texture<float>::over(ones<float>({2})));
    CHECK_REFUSED(unsupported, "no texture hardware", surface<float>{shape{2, 2}});
    CHECK_REFUSED(unsupported, "no texture hardware", surface<float>::layered({2, 2}));
    CHECK_REFUSED(unsupported, "cannot run CUDA C++", kernel_module::part{sources::callee});
    CHECK_REFUSED(io_error, "'/no/such.cu'", kernel_module::from_file("/no/such.cu"));
    CHECK_REFUSED(value_error, "the source holds a NUL", kernel_module{std::string_view{"a\0b", 3}});
}

// Users ship these bytes, so the file must never be regenerated.
TEST_CASE("a binary of format 1 still opens", "[nvrtc]") {
    const auto stored =
        detail::unpack_module(detail::input_file{"reading", KILN_STORED_MODULE}.read_up_to(1 << 20));
    REQUIRE(stored.symbols.size() == 1);
    CHECK(stored.symbols[0].first == "add<3>");
    CHECK(contains(stored.image, ".entry " + stored.symbols[0].second + "("));
}

// On a GPU, or the stand-in.

TEST_CASE("a kernel takes arrays, views, device_ptrs, numbers and structs", "[gpu]") {
    const kernel_module m{sources::basics, {"-DN=4"}};
    gpu_array<float> in = counting<float>({4});
    auto out = zeros<float>({2, 4});
    const std::uint64_t before = stats().launches;
    m.kernel("scale").launch({.grid = 1, .block = 256, .shared_bytes = 0}, out(1), std::as_const(in), 2.0F,
                             4);
    CHECK_UNBATCHED(stats().launches == before + 1);
    CHECK_ELEMENTS(out, 0, 0, 0, 0, 0, 2, 4, 6);

    device_ptr<float> plain{2};
    plain.fill(3);
    m.kernel("apply").launch({.block = plain.size()}, plain, affine{2, 1});
    CHECK_ELEMENTS(view_of(plain), 7, 7);

    auto places = zeros<int>({2, 4, 6});
    m.kernel("place").launch({.grid = {2, 2, 2}, .block = {3, 2}}, places);
    CHECK_ELEMENTS(places(1, 3), 130, 131, 132, 133, 134, 135);

    gpu_array<float> nothing;
    m.kernel("scale").launch({.grid = nothing.size(), .block = 256}, nothing, nullptr, 2.0F, 0);
}

TEST_CASE("a launch takes part in stream order, and keeps its module loaded", "[gpu]") {
    const never_finishing_unasked slow_device;
    gpu_array<float> in = counting<float>({3}) + 1;
    auto out = zeros<float>({3});
    {
        const stream_scope on{stream{}};
        kernel_module{sources::basics}.kernel("scale").launch({.block = 3}, out, std::as_const(in), 10.0F, 3);
    }
    in = 0;
    CHECK_ELEMENTS(out, 10, 20, 30);

    if (const stand_in::controls* controls = stand_in::find_controls()) {
        const std::int64_t loaded = controls->live_modules;
        context::current().synchronize();
        CHECK(controls->live_modules < loaded);
    }
}

TEST_CASE("a launch that cannot be right is refused", "[gpu]") {
    const kernel_module m{sources::basics};
    const kernel scale = m.kernel("scale");
    auto a = zeros<float>({2, 2});
    if (state_of(m.context()).native.driver->parameter_info.exists()) {
        CHECK_REFUSED(value_error, "kernel scale: it takes 4 arguments, and got 3",
                      scale.launch({}, a, a, 1.0F));
        CHECK_REFUSED(value_error, "argument 3 has 8 bytes, and its parameter 4",
                      scale.launch({}, a, a, 1.0, 4));
    }
    CHECK_REFUSED(value_error, "argument 2 is a view that is not contiguous",
                  scale.launch({}, a, transpose(a), 1.0F, 4));
    CHECK_REFUSED(value_error, "(1, 65536, 1) blocks", scale.launch({.grid = {1, 65536}}, a, a, 1.0F, 4));
    CHECK_REFUSED(value_error, "(-1, 1, 1) blocks", scale.launch({.grid = -1}, a, a, 1.0F, 4));
    CHECK_REFUSED(value_error, "(64, 32, 1) threads", scale.launch({.block = {64, 32}}, a, a, 1.0F, 4));
    CHECK_REFUSED(value_error, "dynamic shared memory",
                  scale.launch({.shared_bytes = 1 << 20}, a, a, 1.0F, 4));
    device_ptr<float> elsewhere{4, context{device::host()}};
    CHECK_REFUSED(value_error, "argument 1 is on host", scale.launch({}, elsewhere, a, 1.0F, 4));
    CHECK_REFUSED(value_error, "no kernel named scales; the module has", m.kernel("scales"));
    CHECK_REFUSED(value_error, "no variable named scale; the module has none", m.global<int>("scale"));
    static_assert(!launch_argument<expr<float>> && !launch_argument<std::vector<float>&>);
}

TEST_CASE("a kernel gets more than 48 KiB of shared memory by asking, and tells its occupancy", "[gpu]") {
    const kernel reverse = kernel_module{sources::basics}.kernel("reverse");
    constexpr int count = 15 << 10;
    gpu_array<int> data = counting({count});
    reverse.launch({.block = reverse.best_block_size(4 * count), .shared_bytes = 4 * count}, data, count);
    CHECK_ELEMENTS(data(slice{0, 2}), count - 1, count - 2);

    CHECK(reverse.attributes().max_threads_per_block == 1024);
    CHECK(reverse.attributes().registers_per_thread > 0);
    CHECK(reverse.blocks_per_multiprocessor(128) > reverse.blocks_per_multiprocessor(128, 4 * count));
}

TEST_CASE("each module has variables of its own, which are ordered with its launches", "[gpu]") {
    const never_finishing_unasked slow_device;
    const kernel_module m{sources::variables, {}, {.templates = {"set_calls<5>"}}};
    const kernel_module twin{sources::variables, {}, {.templates = {"set_calls<5>"}}};
    copy(std::array{2.0F, 3.0F, 4.0F}, m.global<float>("weights"));
    gpu_array<float> first = counting<float>({3});
    gpu_array<float> second = counting<float>({3});
    for (gpu_array<float>* each : {&first, &second}) {
        const stream_scope on{stream{}};
        m.kernel("weigh").launch({.block = 3}, *each);
    }
    m.global<float>("weights").fill(0);
    CHECK_ELEMENTS(second, 0, 3, 8);
    CHECK_ELEMENTS(view_of(m.global<int>("calls")), 12);
    CHECK_ELEMENTS(view_of(twin.global<int>("calls")), 10);

    m.kernel("set_calls< 5 >").launch({});
    CHECK_ELEMENTS(view_of(m.global<int>("calls")), 5);
    CHECK_REFUSED(value_error, R"({.templates = {"set_calls<6>"}})", m.kernel("set_calls<6>"));
    CHECK_REFUSED(value_error, "weights has 12 bytes", m.global<double>("weights"));
}

TEST_CASE("a template is compiled when it is asked for, and travels in the binary", "[gpu]") {
    const kernel_module m{sources::basics};
    const kernel scale = m.kernel("scale");
    auto data = to_gpu({1.0F, 2.0F});
    m.kernel("add<float, 3>").launch({.block = 2}, data);
    scale.launch({.block = 2}, data, data, 2.0F, 2);

    const std::string binary = m.binary();
    const std::vector<unsigned char> shipped(binary.begin(), binary.end());
    const std::uint64_t compiles = stats().compiles;
    const kernel_module loaded = kernel_module::from_binary(shipped);
    loaded.kernel("add<float, 3>").launch({.block = 2}, data);
    CHECK_ELEMENTS(data, 11, 13);
    CHECK(stats().compiles == compiles);
    CHECK_REFUSED(value_error, "no kernel named add<int, 3>", loaded.kernel("add<int, 3>"));
}

TEST_CASE("a changed header or option recompiles, and nothing else does", "[gpu]") {
    const scratch_folder folder;
    const std::string path = write_file(folder / "answer.cu", answer);
    write_file(folder / "value.cuh", "#define VALUE 40");
    CHECK(result_of(kernel_module::from_file(path, {"-DEXTRA=2"})) == 42);
    const statistics before = stats();
    CHECK(result_of(kernel_module::from_file(path, {"-DEXTRA=2"})) == 42);
    CHECK((stats().compiles == before.compiles && stats().disk_hits == before.disk_hits));

    CHECK(result_of(kernel_module::from_file(path, {"-DEXTRA=3"})) == 43);
    write_file(folder / "value.cuh", "#define VALUE 50");
    CHECK(result_of(kernel_module::from_file(path, {"-DEXTRA=3"})) == 53);
    for (const int value : {60, 70}) {
        const module_extras extras{.headers = {{"value.cuh", fmt::format("#define VALUE {}", value)}}};
        CHECK(result_of(kernel_module{answer, {"-DEXTRA=3"}, extras}) == value + 3);
    }
}

TEST_CASE("a kernel computes with the C library's types, constants and functions", "[gpu]") {
    auto out = zeros<double>({8});
    kernel_module{sources::c_library}.kernel("use_c").launch({}, out, 4.0F, 5U);
    CHECK_ELEMENTS(out, std::numbers::pi, std::numbers::sqrt2, 2, 0x1p40 + 5, -HUGE_VAL, 1, 1, -0x1p31);
    CHECK_REFUSED(compile_error, "time.h", kernel_module{"#include <time.h>"});
}

TEST_CASE("linked parts share functions and variables, and each link has its own", "[gpu]") {
    using part = kernel_module::part;
    const scratch_folder folder;
    const part caller{sources::caller};
    const part callee = part::from_file(write_file(folder / "callee.cu", sources::callee));
    const kernel_module m = kernel_module::link({caller, callee});
    const std::uint64_t compiles = stats().compiles;
    const kernel_module twin = kernel_module::link(
        {part::from_file(write_file(folder / "callee.cubin", detail::unpack_module(callee.binary()).image)),
         part{sources::caller}});
    CHECK(stats().compiles == compiles);

    auto data = to_gpu({1.F, 2.F});
    m.global<int>("uses").fill(10);
    m.kernel("call").launch({.block = 2}, data);
    CHECK_ELEMENTS(data, 12, 14);
    twin.kernel("call").launch({.block = 2}, data);
    kernel_module::from_binary(m.binary()).kernel("call").launch({.block = 2}, data);
    CHECK_ELEMENTS(data, 51, 59);

    const kernel_module alone{std::string{sources::caller} + std::string{sources::callee}, {"-rdc=true"}};
    alone.kernel("call").launch({.block = 2}, data);
    CHECK_ELEMENTS(data, 103, 119);
    CHECK_REFUSED(
        compile_error, "twice",
        kernel_module::link({caller, callee, part{"__device__ float twice(float x) { return x; }"}}));
}

TEST_CASE("the linker names what is missing, and takes PTX", "[real_gpu]") {
    using part = kernel_module::part;
    CHECK_REFUSED(compile_error, "twice", kernel_module::link({part{sources::caller}}));
    auto data = to_gpu({1.F, 2.F});
    kernel_module::link({part{sources::caller}, part{sources::callee, {"-arch=compute_75"}}})
        .kernel("call")
        .launch({.block = 2}, data);
    CHECK_ELEMENTS(data, 3, 5);
}

TEST_CASE("work that follows a kernel follows the kernels that it launched", "[real_gpu]") {
    const kernel_module alone{sources::nesting, {"-rdc=true"}};
    const kernel_module linked =
        kernel_module::link({kernel_module::part{sources::nesting, {}, {.templates = {"spawn<3>"}}}});
    for (const kernel_module& m : {alone, linked, kernel_module::from_binary(linked.binary())}) {
        auto data = zeros<int>({2, 3});
        const kernel spawn = m.kernel("spawn<3>");
        const auto step = [&] {
            spawn.launch({.block = 2}, data);
            data -= 1;
        };
        step();
        CHECK_ELEMENTS(data, -1, -2, -3, -11, -12, -13);
        data = 0;
        graph::record(step).launch();
        CHECK_ELEMENTS(data, -1, -2, -3, -11, -12, -13);
    }
}

TEST_CASE("layers are filtered, written and copied each by itself", "[gpu]") {
    const kernel_module m{sources::layers};
    const texture_options linear{.filter = texture_filter::linear};
    auto out = zeros<float>({2, 2});
    m.kernel("sample_layers")
        .launch({.block = 2}, out, texture<float>::layered(counting<float>({2, 2, 3}), linear),
                texture<float>::layered(counting<float>({2, 3}), linear), 1.0F, 1.0F);
    CHECK_ELEMENTS(out, 2, 0.5, 8, 3.5);

    const auto planes = surface<float>::layered(counting<float>({2, 2, 3}));
    const auto lines = surface<float>::layered({2, 3});
    m.kernel("mark_layers").launch({.block = {3, 2, 2}}, planes, lines);
    CHECK_ELEMENTS(planes.to_array(), 0, 1, 2, 3, 4, 5, 106, 107, 108, 109, 110, 111);
    CHECK_ELEMENTS(lines.to_array(), 0, 1, 2, 10, 11, 12);
    m.kernel("sample_layers")
        .launch({.block = 2}, out, texture<float>{planes}, texture<float>{lines}, 2.5F, 1.5F);
    CHECK_ELEMENTS(out, 5, 2, 111, 12);

    const gpu_array<double> thirds = counting<double>({2, 2, 3}) / 3;
    auto one = zeros<double>({});
    m.kernel("fetch_double")
        .launch({}, one, texture<int, 2>::layered(view_as<int>(expand_dims(thirds, -1))), 1, 1, 1);
    CHECK(one.item() == 10.0 / 3);

    CHECK(surface<float>::layered({1, 4}).shape() == shape{1, 4});
    CHECK_REFUSED(shape_error, "2 to 3 axes", surface<float>::layered({4}));
    CHECK_REFUSED(shape_error, "then one of 2 channels", texture<float, 2>::layered(out));
    CHECK_REFUSED(shape_error, "beyond this GPU's limits", surface<float>::layered({1 << 16, 2, 2}));
}

TEST_CASE("a texture filters, and addresses what lies beyond its edge", "[gpu]") {
    const kernel along_line = kernel_module{sources::sampling}.kernel("along_line");
    const auto sampled = [&](const texture_options& options, std::initializer_list<float> places) {
        auto out = empty<float>({places.size()});
        along_line.launch({.block = places.size()}, out,
                          texture<float>{to_gpu({10.F, 20.F, 30.F, 40.F}), options}, to_gpu(places));
        return out;
    };
    CHECK_ELEMENTS(sampled({}, {-3, 1.9F, 9}), 10, 20, 40);
    CHECK_ELEMENTS(sampled({.filter = texture_filter::linear}, {0.5F, 1, 2.75F}), 10, 15, 32.5);
    CHECK_ELEMENTS(sampled({.address = texture_address::border}, {-3, 1.9F, 9}), 0, 20, 0);
    CHECK_ELEMENTS(
        sampled({.address = texture_address::wrap, .normalized_coordinates = true}, {0.3F, 1.1F, -0.1F}), 20,
        10, 40);
    CHECK_ELEMENTS(
        sampled({.address = texture_address::mirror, .normalized_coordinates = true}, {0.3F, 1.1F, -0.1F}),
        20, 40, 10);
}

TEST_CASE("a kernel takes several textures, of any dimensions and channels", "[gpu]") {
    const kernel_module m{sources::sampling};
    auto out = zeros<float>({6});
    const texture<float> plane{counting<float>({3, 5}), {.address_y = texture_address::border}};
    const texture<float> volume{100 * counting<float>({2, 3, 5})};
    m.kernel("add_two").launch({}, out(0), plane, volume, 4.5F, 1.5F, 1.5F);
    m.kernel("add_two").launch({}, out(1), plane, volume, 9.5F, 9.5F, 0.5F);
    CHECK_ELEMENTS(out(slice{0, 2}), 9 + 2400, 0 + 1400);

    const texture<int, 2> pairs{counting({2, 3, 2})};
    const texture<std::uint8_t, 4> colours{to_gpu<std::uint8_t>({9, 9, 9, 9, 255, 0, 255, 0}, {1, 2, 4}),
                                           {.normalized_values = true}};
    m.kernel("channels").launch({}, out, pairs, colours, 1, 1);
    CHECK_ELEMENTS(out, 8, 9, 1, 0, 1, 0);
}

TEST_CASE("a texture over an array or a surface sees later writes, in order", "[gpu]") {
    const never_finishing_unasked slow_device;
    const kernel_module m{sources::sampling};
    auto out = zeros<float>({3});
    auto rows = zeros<float>({2, 16});
    surface<float> image{counting<float>({2, 3})};
    const auto line = texture<float>::over(rows(0));
    const auto plane = texture<float>::over(rows(all, slice{0, 3}));
    const texture<float> volume{zeros<float>({1, 1, 1})};
    {
        const stream_scope on{stream{}};
        rows = counting<float>({2, 16}) + 1;
        m.kernel("double_up").launch({.block = {3, 2}}, image);
    }
    m.kernel("fetch").launch({.block = 3}, out, line);
    CHECK_ELEMENTS(out, 1, 2, 3);
    m.kernel("add_two").launch({}, out(0), plane, volume, 7.5F, 1.5F, 0.5F);
    m.kernel("add_two").launch({}, out(1), texture<float>{image}, volume, 2.5F, 1.5F, 0.5F);
    CHECK_ELEMENTS(out, 19, 10, 3);

    CHECK_ELEMENTS(image.to_array(), 0, 2, 4, 6, 8, 10);
    image.assign(to_gpu({1.F, 2.F, 3.F}));
    CHECK_ELEMENTS(image.to_array(), 1, 2, 3, 1, 2, 3);
}

TEST_CASE("a texture refuses what the hardware would ignore or cannot do", "[gpu]") {
    const auto rows = zeros<float>({4, 7});
    CHECK_REFUSED(shape_error, "then one of 4 channels", texture<float, 4>{rows});
    CHECK_REFUSED(shape_error, "1 to 3 axes", surface<float>{shape{1, 1, 1, 1}});
    CHECK_REFUSED(shape_error, "beyond this GPU's limits", surface<float>{shape{2, 1 << 24}});
    CHECK_REFUSED(value_error, "need normalized_coordinates",
                  texture<float>{rows, {.address = texture_address::wrap}});
    CHECK_REFUSED(value_error, "integers cannot be filtered",
                  texture<int>{counting({2}), {.filter = texture_filter::linear}});
    CHECK_REFUSED(value_error, "only 8- and 16-bit integers",
                  texture<float>{rows, {.normalized_values = true}});
    CHECK_REFUSED(value_error, "rows are 28 bytes apart", texture<float>::over(rows));
    CHECK_REFUSED(value_error, "must start at a multiple", texture<float>::over(rows(1)));
    CHECK_REFUSED(value_error, "must be contiguous", texture<float>::over(rows(all, 0)));
    CHECK_REFUSED(value_error, "takes no filter",
                  texture<float>::over(rows(0), {.filter = texture_filter::linear}));
}

TEST_CASE("a graph keeps its kernels and textures, and the place of a kernel with raw pointers", "[gpu]") {
    auto a = to_gpu({1.F, 2.F});
    auto b = zeros<float>({2});
    auto c = zeros<float>({2});
    float* const raw = b.borrow().get();
    const graph g = graph::record([&] {
        kernel_module{sources::sampling}.kernel("fetch").launch({.block = 2}, c, texture<float>::over(a));
        b = 3 * a;
        kernel_module{sources::basics}.kernel("apply").launch({.block = 2}, raw, affine{2, 1});
        surface<float> held{b};
        a.assign(held.to_array());
    });
    CHECK(g.size() == 6);
    CHECK(g.depth() == 5);
    g.launch();
    g.launch();
    CHECK_ELEMENTS(c, 7, 13);
    CHECK_ELEMENTS(a, 43, 79);
}
