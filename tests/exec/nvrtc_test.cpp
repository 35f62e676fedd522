#include "support/nvrtc.hpp"

#include <kiln/windows.hpp>

using namespace kiln;
using namespace testing;
using detail::compiler;
namespace families = detail::families;

namespace {

detail::any_schedule compile_one(const array_like auto& value, const detail::schedule_limits& limits) {
    const auto plans = compile({&node_of(value), 1}, limits);
    REQUIRE(plans.size() == 1);
    return plans[0];
}

} // namespace

TEST_CASE("every schedule compiles, with 32-bit and 64-bit indices") {
    const auto a = counting<float>({64, 4096});
    const auto bytes = counting<std::uint8_t>({64, 4096});
    for (const bool is_wide : {false, true}) {
        detail::schedule_limits limits{.small_points = 0};
        if (is_wide) limits.max_narrow_index = 0;
        const auto form = [&](const auto& value) { return common_part(compile_one(value, limits)).form; };
        const auto rows = [&](const auto& value) {
            return std::get<families::rows::schedule>(compile_one(value, limits));
        };

        CHECK(form(a + 3 * a).has_wide_indices == is_wide);
        CHECK(form(a + a(0) * a(all, 0, newaxis)).width == 4);
        CHECK(form(~bytes).width == 16);
        CHECK(form(astype<half>(bytes)).width == 8);
        CHECK(form(astype<std::complex<double>>(a)).width == 1);
        CHECK(!form(reshape(a(0, slice{0, 300}), {100, 3}) + a(0, slice{0, 3})).chunks_stay_in_rows);
        const auto odd = reshape(ravel(a)(slice{0, 63 * 4095}), {63, 4095});
        CHECK(form(odd + odd(1)).patterns[1] == detail::access_pattern::shifted);
        CHECK(form(flip(a) * flip(bytes)).unroll > 1);
        CHECK(std::holds_alternative<families::tiles::schedule>(
            compile_one(transpose(a) * transpose(bytes), limits)));
        CHECK(rows(a - max(a, {1}, keepdims)).lanes > 32);
        CHECK(rows(a - var(a)).blocks_per_row == 8);
        CHECK(!rows(a - var(a, 0, keepdims)).order.lanes_are_adjacent);
        CHECK(form(sum(reshape(a, {-1, 2}), 1) + 1).unroll > 1);
        CHECK(rows(argmin(sum(reshape(a, {-1, 8, 32}) * a(slice{0, 8}, slice{0, 32}), 2), 1)).held == 8);

        CHECK(std::get<families::reduction::schedule>(compile_one(sum(a * a), limits)).splits > 1);
        CHECK(form(argmax(a, 1)).width == 4);
        const auto product = compile_one(tanh(sum(a * a(all, 0, newaxis), 0) + a(0)), limits);
        CHECK(std::get<families::reduction::schedule>(product).prefetched == 0);
        CHECK(form(var(a(all, slice{1, {}}))).width == 1);
        CHECK(form(min(bytes(all, slice{1, {}}), {1})).width == 16);
        CHECK(form(mean(reshape(a, {-1, 64}), 0)).width == 4);
        CHECK(form(argmax(reshape(a(0, slice{0, 3000}), {-1, 3}), 0)).width == 12);
        CHECK(!std::get<families::reduction::schedule>(compile_one(prod(a, {}), limits))
                   .order.lanes_are_adjacent);
    }
}

TEST_CASE("a map is unrolled or reads ahead only on a device whose memory would wait for it") {
    const auto pixels = empty<std::uint8_t>({16, 128, 128, 3});
    const auto shares = empty<float>({3});
    const auto x = empty<half>({256, 4096});
    const auto planes = transpose((astype<float>(pixels) - shares) / flip(shares), {0, 3, 1, 2});
    const auto y = astype<float>(x);
    const auto gate = astype<half>(y * (1 + tanh(y / 3)));
    for (const bool is_quick : {false, true}) {
        const detail::schedule_limits limits{
            .cached_bytes = 1 << 16, .small_points = 0, .instructions_per_byte = is_quick ? 7.0 : 10.0};
        const detail::kernel_form form = common_part(compile_one(planes, limits)).form;
        CHECK(form.unroll == (is_quick ? 4 : 1));
        CHECK(form.spares_cache == is_quick);
        CHECK(std::get<families::elementwise::schedule>(compile_one(gate, limits)).reads_ahead() == is_quick);
    }
}

TEST_CASE("stencils and contractions compile, with 32-bit and 64-bit indices") {
    const auto a = empty<float>({64, 4096}), b = empty<float>({4096, 64});
    detail::schedule_limits limits{.small_points = 0};
    if (GENERATE(false, true)) limits = {.max_serial_rounds = 2, .max_narrow_index = 0, .small_points = 0};
    const auto is_stencil = [&](const auto& value) { return compile({&node_of(value), 1}, limits).empty(); };
    CHECK(is_stencil(roll(a, 1, 0) + roll(a, -1, 1) + 2 * a));
    CHECK(is_stencil(max(abs(roll(a, 1, 0) - roll(a, 1, 1)))));
    CHECK(is_stencil(dot(sliding_window_view(pad(a, 2, 1), {70}, {1}), a(0, slice{0, 70}), -1)));

    const auto tiles = [&](const auto& value) {
        return std::get<families::contraction::schedule>(compile_one(value, limits)).tiles;
    };
    CHECK(tiles(tanh(dot(b, astype<half>(a)))).results_per_thread() >= 16);
    CHECK(tiles(dot(astype<std::complex<double>>(a(slice{0, 3})), b(all, slice{0, 5}))).depth_teams > 1);
    CHECK(tiles(max(reshape(a, {-1, 4, 4, 1}) + reshape(b, {-1, 1, 4, 4}), {2})).batch_teams > 1);
    CHECK(tiles(argmin(var(b(all, newaxis) - b, 2), 1)).splits > 1);
}

TEST_CASE("every plain form compiles") {
    const auto a = counting<float>({16, 4096});
    CHECK(common_part(compile_one(a + transpose(reshape(a, {4096, 16})), {})).form.tile_size() == 256);
    for (const int axis : {0, 1}) {
        CHECK(std::get<families::reduction::schedule>(compile_one(argmax(a, axis), {})).is_plain);
        CHECK(std::get<families::rows::schedule>(compile_one(a / var(a, axis, keepdims), {})).is_plain);
    }
}

TEST_CASE("a long formula is not unrolled, and a very long one calls its functions") {
    const auto y = empty<float>({1024, 1024});
    const auto series = [&](int terms) {
        expr<float> e = y;
        for (int i = 1; i <= terms; ++i) e = e + sin(y * i) / i;
        return e;
    };
    CHECK(common_part(compile_one(series(2), {})).form.width == 4);
    CHECK(common_part(compile_one(series(10), {})).form.tile_size() == 256);
    CHECK(!contains(explain(series(10)), "__noinline__"));
    const auto in_rows = series(10) - max(series(10), {1}, keepdims);
    CHECK(contains(explain(in_rows), "__noinline__ float op_sin"));
    CHECK(std::holds_alternative<families::rows::schedule>(compile_one(in_rows, {})));
}

TEST_CASE("the largest kernels fit the portable 4 KiB of arguments") {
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

TEMPLATE_TEST_CASE("a running maximum compiles", "", float, double) {
    const auto x = empty<TestType>({4096, 1024});
    for (const axes& over : {axes{0}, axes{0, 1}}) {
        const auto total = sum(exp(x - max(x, over, keepdims)), over);
        CHECK(std::holds_alternative<families::reduction::schedule>(compile_one(total, {})));
    }
}

TEST_CASE("a GPU gets the best target that NVRTC knows") {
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
