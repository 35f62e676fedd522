// Scans, which hold their order, and products and norms, which hold their exponent.

#include "inputs.hpp"

namespace benchmark {
namespace scans {

constexpr index width = 8192;

template <class T, index Size, index Columns>
prepared sums_down(index shrink) {
    const input<T> a{{Size / Columns / shrink, Columns}};
    return checked_array(
        2 * a.size() * index{sizeof(T)}, [=] { return cumsum(*a, 0); }, running_sums(a, Columns),
        sizeof(T) < 8 ? 1e-3 : 1e-9);
}

/// Powers of two whose products down each column telescope, so that none overflows or is rounded.
template <class T>
kiln::gpu_view<const T> factors(index rows, index columns) {
    const auto position = kiln::detail::positions("factors", {rows, columns});
    return eval(astype<T>(exp2(astype<float>(scrambled(position + columns) - scrambled(position)))));
}

double product_through(index last, index columns) {
    return std::exp2(scrambled(last + columns) - scrambled(last % columns));
}

template <index Columns>
prepared products_down(index shrink) {
    const auto a = factors<float>(full_size / Columns / shrink, Columns);
    return checked_array(
        8 * a.size(), [=] { return cumprod(a, 0); },
        [](index last) { return product_through(last, Columns); });
}

template <class T>
prepared whole_product(index shrink) {
    const auto a = factors<T>(full_size / shrink, 1);
    return checked(
        a.size() * index{sizeof(T)}, [=] { return prod(a); },
        [=](index) { return product_through(a.size() - 1, 1); });
}

double length_of(const input<float>& a, index first, index count) {
    return std::sqrt(total(count, [&](index i) { return a[first + i] * a[first + i]; }));
}

prepared whole_norm(index shrink) {
    const input<float> a{full_size / shrink};
    return checked(
        4 * a.size(), [=] { return norm(*a); }, [=](index) { return length_of(a, 0, a.size()); }, 1e-4);
}

prepared unit_rows(index shrink) {
    const input<float> a{{full_size / width / shrink, width}};
    return checked(
        8 * a.size(), [=] { return a / norm(*a, 1, kiln::keepdims); },
        [=](index i) { return a[i] / length_of(a, i - i % width, width); });
}

} // namespace scans

std::vector<workload> scan_workloads() {
    using namespace scans;
    return {{"cumsum_double", sums_down<double, full_size / 2, 1>},
            {"narrow_col_cumsum", sums_down<float, full_size, 4>},
            {"col_cumsum_half", sums_down<kiln::half, full_size, width>},
            {"cumprod", products_down<1>},
            {"col_cumprod", products_down<width>},
            {"prod", whole_product<float>},
            {"prod_half", whole_product<kiln::half>},
            {"norm", whole_norm},
            {"unit_rows", unit_rows}};
}

} // namespace benchmark
