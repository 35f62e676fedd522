// Selecting, and reading and writing at indices.

#include "fixtures.hpp"

using namespace kiln;
using namespace testing;

TEST_CASE("compress keeps its order across tiles, at any density") {
    for (const bool is_small : {false, true}) {
        const small_tiles fitted{is_small};
        for (const int size : {1, 1023, 1025, 8192, 20'001}) {
            const auto values = scrambled<int>(size, 0, 999);
            for (const int limit : {0, 3, 500, 1000}) {
                // Sampling a condition takes the stand-in a second.
                if (is_small && size > 1025 && (size < 20'001 || limit != 500)) continue;
                std::vector<int> expected;
                for (const int each : values) {
                    if (each < limit) expected.push_back(each * 2);
                }
                const auto a = to_gpu(values);
                CAPTURE(size, limit);
                CHECK_SAME(compress(a < limit, a * 2), expected);
            }
        }
    }
}

TEST_CASE("a small selection does not hold on to room for its whole input", "[broad]") {
    const auto a = counting({1 << 20});
    const std::size_t before = context::current().pool().stats().in_use;
    const auto few = compress(a < 3, a);
    CHECK_UNBATCHED(context::current().pool().stats().in_use - before < 4096);
    CHECK_ELEMENTS(few, 0, 1, 2);
}

TEST_CASE("an index out of range is named, and nothing is written", "[broad]") {
    auto a = counting({3, 2});
    const auto bad = to_gpu({0, 1, -7, 9});
    CHECK_REFUSED(index_error, "take: index -7 is out of range for the 6 elements of shape (3, 2)",
                  take(a, bad));
    CHECK_REFUSED(index_error, "index 9 is out of range for axis 0", take(a, maximum(bad, 0), 0));
    CHECK_REFUSED(index_error, "index -7", take(broadcast_to(a(0), {3, 2}), bad, 0));
    CHECK_REFUSED(index_error, "index -7", take(a(all, slice{0, 0}), bad, 0));
    CHECK_REFUSED(index_error, "index 0", take(a(slice{0, 0}), bad, 0, wrap));
    CHECK_REFUSED(index_error, "out of range", take(a, to_gpu({~std::uint64_t{0}})));
    CHECK_REFUSED(index_error, "take_along_axis: index -7", take_along_axis(a, bad(newaxis), 1));
    CHECK_REFUSED(index_error, "put: index -7", put(a, bad, 5));
    CHECK_REFUSED(index_error, "add_at: index -7", add_at(a, bad, 5));
    CHECK_REFUSED(index_error, "compress: index 3", compress(ones<bool>({4}), a, 0));
    CHECK_REFUSED(index_error, "shorten the condition", compress(ones<bool>({4}), a, 0));
    CHECK_ELEMENTS(a, 0, 1, 2, 3, 4, 5);
}

TEST_CASE("take with a mode fuses, and reads the old values of its target") {
    auto a = counting({5});
    const auto order = to_gpu({4, 3, 2, 1, 0});
    gpu_array<int> b;
    CHECK(launches_in([&] { b = take(a * 2, order + 1, wrap) + roll(a, 1); }) == 1);
    CHECK_ELEMENTS(b, 4, 8, 7, 6, 5);
    a = take(a, order, clamp);
    CHECK_ELEMENTS(a, 4, 3, 2, 1, 0);
    put(a, a, a * 10);
    CHECK_ELEMENTS(a, 0, 10, 20, 30, 40);
}

TEST_CASE("the last of equal indices wins in put") {
    const auto indices = scrambled<int>(5000, 0, 299);
    std::vector<int> expected(310);
    for (std::size_t i = 0; i < indices.size(); ++i)
        expected[static_cast<std::size_t>(indices[i])] = static_cast<int>(i);
    auto a = zeros<int>({310});
    put(a, to_gpu(indices), arange<int>(5000));
    CHECK_SAME(a, expected);
}

TEMPLATE_TEST_CASE("add_at counts every index, in small targets and in large ones", "", std::int8_t, double) {
    for (const int span : {7, 9000}) {
        const auto indices = scrambled<int>(6000, 0, span - 1);
        std::vector<TestType> expected(static_cast<std::size_t>(span), 1);
        for (const int each : indices) expected[static_cast<std::size_t>(each)] -= 3;
        auto a = ones<TestType>({span});
        add_at(a, to_gpu(indices), -3);
        CHECK_SAME(a, expected);
    }
}

TEST_CASE("bincount and histogram agree with a loop") {
    for (const int bins : {10, 9000}) {
        const auto numbers = scrambled<int>(20'000, 0, bins - 1);
        std::vector<std::int64_t> expected(static_cast<std::size_t>(bins));
        for (const int each : numbers) ++expected[static_cast<std::size_t>(each)];
        CHECK_SAME(bincount(to_gpu(numbers), bins), expected);
        CHECK_SAME(histogram(to_gpu(numbers), bins, 0, bins), expected);
    }
}

TEST_CASE("a histogram's edges decide, where the type is too coarse or too small for its range") {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    CHECK_ELEMENTS(histogram(to_gpu({0.F, 3e-41F, 6e-41F, 1.F}), 4, 0, 1e-40), 1, 1, 1, 0);
    CHECK_ELEMENTS(histogram(to_gpu({-infinity, -1.F, 1.F, infinity}), 4, -1e300, 1e300), 0, 1, 1, 0);
    // The first five edges round to 10^8.
    CHECK_ELEMENTS(histogram(to_gpu({1e8F, 1e8F, 1e8F + 8, 0.F}), 8, 1e8, 1e8 + 8), 0, 0, 0, 0, 2, 0, 0, 1);
}

TEST_CASE("random draws go to the device of the other operands, although another is current") {
    auto a = [] {
        const stream_scope on_host{stream{context{device::host()}}};
        return counting({2, 2});
    }();
    const auto ones = random::generator{1}.integers<int>(1, 2, {2, 2});
    CHECK_ELEMENTS(compress(ones(0), a, 0), 0, 1, 2, 3);
    CHECK_ELEMENTS(repeat(a, ones(0), 0), 0, 1, 2, 3);
    CHECK_ELEMENTS(sort_by_key(ones, a, 0).values, 0, 1, 2, 3);
    place(a, ones, a(1));
    CHECK_ELEMENTS(a, 2, 3, 2, 3);
    CHECK(pad(a(slice{0, 0}), 1).context().device().is_host());

    auto b = zeros<int>({2});
    const stream_scope on_host{stream{context{device::host()}}};
    put(b, ones, ones);
    CHECK_ELEMENTS(b, 0, 1);
}

TEST_CASE("empty inputs give empty results", "[broad]") {
    auto none = zeros<int>({0});
    auto a = counting({2, 3});
    CHECK(compress(none > 0, none).size() == 0);
    CHECK(nonzero(a < 0).at(1).size() == 0);
    CHECK(take(a, none, 1).shape() == shape{2, 0});
    CHECK(roll(none, 3).size() == 0);
    CHECK(tile(a, {0, 2}).shape() == shape{0, 6});
    CHECK(repeat(a, 0, 1).shape() == shape{2, 0});
    CHECK(concatenate({none, none}).size() == 0);
    CHECK_ELEMENTS(bincount(none, 2), 0, 0);
    CHECK_ELEMENTS(histogram(none, 2, 0, 1), 0, 0);
    put(a, none, none);
    add_at(a, none, 1);
    putmask(none, none > 0, 1);
    CHECK_ELEMENTS(a, 0, 1, 2, 3, 4, 5);
}

TEST_CASE("bad shapes and parameters are refused by name", "[broad]") {
    auto a = counting({2, 3});
    CHECK_REFUSED(shape_error, "a condition of shape (3, 2) does not suit shape (2, 3)",
                  compress(transpose(a), a));
    CHECK_REFUSED(shape_error, "a mask of shape (3,) does not match", putmask(a, a(0) > 0, 1));
    CHECK_REFUSED(shape_error, "no values to write", place(a, a > 0, zeros<int>({0})));
    CHECK_REFUSED(shape_error, "do not have the rank", take_along_axis(a, a(0), 1));
    CHECK_REFUSED(shape_error, "add_at", add_at(a, to_gpu({0, 1}), a(all, 0)));
    CHECK_REFUSED(value_error, "cannot count -1", bincount(a(0) - 1));
    CHECK_REFUSED(shape_error, "weights of shape (2,)", bincount(a(0), a(all, 0)));
    CHECK_REFUSED(value_error, "cannot make 0 bins", histogram(a, 0, 0, 1));
    CHECK_REFUSED(value_error, "cannot bin from 1 to 0", histogram(a, 4, 1, 0));
    CHECK_REFUSED(value_error, "the edges do not ascend", histogram(a, to_gpu({2, 1})));
    CHECK_REFUSED(shape_error, "concatenate", concatenate({a, transpose(a)}));
    CHECK_REFUSED(shape_error, "stack", stack({a, a(0)}));
    CHECK_REFUSED(error, "concatenate", concatenate(std::vector<gpu_array<int>>{}));
    CHECK_REFUSED(error, "repeat", repeat(a, -1));
    CHECK_REFUSED(error, "pad", pad(a, -1));
    CHECK_REFUSED(shape_error, "tile: shape", tile(a, {1L << 40, 1L << 40}));
    CHECK_REFUSED(error, "diff", diff(a, -1));
}

TEMPLATE_TEST_CASE("add_at totals 16-bit floats before it rounds them, whatever the target's size", "", half,
                   bfloat16) {
    for (const int size : {3, 10'000, 300'000}) {
        auto target = full<TestType>({size}, 64);
        add_at(target, where(arange(4160) < 4096, 1, -1), ones<TestType>({4160}) * (arange(4160) >= 64));
        CHECK_ELEMENTS(astype<float>(take(target, to_gpu({0, 1, size - 1}))), 64, 4096, 128);
        CHECK(count_nonzero(target != 64).item() == 2);
    }
    auto matrix = zeros<TestType>({100, 4});
    add_at(matrix(all, slice{{}, {}, -2}), to_gpu({7, 9, 7}), astype<TestType>(to_gpu({1, 2})));
    add_at(matrix, zeros<int>({0}), 1);
    CHECK_REFUSED(index_error, "index 100", add_at(matrix, to_gpu({7, 100}), 1));
    CHECK_ELEMENTS(astype<float>(matrix(slice{7, 10})), 0, 4, 0, 2, 0, 0, 0, 0, 0, 2, 0, 1);
}
