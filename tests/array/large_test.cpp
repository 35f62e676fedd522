// Sizes that only a GPU gets through quickly.

#include "support/check.hpp"

using namespace kiln;
using namespace testing;

TEST_CASE("more than 2^32 elements are right") {
    constexpr std::int64_t size = (std::int64_t{1} << 32) + 6;
    auto a = ones<std::int8_t>({size});
    a(-2) = 5;
    a += a;
    CHECK(sum(a).item() == 2 * size + 8);
    CHECK(argmax(a).item() == size - 2);
    CHECK(argmax(flip(a)).item() == 1);
    CHECK_ELEMENTS(a(slice{-3, {}}), 2, 10, 2);

    const auto pairs = reshape(a, {-1, 2});
    CHECK_ELEMENTS(sum(pairs, 0), size + 8, size);
    CHECK(argmax(max(pairs, {1})).item() == size / 2 - 1);
    CHECK(argmax(eval(transpose(pairs))).item() == size / 2 - 1);
}

TEST_CASE("sizes on either side of the switch to 64-bit indices are right") {
    for (const std::int64_t size : {(1LL << 31) - (1LL << 24), (1LL << 31) - 1, (1LL << 31) + 1}) {
        auto a = zeros<std::uint8_t>({size});
        a(slice{1, {}}) += 1;
        CHECK(sum(a).item() == static_cast<std::uint64_t>(size - 1));
    }
}

TEST_CASE("any axis may be longer than 65,535") {
    for (const shape& extents : {shape{70'001, 3, 5}, shape{3, 70'001, 5}, shape{5, 3, 70'001}}) {
        const auto a = counting<std::int64_t>(extents);
        const auto moved = eval(transpose(a, {1, 0, 2}));
        CHECK(moved(-1, -1, -2).item() == a.size() - 2);
        for (const int axis : {0, 1, 2}) {
            CHECK(sum(eval(sum(a, axis))).item() == a.size() * (a.size() - 1) / 2);
            CHECK(all_of(argmax(a, axis) == extents[axis] - 1).item());
        }
    }
}

TEST_CASE("a float sum of 10^10 terms keeps its digits") {
    const auto tenths = broadcast_to(full({}, 0.1F), {10'000'000'000});
    CHECK(std::abs(sum(tenths).item() / 1e9F - 1) < 1e-5F);
}

TEST_CASE("a GPU describes itself") {
    const device gpu = context::current().device();
    CHECK(!gpu.name().empty());
    CHECK(gpu.uuid().size() == 40);
    CHECK(gpu.attributes().warp_size == 32);
    CHECK(gpu.attributes().memory_bytes > 0);
}
