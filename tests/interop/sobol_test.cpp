// Listed values are from SciPy 1.17: qmc.Sobol without scrambling, norm.ppf and poisson.ppf.

#include "support/nvrtc.hpp"

#include <kiln/sobol.hpp>

using namespace kiln;
using namespace testing;
using random::sobol32;
using random::sobol64;

namespace {

/// cuRAND's own generator, run on the CPU.
struct curand_on_host : detail::nvidia_library {
    curand_on_host() : nvidia_library({"cuRAND", "libcurand", "libcurand.so.10", "libcurand.so.10"}, 12) {}

    /// All of one dimension, and then all of the next.
    template <class Word>
    std::vector<Word> words(bool is_scrambled, unsigned dimensions, std::uint64_t start,
                            std::size_t count) const {
        const auto call = [&](const char* name, auto... arguments) {
            REQUIRE(find<int (*)(decltype(arguments)...)>(name)(arguments...) == 0);
        };
        constexpr bool is_short = sizeof(Word) == 4;
        std::vector<Word> made(dimensions * count);
        void* generator = nullptr;
        call("curandCreateGeneratorHost", &generator, (is_short ? 201 : 203) + int{is_scrambled});
        call("curandSetQuasiRandomGeneratorDimensions", generator, dimensions);
        call("curandSetGeneratorOffset", generator, start);
        call(is_short ? "curandGenerate" : "curandGenerateLongLong", generator, made.data(), made.size());
        call("curandDestroyGenerator", generator);
        return made;
    }
};

} // namespace

TEST_CASE("Sobol's points are SciPy's, however they are divided among draws", "[sobol]") {
    sobol32 points{3};
    const auto first = points.uniform(3);
    sobol32 twin = points;
    CHECK_ELEMENTS(points.uniform(5) * 8, 2, 6, 6, 3, 3, 5, 7, 7, 1, 5, 1, 7, 1, 5, 3);
    CHECK_ELEMENTS(first * 8, 0, 0, 0, 4, 4, 4, 6, 2, 2);
    CHECK_ELEMENTS(twin.uniform<float>(1), 0.25, 0.75, 0.75);
    CHECK(points.position() == 8);
    twin = points;
    CHECK(twin.position() == 8);
    CHECK(points.uniform(0).shape() == shape{0, 3});
}

TEST_CASE("there are 20,000 dimensions", "[sobol][broad]") {
    sobol64 points{20'000};
    points.advance(1000);
    CHECK_ELEMENTS(take(points.uniform(1) * 1024, to_gpu({0, 1, 2, 99, 19'999})), 225, 99, 531, 191, 887);
}

TEMPLATE_TEST_CASE("plain and scrambled sequences have cuRAND's bits", "[sobol]", std::uint32_t,
                   std::uint64_t) {
    using sequence = random::sobol_sequence<TestType>;
    const bool is_scrambled = GENERATE(false, true);
    // cuRAND's scrambled generator keeps only 32 bits of an offset.
    const std::uint64_t far = is_scrambled ? 0xf654'3210 : TestType(0xfedc'ba98'f654'3210);
    const std::uint64_t start = GENERATE_COPY(std::uint64_t{0}, 12345, far);
    sequence points = is_scrambled ? sequence::scrambled(37) : sequence{37};
    points.advance(start);
    CHECK((transpose(points.bits(70)).to_vector() ==
           curand_on_host{}.words<TestType>(is_scrambled, 37, start, 70)));
}

TEST_CASE("a seed shifts the points, which still fill every interval once", "[sobol][broad]") {
    const auto one = sobol32::scrambled(4, 1).uniform(256);
    CHECK(all_of(one == sobol32::scrambled(4, 1).uniform(256)).item());
    CHECK(all_of(one != sobol32::scrambled(4, 2).uniform(256)).item());
    CHECK(all_of(sort(floor(one * 256), 0) == counting({256, 1})).item());
}

TEST_CASE("other distributions are the quantiles of the points", "[sobol]") {
    const auto is_close = [](double found, double expected, double tolerance) {
        return std::abs(found - expected) <= tolerance * std::abs(expected);
    };
    const std::vector<double> wide = sobol32{1}.normal(8).to_vector();
    const std::vector<float> narrow = sobol32{1}.normal<float>(8).to_vector();
    for (const auto& [point, expected] :
         {std::pair{0U, -6.3379577545537895}, {2U, 0.6744897505624251}, {7U, -1.150349379810483}}) {
        CHECK(is_close(wide[point], expected, 1e-14));
        CHECK(is_close(narrow[point], expected, 1e-6));
    }
    CHECK(is_close(sobol64{1}.normal(1).item(), -9.155293772686072, 1e-14));
    CHECK(is_close(sobol32{1}.lognormal(1, 0.5, 1).item(), std::exp(1 + 0.5 * wide[0]), 1e-14));
    CHECK_ELEMENTS(sobol32{1}.poisson(0, 2), 0, 0);
    CHECK_ELEMENTS(sobol32{1}.poisson(0.5, 8), 0, 0, 1, 0, 0, 1, 1, 0);
    CHECK_ELEMENTS(sobol32{1}.poisson(30, 8), 3, 30, 34, 26, 28, 36, 32, 24);
}

TEST_CASE("the highest rate and the last point are within reach", "[sobol][broad]") {
    const auto expected = to_gpu({999799583, 1000000000, 1000021329, 999978671}, {4, 1});
    CHECK(max(abs(sobol32{1}.poisson(1e9, 4) - expected)).item() <= 1);

    // This point's Gray code has every bit.
    sobol32 points{1};
    points.advance(0xaaaa'aaaa);
    CHECK(sobol32{points}.uniform<float>(1).item() == 1 - 0x1p-24F);
    CHECK(std::abs(points.normal<float>(1).item() - 6.33796F) < 1e-4F);
    points.advance(0x5555'5554);
    CHECK_REFUSED(value_error, "the 1 that are left", points.bits(2));
    CHECK(points.bits(1).item() == 1);
    CHECK_REFUSED(value_error, "the 0 that are left", points.advance(1));
}

TEST_CASE("a Sobol sequence refuses what it does not have", "[sobol]") {
    CHECK_REFUSED(value_error, "1 to 20000", sobol32{0});
    CHECK_REFUSED(value_error, "1 to 20000", sobol64::scrambled(20'001));
    sobol64 points{2};
    CHECK_REFUSED(value_error, "cannot take -1 points", points.uniform(-1));
    CHECK_REFUSED(value_error, "cannot take -1 points", points.advance(-1));
    CHECK_REFUSED(value_error, "the deviation", points.normal(0, -1, 4));
    CHECK_REFUSED(value_error, "the rate", points.poisson(2e9, 4));
    CHECK(points.position() == 0);
}

TEST_CASE("each launch of a graph draws the next points", "[sobol]") {
    sobol32 points{1};
    auto out = zeros<double>({2, 1});
    const graph g = graph::record([&] { out = points.uniform(2); });
    g.launch();
    g.launch();
    CHECK_ELEMENTS(out, 0.75, 0.25);
    CHECK(points.position() == 4);
}

TEST_CASE("NVRTC compiles the draws of Sobol sequences", "[sobol][nvrtc]") {
    compile(std::array{node_of(sobol32{3}.normal<float>(1 << 20))});
    compile(std::array{node_of(sobol64{3}.normal(1 << 20))});
}
