#include "fixtures.hpp"

#include <cmath>

using namespace kiln;
using namespace testing;

namespace {

/// Keys with many ties. Floating ones include both zeros, both infinities and NaN of both signs.
template <class T>
std::vector<T> keys_of(std::int64_t count) {
    std::vector<T> keys = scrambled<T>(count, -300, 300);
    if constexpr (std::floating_point<T>) {
        using limits = std::numeric_limits<T>;
        const std::array special{T{0}, limits::infinity(), limits::quiet_NaN(), limits::denorm_min()};
        for (std::size_t i = 0; i < keys.size(); ++i)
            keys[i] = i % 5 == 0 ? std::copysign(special[i / 5 % 4], keys[i]) : keys[i] / 7;
    } else {
        for (T& each : keys) each = static_cast<T>(static_cast<std::uint64_t>(each) * 0x9e3779b97f4a7c15);
        keys.front() = std::numeric_limits<T>::max();
    }
    return keys;
}

template <class T>
struct expected_sort {
    expected_sort(const shape& extents, int axis, sort_order order)
        : given(keys_of<T>(size_of(extents))), keys(given), indices(given.size()), origins(given.size()) {
        for_each_line(extents, axis, [&](const std::vector<std::size_t>& at) {
            std::vector<std::size_t> from(at.size());
            std::iota(from.begin(), from.end(), 0);
            std::stable_sort(from.begin(), from.end(), [&](std::size_t i, std::size_t j) {
                const T a = given[at[i]], b = given[at[j]];
                return std::isnan(b) ? !std::isnan(a) : order == ascending ? a < b : a > b;
            });
            for (std::size_t i = 0; i < at.size(); ++i) {
                keys[at[i]] = given[at[from[i]]];
                indices[at[i]] = static_cast<std::int64_t>(from[i]);
                origins[at[i]] = static_cast<int>(at[from[i]]);
            }
        });
    }

    std::vector<T> given, keys;
    std::vector<std::int64_t> indices;
    std::vector<int> origins;
};

template <class T>
void check_sorts(const shape& extents, int axis, sort_order order) {
    CAPTURE(to_string(extents), axis, order, sizeof(T));
    const expected_sort<T> expected{extents, axis, order};
    const auto keys = to_gpu(expected.given, extents);
    CHECK_SAME(sort(keys, axis, order), expected.keys);
    CHECK_SAME(argsort(keys, axis, order), expected.indices);
    CHECK_SAME(keys, expected.given);
}

} // namespace

TEST_CASE("a sort is stable and puts NaN last, at each size where its method changes") {
    for (const int size : {1, 2, 48, 49, 1024, 1025, 4096, 4097, 8193})
        check_sorts<float>({size}, 0, size % 2 == 0 ? ascending : descending);
}

TEST_CASE("lines along any axis are sorted apart") {
    const small_tiles fitted;
    for (const int length : {3, 49, 100, 256, 257, 700})
        check_sorts<std::int16_t>({5, length}, 1, descending);
    check_sorts<std::int16_t>({2, 300, 3}, 1, ascending);
}

TEST_CASE("many rows that are just too long for a block are sorted a half at a time") {
    const small_tiles fitted;
    check_sorts<std::int16_t>({65, 257}, 1, descending);
}

TEST_CASE("a sort's scratch memory is a copy of its keys and values, and at most a tenth more",
          "[gpu][broad]") {
    memory_pool& pool = context::current().pool();
    for (const shape& extents : {shape{3, 67, 4097}, shape{100, 12'000}, shape{1, 1'000'000}}) {
        check_sorts<float>(extents, extents.rank() - 1, ascending);
        const auto keys = counting<float>(extents);
        pool.reset_peak();
        const auto sorted = sort(keys);
        CHECK(pool.stats().peak_in_use - pool.stats().in_use <=
              static_cast<std::size_t>(keys.size()) * 44 / 10);
    }
}

TEST_CASE("keys of each width are sorted in blocks and in passes", "[broad]") {
    for (const shape& extents : {shape{83, 49}, shape{3, 2048}, shape{3, 4097}, shape{1, 40'000}}) {
        for (const sort_order order : {ascending, descending}) {
            check_sorts<std::uint8_t>(extents, 1, order);
            check_sorts<std::int32_t>(extents, 1, order);
            check_sorts<std::uint64_t>(extents, 1, order);
            check_sorts<double>(extents, 1, order);
        }
    }
}

TEST_CASE("values follow their keys, and both may be expressions") {
    for (const int size : {70, 9000}) {
        const expected_sort<std::int8_t> expected{{size}, 0, descending};
        const auto [keys, values] =
            sort_by_key(~~to_gpu(expected.given), counting({size}) * std::complex{0.0, 1.0}, descending);
        CHECK_SAME(keys, expected.keys);
        CHECK_SAME(astype<int>(imag(values)), expected.origins);
    }
}

TEST_CASE("a tile of the widest keys and values fits in shared memory") {
    const expected_sort<double> expected{{2049}, 0, ascending};
    const auto sorted = sort_by_key(to_gpu(expected.given), counting({2049}) * std::complex{0.0, 1.0});
    CHECK_SAME(astype<int>(imag(sorted.values)), expected.origins);
}

TEST_CASE("empty inputs sort, and have no median", "[broad]") {
    const auto none = zeros<float>({2, 0});
    CHECK(sort(none).shape() == shape{2, 0});
    CHECK(argsort(none, 0).shape() == shape{2, 0});
    CHECK(top_k(none, 0).indices.shape() == shape{2, 0});
    CHECK(unique(none).size() == 0);
    CHECK(unique_counts(none).counts.size() == 0);
    CHECK_ELEMENTS(isnan(median(none, 1)), true, true);
    CHECK_ELEMENTS(searchsorted(ravel(none), to_gpu({1.F, 2.F})), 0, 0);
}

TEST_CASE("sorts refuse what has no meaning", "[broad]") {
    const auto a = counting({2, 3});
    CHECK_REFUSED(index_error, "sort: axis 2", sort(a, 2));
    CHECK_REFUSED(shape_error, "values of shape (3,) do not match keys of shape (2, 3)",
                  sort_by_key(a, a(0)));
    CHECK_REFUSED(value_error, "cannot take 4 along axis 1 of shape (2, 3)", top_k(a, 4));
    CHECK_REFUSED(value_error, "50 is not from 0 to 1", quantile(a, 50));
    CHECK_REFUSED(shape_error, "must have one axis", searchsorted(a, 1));
}

TEST_CASE("quantiles lie between infinite or huge neighbours", "[broad]") {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    CHECK_ELEMENTS(quantile(to_gpu({-infinity, -infinity, 1.F}), 0.25), -infinity);
    CHECK_ELEMENTS(quantile(to_gpu({0.F, infinity}), {1e-60, 0.25, 0.5}), infinity, infinity, infinity);
    CHECK_ELEMENTS(quantile(to_gpu({-0x1p127F, 0x1p127F}), {0.25, 0.5}), -0x1p126F, 0);
    CHECK_ELEMENTS(median(to_gpu({3e38F, 3e38F})), 3e38F);
    CHECK_ELEMENTS(median(to_gpu({-1.7e308, -1.7e308})), -1.7e308);
    CHECK_ELEMENTS(median(to_gpu({5e-324, 5e-324})), 5e-324);
}
