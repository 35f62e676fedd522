#include "support/check.hpp"

using namespace kiln;
using namespace testing;

namespace {

/// Applies a view to an array, and to an expression with the same values.
template <class View>
void check_view(const shape& source, View view, const shape& extents, const std::vector<int>& values) {
    const auto a = counting(source);
    CHECK(view(a).shape() == extents);
    CHECK(view(a).to_vector() == values);
    CHECK(view(2 * a - a).shape() == extents);
    CHECK(view(2 * a - a).to_vector() == values);
}

} // namespace

#define VIEW(...) [](const auto& a) { return __VA_ARGS__; }

TEST_CASE("subscripts are NumPy's") {
    check_view({2, 3}, VIEW(a(1, all)), {3}, {3, 4, 5});
    check_view({2, 3}, VIEW(a(-1, -2)), {}, {4});
    check_view({2, 3}, VIEW(a(all, newaxis, 0)), {2, 1}, {0, 3});
    check_view({2, 1, 2}, VIEW(a(ellipsis, 1)), {2, 1}, {1, 3});
    check_view({2, 2}, VIEW(a(slice{{}, {}, -1})), {2, 2}, {2, 3, 0, 1});
    check_view({6}, VIEW(a(slice{1, -1, 3})), {2}, {1, 4});
    check_view({6}, VIEW(a(slice{-100, 100})(slice{4, 0, -2})), {2}, {4, 2});
    check_view({6}, VIEW(a(slice{4, 2})), {0}, {});
    check_view({6}, VIEW(a(slice{INT64_MAX, INT64_MIN, INT64_MIN})), {1}, {5});
    check_view({0, 2}, VIEW(a(slice{{}, {}, -1}, 1)), {0}, {});
    CHECK_ELEMENTS(arange<float>(5)(slice{1, {}}) + 1, 2, 3, 4, 5);
}

TEST_CASE("axes can be moved, flipped, added and dropped") {
    check_view({2, 3}, VIEW(transpose(a)), {3, 2}, {0, 3, 1, 4, 2, 5});
    check_view({2, 1, 2}, VIEW(transpose(a, {1, -1, 0})), {1, 2, 2}, {0, 2, 1, 3});
    check_view({2, 1, 3}, VIEW(moveaxis(a, 0, -1)), {1, 3, 2}, {0, 3, 1, 4, 2, 5});
    check_view({2, 1, 3}, VIEW(moveaxis(a, {2, 0}, {0, 1})), {3, 2, 1}, {0, 3, 1, 4, 2, 5});
    check_view({2, 2}, VIEW(flip(a)), {2, 2}, {3, 2, 1, 0});
    check_view({2, 2}, VIEW(flip(a, 1)), {2, 2}, {1, 0, 3, 2});
    check_view({1, 2, 1}, VIEW(squeeze(a)), {2}, {0, 1});
    check_view({1, 2, 1}, VIEW(squeeze(a, -1)), {1, 2}, {0, 1});
    check_view({2}, VIEW(expand_dims(a, {0, -1})), {1, 2, 1}, {0, 1});
    check_view({2, 1}, VIEW(broadcast_to(a, {1, 2, 2})), {1, 2, 2}, {0, 0, 1, 1});
    check_view({3, 3}, VIEW(diagonal(a)), {3}, {0, 4, 8});
    check_view({3, 3}, VIEW(diagonal(a, -1)), {2}, {3, 7});
    check_view({3, 3}, VIEW(diagonal(a, 5)), {0}, {});
    check_view({2, 2, 3}, VIEW(diagonal(a, 1, 0, 2)), {2, 2}, {1, 8, 4, 11});
}

TEST_CASE("anything can be reshaped") {
    check_view({2, 3}, VIEW(reshape(a, {-1, 2})(all, 1)), {3}, {1, 3, 5});
    check_view({2, 3}, VIEW(ravel(transpose(a))), {6}, {0, 3, 1, 4, 2, 5});
    check_view({2, 3}, VIEW(reshape(a + a(0), {3, 2})), {3, 2}, {0, 2, 4, 3, 5, 7});
    check_view({4}, VIEW(transpose(reshape(reshape(a, {1, 4}) + 1, {2, 2}))), {2, 2}, {1, 3, 2, 4});
    check_view({2, 2}, VIEW(reshape(a - max(a), {4, 1})), {4, 1}, {-3, -2, -1, 0});
    check_view({1}, VIEW(reshape(a, {})), {}, {0});
    check_view({0, 3}, VIEW(reshape(a, {-1, 2})), {0, 2}, {});
}

TEST_CASE("a view of an array is written through, and keeps the storage alive") {
    auto a = zeros<int>({2, 3});
    a(0) = to_gpu({1, 2, 3});
    a(1) = a(0);
    reshape(a, {3, 2})(1) = 0;
    const auto column = transpose(a)(1);
    column = column + 10;
    diagonal(a) += 100;
    CHECK_ELEMENTS(a, 101, 12, 0, 0, 112, 3);
    CHECK(column.strides() == strides{3});

    a = gpu_array<int>{};
    const auto scribble = full({2, 3}, -1);
    CHECK_ELEMENTS(column, 12, 112);
}

TEST_CASE("only views of writable things are writable") {
    auto a = counting({2, 2});
    static_assert(std::same_as<decltype(flip(a)), gpu_view<int>> &&
                  std::same_as<decltype(ravel(a)), gpu_view<int>>);
    static_assert(std::same_as<decltype(flip(std::as_const(a))), gpu_view<const int>>);
    static_assert(std::same_as<decltype(broadcast_to(a, {2, 2})), gpu_view<const int>>);
    static_assert(std::same_as<decltype(ravel(a(all))), expr<int>>);

    const auto gathered = ravel(transpose(a));
    a += 1;
    CHECK_ELEMENTS(gathered, 1, 3, 2, 4);
}

TEST_CASE("bad subscripts and axes are refused by name") {
    const auto a = counting({2, 3});
    CHECK_REFUSED(index_error, "index: 3 is out of range for axis 1 of shape (2, 3)", a(0, 3));
    CHECK_REFUSED(index_error, "-3 is out of range", (a + 1)(-3));
    CHECK_REFUSED(index_error, "3 subscripts for shape (2, 3)", a(0, 0, all));
    CHECK_REFUSED(index_error, "ellipsis appears twice", a(ellipsis, ellipsis));
    CHECK_REFUSED(value_error, "the step is 0", a(slice{0, 1, 0}));
    CHECK_REFUSED(shape_error, "more than 8 axes", reshape(a, {1, 1, 1, 1, 1, 1, 1, 6})(newaxis));
    CHECK_REFUSED(index_error, "transpose: axis 2 is out of range for rank 2; use -2 to 1",
                  transpose(a, {0, 2}));
    CHECK_REFUSED(value_error, "transpose: axis 0 appears twice", transpose(a, {0, -2}));
    CHECK_REFUSED(value_error, "name each axis once", transpose(a, {0}));
    CHECK_REFUSED(value_error, "one place for each axis", moveaxis(a, {0, 1}, 0));
    CHECK_REFUSED(shape_error, "does not have extent 1", squeeze(a, 0));
    CHECK_REFUSED(index_error, "diagonal: axis 1", diagonal(a(0)));
    CHECK_REFUSED(shape_error, "(2, 3) does not broadcast to (3,)", broadcast_to(a, {3}));
    for (const shape& wanted : {shape{4}, shape{-1, 4}, shape{-1, -1}, shape{-2, -3}, shape{0, -1}}) {
        CHECK_REFUSED(shape_error, "the extents must multiply to 6", reshape(a, wanted));
    }
}
