#include "support/check.hpp"

#include <random>

namespace {

/// The distance from the exact value, in units of the last place of T.
template <class T>
long double ulps_from(T found, long double exact) {
    const auto rounded = static_cast<T>(exact);
    if (std::isnan(rounded) || std::isnan(found))
        return std::isnan(rounded) && std::isnan(found) ? 0 : INFINITY;
    if (std::signbit(found) != std::signbit(rounded)) return INFINITY;
    if (found == rounded) return 0;
    return std::abs(found - exact) / (std::abs(rounded) - std::nextafter(std::abs(rounded), T{-1}));
}

} // namespace

TEMPLATE_TEST_CASE("whole and half powers are rounded once, and share a kernel", "", float, double) {
    using limits = std::numeric_limits<TestType>;
    std::mt19937 random{1};
    std::uniform_real_distribution<TestType> digits{-2, 2};
    std::vector<TestType> bases{
        0, limits::infinity(), limits::quiet_NaN(), 1, limits::max(), limits::min(), limits::denorm_min()};
    for (std::size_t i = 0, count = bases.size(); i < count; ++i) bases.push_back(-bases[i]);
    for (int i = 0; i < 1000; ++i) bases.push_back(digits(random) * 100);
    for (int power = limits::min_exponent - limits::digits; power < limits::max_exponent; ++power)
        bases.push_back(std::ldexp(digits(random), power));
    const auto a = kiln::to_gpu(bases);
    eval(pow(a, 2.25));
    const kiln::statistics before = kiln::stats();

    for (int halves = -18; halves <= 18; ++halves) {
        const std::vector<TestType> found = pow(a, halves / 2.0).to_vector();
        for (std::size_t i = 0; i < bases.size(); ++i) {
            const long double exact = std::pow(static_cast<long double>(bases[i]), halves / 2.0L);
            const auto is_moderate = [](long double x) {
                return std::abs(x) > 1e-30L && std::abs(x) < 1e30L;
            };
            const bool is_short = std::abs(halves) <= 16 && is_moderate(exact) && is_moderate(bases[i]);
            if (ulps_from(found[i], exact) > (is_short ? 0.53L : 4))
                FAIL_CHECK(fmt::format("pow({}, {}) gave {}", bases[i], halves / 2.0, found[i]));
        }
    }
    CHECK_UNBATCHED(kiln::stats().compiles + kiln::stats().disk_hits == before.compiles + before.disk_hits);
}

TEMPLATE_TEST_CASE("the root of a square is exact, for one exponent or an array of them", "", float, double) {
    const auto k = testing::counting<TestType>({4097});
    CHECK(all_of(pow(k * k, 0.5) == k).item());
    CHECK(all_of(pow(k * k, full_like(k, 0.5)) == k).item());
    const auto few = k(kiln::slice{0, 256});
    CHECK(all_of(pow(few * few, 1.5) == few * few * few).item());
}
