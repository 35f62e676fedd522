#include "support/check.hpp"
#include "support/records.hpp"

#include <fmt/ranges.h>

#include <sstream>

using namespace kiln;
using namespace testing;

TEST_CASE("arrays print as NumPy prints them") {
    const auto& recorded = records("printing");
    REQUIRE(recorded.size() > 100);
    for (std::size_t i = 0; i < recorded.size() / 2; ++i) {
        const record& array = recorded.at(fmt::format("array/{}", i));
        CHECK(format_array(array.upload(), "") == recorded.at(fmt::format("text/{}", i)).bytes);
    }
}

TEST_CASE("arrays, views, expressions and shapes work with fmt and streams") {
    const auto a = to_gpu({1.F, 12.5F});
    CHECK(fmt::format("{} {} {} {} {}", a, a(0), a > 2, a.shape(), half{0.5}) ==
          "[ 1.  12.5] 1.0 [False  True] (2,) 0.5");
    CHECK(fmt::format("{:.2f}", a) == "[ 1.00 12.50]");
    CHECK(fmt::format("{:.1f}", a(0) * std::complex{1.F, -2.F}) == "1.0-2.0j");
    CHECK_REFUSED(value_error, "the format {:x} does not suit", fmt::format("{:x}", a));
    std::ostringstream stream;
    stream << a * 2 << a.shape();
    CHECK(stream.str() == "[ 2. 25.](2,)");
}

TEST_CASE("only the printed elements of a large array are computed") {
    const auto huge = broadcast_to(to_gpu({1, 2}), {1LL << 50, 2}) * 2;
    CHECK(to_string(huge) == "[[2 4]\n [2 4]\n [2 4]\n ...\n [2 4]\n [2 4]\n [2 4]]");
}
