#include "support/any_mdspan.hpp"
#include "support/check.hpp"

#include <kiln/mdspan.hpp>

using namespace kiln;
using namespace testing;

namespace {

template <class T, class Layout = md::layout_right, class Index = int>
using matrix_span = md::mdspan<T, md::dextents<Index, 2>, Layout>;

} // namespace

TEST_CASE("an mdspan of host memory is copied in any layout") {
    std::array values{0, 1, 2, 3, 4, 5};
    CHECK_ELEMENTS(to_gpu(matrix_span<const int>{values.data(), 2, 3}), 0, 1, 2, 3, 4, 5);
    const auto by_columns = to_gpu(matrix_span<int, md::layout_left>{values.data(), 2, 3});
    CHECK(by_columns.shape() == shape{2, 3});
    CHECK_ELEMENTS(by_columns, 0, 2, 4, 1, 3, 5);
    CHECK(to_gpu(md::mdspan<int, md::extents<int>>{&values[4]}).item() == 4);
    CHECK(to_gpu(matrix_span<int>{nullptr, 3, 0}).shape() == shape{3, 0});

    const md::layout_stride::mapping<md::extents<int, 2, 2>> corners{{}, md::array{3, 2}};
    to_host(counting({2, 2}) + 10, md::mdspan{values.data(), corners});
    CHECK(values == std::array{10, 1, 11, 12, 4, 13});
    CHECK_REFUSED(shape_error, "shape (3, 2), and the mdspan (2, 3)",
                  to_host(counting({3, 2}), matrix_span<int>{values.data(), 2, 3}));
}

TEST_CASE("an array is lent as an mdspan, and an mdspan is viewed as an array") {
    auto a = counting({3, 4});
    {
        const auto lent = borrow_as<md::mdspan<int, md::extents<std::size_t, 3, md::dynamic_extent>>>(a);
        CHECK((lent.get().data_handle() == a.borrow().get() && lent.get().extent(1) == 4));
        view_of(lent.get())(1) = 0;
    }
    CHECK_ELEMENTS(a, 0, 1, 2, 3, 0, 0, 0, 0, 8, 9, 10, 11);

    const auto turned = borrow_as<matrix_span<const int, md::layout_left>>(transpose(a));
    CHECK(view_of(turned.get()).strides() == strides{1, 4});
    const auto part = borrow_as<matrix_span<const int, md::layout_stride>>(a(slice{0, 3, 2}, slice{1, 3}));
    CHECK((part.get().stride(0) == 8 && part.get().stride(1) == 1));
    CHECK_ELEMENTS(view_of(part.get()), 1, 2, 9, 10);

    const auto row = borrow_as<matrix_span<int>>(a(2, newaxis));
    CHECK_ELEMENTS(view_of(row.get()), 8, 9, 10, 11);
    const auto one = borrow_as<md::mdspan<int, md::extents<int>>>(a(2, 1));
    CHECK(view_of(one.get()).item() == 9);
    const auto none = borrow_as<matrix_span<int>>(a(slice{0, 0}));
    CHECK(none.get().empty());
    const auto hollow = zeros<int>({0, 3, 4});
    const auto spaced = borrow_as<md::mdspan<const int, md::dextents<int, 3>, md::layout_stride>>(hollow);
    CHECK((spaced.get().stride(1) == 4 && spaced.get().stride(2) == 1));
}

TEST_CASE("an array that an mdspan cannot describe is refused") {
    using any_strides = matrix_span<const int, md::layout_stride>;
    const auto a = counting({30, 40});
    CHECK_REFUSED(shape_error, "the mdspan's rank, 2", borrow_as<any_strides>(a(0)));
    CHECK_REFUSED(shape_error, "axis 1 of shape (30, 40)",
                  borrow_as<md::mdspan<const int, md::extents<int, 30, 4>>>(a));
    CHECK_REFUSED(shape_error, "wider index",
                  borrow_as<matrix_span<const int, md::layout_right, std::int8_t>>(a));
    CHECK_REFUSED(value_error, "layout needs (30, 1)", borrow_as<matrix_span<const int>>(transpose(a)));
    CHECK_REFUSED(value_error, "run backwards or repeat", borrow_as<any_strides>(a(slice{{}, {}, -1})));
    CHECK_REFUSED(value_error, "run backwards or repeat",
                  borrow_as<any_strides>(broadcast_to(a(0), {2, 40})));
}
