// Arguments in braces, which compilers match to overloads in different ways.

#include "support/check.hpp"

using namespace kiln;
using namespace testing;

TEST_CASE("axes in braces are never taken for a ddof") {
    const auto u = to_gpu({1.0, 2.0, 7.0, 4.0}, {2, 2});
    CHECK_ELEMENTS(var(u, {0}), 9, 1);
    CHECK_ELEMENTS(stddev(u, {0}), 3, 1);
    CHECK(var(u, {1}, keepdims).shape() == shape{2, 1});
    CHECK(stddev(u, {0}, keepdims).shape() == shape{1, 2});
    CHECK(stddev(u, 0, {true}).shape() == shape{1, 2});
    CHECK_ELEMENTS(var(u, {0}, ddof{1}), 18, 2);
    CHECK_ELEMENTS(var(u, {0}, {ddof{1}}, keepdims), 18, 2);
    CHECK_ELEMENTS(var(u, {0}, keepdims, ddof{1}), 18, 2);
    CHECK(std::abs(var(u, ddof{1}).item() - 7) < 1e-14);
    CHECK(std::abs(var(u, {0, 1}, ddof{1}).item() - 7) < 1e-14);
}

template <class T>
concept takes_one_extent_in_braces = requires {
    surface<T>({8});
};
static_assert(takes_one_extent_in_braces<float>);

TEST_CASE("empty braces are no axes to a reduction, and all elements to a scan") {
    const auto u = to_gpu({1, 2, 3, 4}, {2, 2});
    CHECK_ELEMENTS(min(u, {}), 1, 2, 3, 4);
    CHECK_ELEMENTS(max(u(all), {}), 1, 2, 3, 4);
    CHECK_ELEMENTS(max(u + 1, {}), 2, 3, 4, 5);
    CHECK_ELEMENTS(cumsum(u, {}), 1, 3, 6, 10);
    CHECK_ELEMENTS(cumprod(u, {}), 1, 2, 6, 24);
    CHECK_ELEMENTS(cumsum(u, exclusive), 0, 1, 3, 6);
}
