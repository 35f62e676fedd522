// The host works on whole vectors, blocks and tiles. Nothing may depend on where in one an element lies.

#include "support/check.hpp"

#include <random>

namespace {

template <class T>
std::vector<T> scattered(std::size_t count, int least_exponent, int most_exponent) {
    std::mt19937 source{7};
    std::uniform_real_distribution<T> fraction{-1, 1};
    std::uniform_int_distribution exponent{least_exponent, most_exponent};
    std::vector<T> values(count);
    for (T& each : values) each = std::ldexp(fraction(source), exponent(source));
    return values;
}

/// Beside the C library's long double.
template <class T>
void check_function(const char* name, int ulps, auto function, long double (*exact)(long double),
                    const std::vector<T>& given = scattered<T>(4001, -12, 10)) {
    INFO(name);
    const auto x = kiln::to_gpu(given);
    const std::vector<T> found = function(x).to_vector(),
                         shifted = function(x(kiln::slice{5, {}})).to_vector();
    std::size_t wrong = 0, moved = 0;
    for (std::size_t i = 0; i < given.size(); ++i) {
        const auto wanted = static_cast<T>(exact(given[i]));
        T reached = wanted;
        for (int step = 0; step < ulps && !std::isnan(found[i]); ++step)
            reached = std::nextafter(reached, found[i]);
        wrong += std::isnan(wanted) ? !std::isnan(found[i]) : reached != found[i];
        moved += i >= 5 && !std::isnan(wanted) && shifted[i - 5] != found[i];
    }
    CHECK(wrong == 0);
    CHECK(moved == 0);
}

} // namespace

#define CHECK_FUNCTION(name, ulps)                                                                           \
    check_function<TestType>(                                                                                \
        #name, ulps, [](const auto& x) { return kiln::name(x); }, name##l)

TEMPLATE_TEST_CASE("functions of long runs keep their bounds", "", float, double) {
    CHECK_FUNCTION(exp, 2);
    CHECK_FUNCTION(exp2, 2);
    CHECK_FUNCTION(expm1, 2);
    CHECK_FUNCTION(log, 2);
    CHECK_FUNCTION(log2, 2);
    CHECK_FUNCTION(log10, 2);
    CHECK_FUNCTION(log1p, 2);
    CHECK_FUNCTION(sin, 2);
    CHECK_FUNCTION(cos, 2);
    CHECK_FUNCTION(acos, 2);
    CHECK_FUNCTION(cosh, 2);
    CHECK_FUNCTION(tanh, 2);
    CHECK_FUNCTION(tan, 4);
    CHECK_FUNCTION(erf, 4);
    CHECK_FUNCTION(sqrt, 1);
}

TEST_CASE("tanh and erf of floats keep their bounds where their two formulas meet, and beyond",
          "[saturating]") {
    std::vector<float> given = scattered<float>(2000, -149, 127);
    for (int i = -20'000; i <= 20'000; ++i) given.push_back(static_cast<float>(i) / 2001);
    given.insert(given.end(), {INFINITY, -INFINITY, NAN});
    check_function<float>(
        "tanh", 2, [](const auto& x) { return kiln::tanh(x); }, tanhl, given);
    check_function<float>(
        "erf", 2, [](const auto& x) { return kiln::erf(x); }, erfl, given);
    const auto zero = kiln::to_gpu({-0.F});
    CHECK((signbit(tanh(zero)) && signbit(erf(zero))).item());
}

TEMPLATE_TEST_CASE("floats round to 16 bits as doubles do", "", kiln::half, kiln::bfloat16) {
    std::vector<float> given = scattered<float>(2000, -140, 127);
    // The ties, and their neighbours.
    for (unsigned bits = 0; bits < 0x8000; bits += 37) {
        const auto at = [](unsigned code) {
            return double{TestType::from_bits(static_cast<std::uint16_t>(code))};
        };
        const auto tie = static_cast<float>((at(bits) + at(bits + 1)) / 2);
        given.insert(given.end(), {tie, std::nextafter(tie, 0.F), -std::nextafter(tie, INFINITY)});
    }
    const std::vector<TestType> found = astype<TestType>(kiln::to_gpu(given)).to_vector();
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < given.size(); ++i)
        wrong += std::isnan(given[i]) ? !std::isnan(float{found[i]})
                                      : found[i].bits() != TestType{double{given[i]}}.bits();
    CHECK(wrong == 0);
}

TEST_CASE("the first of several extremes or NaNs is found, in any order of memory") {
    const auto [first, second] = GENERATE(std::pair{3, 700}, std::pair{1030, 1031}, std::pair{2950, 2999});
    for (const float special : {9.F, NAN}) {
        std::vector<float> values = scattered<float>(3000, 0, 0);
        values[static_cast<std::size_t>(first)] = values[static_cast<std::size_t>(second)] = special;
        const auto x = kiln::to_gpu(values);
        CHECK(argmax(x).item() == first);
        CHECK(argmin(-x).item() == first);
        CHECK(argmax(flip(x)).item() == 2999 - second);
    }
}

TEST_CASE("a transposed map covers the tiles that its edges cut") {
    const auto a = testing::counting({2, 133, 70});
    std::vector<int> wanted;
    wanted.reserve(static_cast<std::size_t>(a.size()));
    for (int i = 0; i < 2 * 70 * 133; ++i)
        wanted.push_back(i / (70 * 133) * 70 * 133 + i % 133 * 70 + 69 - i / 133 % 70 + i);
    CHECK((moveaxis(flip(a, 2), 1, 2) + testing::counting({2, 70, 133})).to_vector() == wanted);
}
