// Sizes that only a GPU gets through quickly.

#include "fixtures.hpp"

using namespace kiln;

TEST_CASE("cumsum and compress are right past 2^31 elements") {
    constexpr std::int64_t size = (std::int64_t{1} << 31) + 12'345;
    auto flags = ones<std::uint8_t>({size});
    flags(5) = 0;
    flags(-2) = 7;
    CHECK_ELEMENTS(cumsum(flags)(slice{-3, {}}), size - 3, size + 4, size + 5);
    const auto kept = compress(flags, flags);
    CHECK(kept.size() == size - 1);
    CHECK_ELEMENTS(kept(slice{-3, {}}), 1, 7, 1);
    CHECK_ELEMENTS(flatnonzero(flags != 1), 5, size - 2);
    const auto sorted = sort(flags);
    CHECK_ELEMENTS(take(sorted, to_gpu({0, 1, -2, -1})), 0, 1, 1, 7);
}

TEST_CASE("thousands of tiles at once pass on their totals") {
    constexpr std::int64_t size = 50'000'017;
    CHECK(all_of(cumsum(ones<int>({size})) == arange(size) + 1).item());
    CHECK(all_of(cumsum(ones<int>({size / 8, 8}), 0) == arange(size / 8)(all, newaxis) + 1).item());
    // The size is prime, so this is a permutation.
    const auto keys = eval(arange(size) * 7'654'321 % size);
    CHECK(all_of(sort(astype<int>(keys)) == arange(size)).item());
    CHECK(all_of(take(keys, argsort(keys)) == arange(size)).item());
}

TEST_CASE("a mean over 10^10 draws needs no array") {
    memory_pool& pool = context::current().pool();
    pool.reset_peak();
    const double average = mean(random::generator{1}.uniform({10'000'000'000})).item();
    CHECK(std::abs(average - 0.5) < 4 / std::sqrt(12e10));
    CHECK(pool.stats().peak_in_use - pool.stats().in_use < 16 << 20);
}

TEST_CASE("a long cumsum gives the same bits each time, and never falls") {
    const gpu_array<float> x = random::generator{7}.uniform<float>({1 << 26});
    for (const shape& extents : {shape{-1}, shape{4, -1}}) {
        const gpu_array<float> first = cumsum(reshape(x, extents), -1);
        CHECK(all_of(diff(first) >= 0).item());
        for (int i = 0; i < 10; ++i) CHECK(all_of(cumsum(reshape(x, extents), -1) == first).item());
    }
    const gpu_array<float> down = cumsum(reshape(x, {-1, 4}), 0);
    CHECK(all_of(diff(down, 1, 0) >= 0).item());
    CHECK(all_of(cumsum(reshape(x, {-1, 4}), 0) == down).item());
}
