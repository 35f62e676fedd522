// The expected values are NumPy's, from tests/numpy/write_expected.py.

#include "check_record.hpp"
#include "support/check.hpp"

using namespace kiln;
using namespace testing;

namespace {

template <class T>
gpu_array<T> input(const std::string& key) {
    return gpu_array<T>{records("algorithms").at(key).upload()};
}

void check_node(const std::string& key, const detail::node_ptr& actual, tolerance allowed) {
    check_record("algorithms", key, actual, allowed);
}

void check(const std::string& key, const array_like auto& actual, tolerance allowed = {}) {
    check_node(key, node_of(actual), allowed);
}

template <class T>
void check_type(T) {
    const std::string type = fmt::format("{}/", name_of(detail::dtype_of<T>));
    const auto edges = input<T>(type + "edges");
    auto plain = input<T>(type + "plain");
    constexpr tolerance either_zero{.minds_sign_of_zero = false};
    check(type + "compress", compress(edges != edges(0, 0), edges));
    check(type + "take", take(edges, to_gpu({59, 0, -2}), 1));
    check(type + "cumsum/None", cumsum(plain), either_zero);
    check(type + "cumprod/None", cumprod(plain), either_zero);
    for (const int axis : {0, 1}) {
        check(fmt::format("{}cumsum/{}", type, axis), cumsum(plain, axis), either_zero);
        check(fmt::format("{}cumprod/{}", type, axis), cumprod(plain, axis), either_zero);
    }
    if constexpr (!detail::complex_number<T>) {
        for (const int axis : {0, 1}) {
            for (const sort_order order : {ascending, descending}) {
                const std::string how = fmt::format("sort/{}/{:d}", axis, order == descending);
                check(type + how, sort(edges, axis, order));
                check(fmt::format("{}arg{}", type, how), argsort(edges, axis, order));
            }
        }
        check(type + "unique", unique(edges), either_zero);
        check(type + "unique_counts", unique_counts(edges).counts);
        const auto line = sort(ravel(edges)(slice{0, 20}));
        check(type + "searchsorted", searchsorted(line, edges));
        check(type + "searchsorted/right", searchsorted(line, edges, side::right));
        check(type + "median", median(plain, 1));
    }
    add_at(plain, to_gpu({2, 0, 2}), plain);
    check(type + "add_at", plain, either_zero);
}

} // namespace

TEST_CASE("the algorithms give NumPy's values for halves, with their infinities, zeros and NaN") {
    check_type(half{});
}

TEST_CASE("the algorithms give NumPy's values at every type", "[broad]") {
    for_each_type<all_kinds>([](auto sample) { check_type(sample); });
}

TEST_CASE("reading and writing at indices give NumPy's values") {
    const auto a = input<int>("a"), i = input<int>("i"), along = input<int>("along");
    check("take", take(a, i));
    check("take/1", take(a, i, 1));
    check("take/scalar", take(a, i(0, 0), 1));
    check("take/view", take(flip(transpose(a), 0), i * 7));
    check("take/broadcast", take(a * a(0, 0) + astype<int>(sum(a, 2, keepdims)), i, -1));
    check("take/wrap", take(a, i * 9, 0, wrap));
    check("take/clamp", take(a, i * 9, 2, clamp));
    check("take/twice", take(take(a, i(0), 1, wrap) + 1, i(1), 2));
    check("take_along_axis", take_along_axis(a, along, 1));

    gpu_array<int> b = a;
    const auto check_change = [&](const std::string& key) {
        check(key, b);
        b = a;
    };
    put(b, i, a(0, slice{0, 2}, slice{0, 3}));
    check_change("put");
    put(b, i * 9, a(0, 0, slice{0, 4}), wrap);
    check_change("put/short");
    put(flip(transpose(b), 0), i * 30, -70, clamp);
    check_change("put/view");
    put_along_axis(b, along, along * 10, 1);
    check_change("put_along_axis");
    add_at(transpose(b, {1, 0, 2}), i, a(0, 0));
    check_change("add_at");
    putmask(b, a > 0, i);
    check_change("putmask");
    place(b, a > 0, i);
    check_change("place");
}

TEST_CASE("selecting and counting give NumPy's values") {
    const auto a = input<int>("a");
    check("compress", compress(a > 2, a));
    check("compress/2", compress(a(0, 0, slice{0, 4}) > 0, a, 2));
    check("compress/short", compress(a(0, 0) < 0, a));
    check("nonzero", stack(nonzero(a > 3)));
    check("bincount", bincount(ravel(abs(a)), 12));
    check("bincount/weights", bincount(ravel(abs(a)), ravel(a) / 4));
    check("histogram", histogram(input<float>("near_edges"), 31, -1, 2.1));
    check("histogram/integers", histogram(a, 7, -3, 4));
    check("histogram/point", histogram(a, 3, 2, 2));
    check("histogram/weights", histogram(a, 4, -8, 8, a / 2));
    check("histogram/edges", histogram(a, to_gpu({-9, -2, -2, 0, 5})));
}

TEST_CASE("joining and rearranging give NumPy's values", "[broad]") {
    const auto a = input<int>("a"), i = input<int>("i");
    const auto thin = a(all, slice{0, 1}), none = a(all, slice{0, 0});
    check("concatenate", concatenate({a, thin * 2, none}, 1));
    check("stack", stack({a, -a}, -2));
    check("roll", roll(a, 7));
    check("roll/axes", roll(a, {-1, 13}, {0, 2}));
    check("tile", tile(a(0), {2, 1, 3}));
    check("tile/short", tile(a, 2));
    check("repeat", repeat(transpose(a), 2));
    check("repeat/1", repeat(a, 3, 1));
    check("repeat/counts", repeat(a, abs(i(0)), 0));
    check("pad", pad(a, 1));
    check("pad/constant", pad(a, {{0, 0}, {2, 1}, {0, 3}}, -70));
    check("pad/nothing", pad(none, {1, 2}, 5));
    check("pad/edge", pad(thin, {7, 6}, clamp));
    check("pad/wrap", pad(thin, {7, 6}, wrap));
    check("pad/reflect", pad(thin, {7, 6}, reflect));
    check("pad/symmetric", pad(thin, {7, 6}, symmetric));
    check("diff", diff(a));
    check("diff/3", diff(a * a, 3, 1));
    check("diff/beyond", diff(a, 9, 0));
    check("diff/bool", diff(a > 0));
}

TEST_CASE("order statistics give NumPy's values", "[broad]") {
    const auto a = input<int>("a");
    const auto x = input<double>("x"), holes = input<double>("holes");
    check("top_k", top_k(a, 2, 1).values);
    check("top_k/indices", top_k(a, 2, 1).indices);
    check("sort_by_key", sort_by_key(a, x(slice{0, 3}, slice{0, 4}, slice{0, 5}), 0).values);
    check("median", median(x));
    check("median/axes", median(holes, {0, 2}, keepdims));
    check("quantile", quantile(holes, 0.3, 1), {.ulps = 2, .scale = 1});
    check("quantile/list", quantile(a, {0, 0.25, 0.9, 1}, {1, 2}), {.ulps = 2, .scale = 1});
}
