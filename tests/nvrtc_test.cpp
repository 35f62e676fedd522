// These use the real NVRTC, which needs no GPU.

#include "support/check.hpp"
#include "support/elementwise_cases.hpp"
#include "support/reduction_cases.hpp"
#include "support/scratch_folder.hpp"

#include <kiln/exec/dry_run.hpp>

using namespace kiln;
using namespace testing;
using detail::compiler;

namespace {

constexpr int any_driver = 13;

/// Compiles the kernels of a statement, and returns how each was scheduled.
std::vector<detail::schedule> compile(std::span<const detail::node_ptr> values,
                                      const detail::schedule_limits& limits = {}) {
    static const compiler nvrtc{90, any_driver};
    std::vector<detail::schedule> plans;
    for (const auto& launch : detail::dry_run::of(values, limits)) {
        INFO(launch.source.text);
        CHECK(!contains(launch.source.text, "#include"));
        CHECK(nvrtc.compile(launch.source.text, launch.source.options).starts_with("\177ELF"));
        plans.push_back(launch.plan);
    }
    return plans;
}

detail::schedule compile_one(const array_like auto& value, const detail::schedule_limits& limits = {}) {
    const auto plans = compile({&node_of(value), 1}, limits);
    REQUIRE(plans.size() == 1);
    return plans[0];
}

} // namespace

TEST_CASE("every elementwise function compiles at every type", "[functions]") {
    // With one element there are no vectors, and the kernels stay short.
    std::vector<detail::node_ptr> values;
    for (const elementwise_case& each : elementwise_cases()) {
        const detail::subscript first = 0;
        values.push_back(make_subscript(each.expression(), {&first, 1}));
    }
    CHECK(compile(values).size() >= values.size() / detail::program::max_outputs);
}

TEST_CASE("every reduction compiles at every type", "[reductions]") {
    std::vector<detail::node_ptr> values;
    for (const reduction_case& each : reduction_cases()) {
        const auto input =
            records("reductions").at(fmt::format("input/plain/{}", name_of(each.type))).upload();
        values.push_back(each.build(input, {1}, {}));
    }
    CHECK(compile(values).size() >= values.size() / detail::program::max_reductions);
}

TEST_CASE("every schedule compiles, with 32-bit and 64-bit indices", "[schedules]") {
    const auto a = counting<float>({64, 4096});
    const auto bytes = counting<std::uint8_t>({64, 4096});
    for (const bool is_wide : {false, true}) {
        detail::schedule_limits limits;
        if (is_wide) limits.max_narrow_index = 0;
        const auto form = [&](const auto& value) { return compile_one(value, limits).form; };

        CHECK(form(a + 3 * a).has_wide_indices == is_wide);
        CHECK(form(a + a(0) * a(all, 0, newaxis)).width == 4);
        CHECK(form(~bytes).width == 16);
        CHECK(form(astype<half>(bytes)).width == 8);
        CHECK(form(astype<std::complex<double>>(a)).width == 1);
        CHECK(!form(reshape(a(0, slice{0, 300}), {100, 3}) + a(0, slice{0, 3})).chunks_stay_in_rows);
        CHECK(form(flip(a) * flip(bytes)).unroll > 1);
        CHECK(form(transpose(a) * transpose(bytes)).family == detail::kernel_family::tiles);
        CHECK(form(a - max(a, {1}, keepdims)).lanes > 32);
        CHECK(form(a - var(a)).blocks_per_row == 8);
        CHECK(!form(a - var(a, 0, keepdims)).lanes_are_adjacent);
        CHECK(form(sum(reshape(a, {-1, 2}), 1)).unroll > 1);
        CHECK(form(argmin(sum(reshape(a, {-1, 1, 32}) * a(slice{0, 9}, slice{0, 32}), 2), 1)).held == 8);

        CHECK(compile_one(sum(a * a), limits).splits > 1);
        CHECK(form(argmax(a, 1)).width == 4);
        CHECK(form(var(a(all, slice{1, {}}))).width == 1);
        CHECK(form(min(bytes(all, slice{1, {}}), {1})).width == 16);
        CHECK(form(mean(reshape(a, {-1, 64}), 0)).width == 4);
        CHECK(form(argmax(reshape(a(0, slice{0, 3000}), {-1, 3}), 0)).width == 12);
        CHECK(!form(sum(a, {})).lanes_are_adjacent);
    }
}

TEST_CASE("the largest kernels fit the portable 4 KiB of arguments", "[schedules]") {
    using number = std::complex<double>;
    const auto a = counting<int>({2, 2, 2, 2, 2, 2, 2, 2});
    std::vector<detail::node_ptr> values;
    for (int i = 0; i < 8; ++i) {
        expr<number> e = transpose(a);
        for (int j = 0; j < 7; ++j) e = e + number(i, j);
        values.push_back(node_of(e + flip(a) + flip(a, i)));
    }
    for (const auto& launch : detail::dry_run::of(values, {})) {
        const std::string checked = launch.source.text + "static_assert(sizeof(arguments) <= 4096);";
        CHECK_NOTHROW(compiler{90, any_driver}.compile(checked, launch.source.options));
    }
}

TEST_CASE("a GPU gets the best target that NVRTC knows", "[schedules]") {
    const auto x = counting<float>({8});
    const auto source =
        detail::dry_run::of({&node_of(sum(astype<half>(x) * astype<bfloat16>(x))), 1}, {})[0].source;
    for (const int architecture : {75, 80, 86, 89, 90, 100, 120}) {
        const compiler nvrtc{architecture, any_driver};
        CHECK(!nvrtc.compile(source.text, source.options).empty());
        CHECK((nvrtc.target() == fmt::format("sm_{}", architecture) || architecture > 90));
    }
    CHECK(compiler{95, any_driver}.target() == "sm_90");

    const compiler for_future_gpu{990, any_driver};
    CHECK(for_future_gpu.target().starts_with("compute_"));
    CHECK(contains(for_future_gpu.compile(source.text, source.options), ".entry " + source.name));
}

TEST_CASE("a compile error carries NVRTC's log", "[schedules]") {
    CHECK_REFUSED(compile_error, "kernel.cu(2)",
                  compiler{90, any_driver}.compile("\nint x = no_such_name;", {}));
}

TEST_CASE("a missing NVRTC is an error that says where kiln looked and what to install", "[schedules]") {
    const scratch_folder folder;
    const std::string path = folder / "libnvrtc.so.13";
    const scoped_variable chosen{"KILN_NVRTC", path};
    CHECK_REFUSED(compile_error, path, compiler{90, any_driver});
    CHECK_REFUSED(compile_error, "Install the CUDA Toolkit 13", compiler{90, any_driver});

    const scoped_variable another_library{"KILN_NVRTC", "libm.so.6"};
    CHECK_REFUSED(compile_error, "it lacks nvrtcVersion", compiler{90, any_driver});
}

TEST_CASE("the cache key covers source, options, architecture and NVRTC build", "[schedules]") {
    const compiler nvrtc{90, any_driver};
    const std::string key = cache_key(nvrtc, {"k", "source", {"-DA", "-DB"}});
    CHECK(key == cache_key(compiler{90, any_driver}, {"k", "source", {"-DA", "-DB"}}));
    CHECK(key != cache_key(nvrtc, {"k", "source ", {"-DA", "-DB"}}));
    CHECK(key != cache_key(nvrtc, {"k", "source", {"-DA-DB"}}));
    CHECK(key != cache_key(compiler{80, any_driver}, {"k", "source", {"-DA", "-DB"}}));
    CHECK(contains(key, nvrtc.build()));
}
