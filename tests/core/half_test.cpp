#include "support/check.hpp"

using namespace kiln;

TEMPLATE_TEST_CASE("16-bit floats round to nearest and ties to even, on the host and the device", "", half,
                   bfloat16) {
    // Each pair of neighbours gives three doubles: their midpoint, and the doubles on either side of it.
    std::vector<double> inputs;
    std::vector<std::uint16_t> expected;
    for (std::uint16_t low = 0; std::isfinite(float{TestType::from_bits((low + 1U) & 0xffffU)}); ++low) {
        const auto high = static_cast<std::uint16_t>(low + 1);
        const double middle = (double{TestType::from_bits(low)} + double{TestType::from_bits(high)}) / 2;
        inputs.insert(inputs.end(), {std::nextafter(middle, 0), middle, std::nextafter(middle, INFINITY)});
        expected.insert(expected.end(), {low, low % 2 == 0 ? low : high, high});
    }
    const auto bits_of = [](const auto& values) {
        std::vector<std::uint16_t> bits;
        bits.reserve(values.size());
        for (const auto value : values) bits.push_back(TestType{value}.bits());
        return bits;
    };
    CHECK(inputs.size() > 90'000);
    CHECK((bits_of(inputs) == expected));
    CHECK((bits_of(astype<TestType>(to_gpu(inputs)).to_vector()) == expected));
}

TEST_CASE("half has IEEE's encoding") {
    CHECK(half{1}.bits() == 0x3c00);
    CHECK(half{-65504}.bits() == 0xfbff);
    CHECK(half{65520}.bits() == 0x7c00);
    CHECK(half::from_bits(1) == 0x1p-24F);
    CHECK(std::isnan(float{half{NAN}}));
    CHECK(bfloat16{1.5}.bits() == 0x3fc0);
}

TEST_CASE("a 64-bit integer is rounded to bfloat16 once") {
    constexpr std::int64_t tie = std::int64_t{257} << 52, odd_tie = std::int64_t{259} << 52;
    const std::vector<std::int64_t> given{tie + 1, tie, -tie - 1, odd_tie - 1, odd_tie, 1 - odd_tie, 257};
    const std::vector wanted{0x102p52F, 0x100p52F, -0x102p52F, 0x102p52F, 0x104p52F, -0x102p52F, 256.F};
    CHECK(astype<float>(eval(astype<bfloat16>(to_gpu(given)))).to_vector() == wanted);
    for (std::size_t i = 0; i < given.size(); ++i) CHECK(float{bfloat16{given[i]}} == wanted[i]);
    CHECK(float{astype<bfloat16>(full({}, (std::uint64_t{257} << 55U) + 1)).item()} == 0x102p55F);
}
