// The expected values are SciPy's, from tests/numpy/write_filters.py.

#include "check_record.hpp"
#include "support/tuned_forms.hpp"

#include <kiln/filter.hpp>

using namespace kiln;
using namespace testing;
namespace nd = kiln::ndimage;

namespace {

class filter_case {
public:
    explicit filter_case(const auto& name) : prefix_(fmt::format("{}/", name)) {}

    template <class T = double>
    gpu_array<T> input(const std::string& key) const {
        return gpu_array<T>{records("filters").at(prefix_ + key).upload()};
    }

    void expect(const std::string& key, const array_like auto& actual) const {
        check_record("filters", prefix_ + key, node_of(eval(actual)), {32, 4, false});
    }

private:
    std::string prefix_;
};

void check_filters(const filter_case& given, const std::string& name, auto edges) {
    const auto x = given.input("x"), w = given.input("w");
    given.expect("correlate/" + name, nd::correlate(x, w, edges));
    given.expect("convolve/" + name, nd::convolve(x, w, edges));
    given.expect("correlate1d/" + name, nd::correlate1d(x, ravel(w), 0, edges));
    given.expect("gaussian/" + name, nd::gaussian_filter(x, 1.3, edges));
    given.expect("uniform/" + name, nd::uniform_filter(x, w.shape(), edges));
    given.expect("sobel/" + name, nd::sobel(x, -1, edges));
    given.expect("median/" + name, nd::median_filter(x, w.shape(), edges));
    given.expect("minimum/" + name, nd::minimum_filter(x, w.shape(), edges));
    given.expect("maximum/" + name, nd::maximum_filter(x, w.shape(), edges));
    given.expect("map/" + name, nd::map_coordinates(x, given.input("places"), edges));
}

} // namespace

TEST_CASE("convolutions and windows are SciPy's and NumPy's", "[broad]") {
    IN_BOTH_FORMS();
    const int number = GENERATE(range(0, 6));
    const filter_case given{number};
    const auto x = given.input("x"), w = given.input("w");
    given.expect("windows", sliding_window_view(x, {2, 1}, {-1, 0}));
    given.expect("windows", sliding_window_view(x + 0, {2, 1}, {-1, 0}));
    for (const auto& [name, wanted] :
         {std::pair{"full", overlap::full}, {"same", overlap::same}, {"valid", overlap::valid}}) {
        if (number == 5 && wanted == overlap::valid) continue;
        given.expect(std::string{"convolve/"} + name, convolve(x, w, wanted));
        given.expect(std::string{"correlate/"} + name, correlate(x, w, wanted));
    }
}

TEST_CASE("filters are SciPy's with every kind of edge", "[broad]") {
    IN_BOTH_FORMS();
    const filter_case given{GENERATE(range(0, 6))};
    for (const auto& [name, mode] :
         {std::pair{"wrap", wrap}, {"clamp", kiln::clamp}, {"reflect", reflect}, {"symmetric", symmetric}})
        check_filters(given, name, mode);
    check_filters(given, "constant", 3);
}

TEST_CASE("filters of pixels and of complex numbers have the documented types") {
    const tuned_forms tuned;
    const filter_case given{"types"};
    const auto z = given.input<std::complex<double>>("z"), w = given.input<std::complex<double>>("w");
    given.expect("correlate", correlate(z, w));
    given.expect("ndimage_correlate", nd::correlate(z, w));
    given.expect("ndimage_convolve", nd::convolve(z, w));
    const auto pixels = given.input<std::uint8_t>("pixels");
    given.expect("gaussian", nd::gaussian_filter(pixels, {2, 0.7, 0}));
    given.expect("uniform", nd::uniform_filter(pixels, 5, -0.5));
    given.expect("sobel", nd::sobel(pixels, 0, 0));
    given.expect("median", nd::median_filter(pixels, {3, 3, 1}));
    CHECK_ELEMENTS(convolve(to_gpu<std::uint8_t>({200, 100}), to_gpu<std::uint8_t>({2, 3})), 400, 800, 300);
    CHECK_ELEMENTS(astype<float>(nd::gaussian_filter(ones<half>({3}), 1)), 1, 1, 1);
    CHECK_ELEMENTS(nd::map_coordinates(counting({2, 2}), {to_gpu({0.5F}), to_gpu({0.F, 1.F}) * 0.5F}), 1,
                   1.5);
}

TEST_CASE("a median of large windows is found a piece at a time", "[broad]") {
    // Along a ramp, each element is the median of its own window.
    const auto ramp = counting({2, 90'000});
    CHECK(all_of(nd::median_filter(ramp, {1, 101}, kiln::clamp) == ramp).item());
}

TEST_CASE("new weights compile nothing") {
    const tuned_forms tuned;
    const auto x = ones<float>({40, 40});
    CHECK(nd::correlate(x, to_gpu({1.F, 2.F, 3.F, 4.F}, {2, 2})).to_vector() == std::vector(1600, 10.F));
    const statistics before = stats();
    CHECK(nd::correlate(x, to_gpu({0.F, 1.F, 1.F, 5.F}, {2, 2})).to_vector() == std::vector(1600, 7.F));
    CHECK(stats().compiles + stats().disk_hits == before.compiles + before.disk_hits);
}

TEST_CASE("an empty array is filtered to an empty one") {
    const auto none = empty<float>({0, 3}), w = empty<float>({3, 3});
    for (const shape& found : {nd::correlate(none, w).shape(), nd::gaussian_filter(none, 2).shape(),
                               nd::sobel(none).shape(), nd::median_filter(none, 3).shape(),
                               nd::maximum_filter(none, 9).shape(), convolve(none, w, overlap::same).shape()})
        CHECK(found == shape{0, 3});
    CHECK(sliding_window_view(w, {0}, {1}).shape() == shape{3, 4, 0});
}

TEST_CASE("a filter names the argument that it refuses") {
    const auto x = empty<float>({4, 5}), line = empty<float>({3});
    CHECK_REFUSED(shape_error, "window (5, 2) is longer than axis 0", sliding_window_view(x, {5, 2}));
    CHECK_REFUSED(shape_error, "one length for each axis", sliding_window_view(x, {2}));
    CHECK_REFUSED(value_error, "negative length", sliding_window_view(x, {-1}, {0}));
    CHECK_REFUSED(index_error, "axis 2", sliding_window_view(x, {2}, {2}));
    CHECK_REFUSED(shape_error, "do not have the rank", convolve(x, line));
    CHECK_REFUSED(shape_error, "no result is valid", correlate(x, transpose(x), overlap::valid));
    CHECK_REFUSED(shape_error, "the input has shape (0,)", convolve(line(slice{0, 0}), line));
    CHECK_REFUSED(shape_error, "the weights have shape (0,)", nd::correlate(line, line(slice{0, 0})));
    CHECK_REFUSED(shape_error, "do not have rank 1", nd::correlate1d(x, x));
    CHECK_REFUSED(index_error, "correlate1d: axis -3", nd::correlate1d(x, line, -3));
    CHECK_REFUSED(index_error, "sobel: axis 2", nd::sobel(x, 2));
    CHECK_REFUSED(value_error, "sigma -1", nd::gaussian_filter(x, -1));
    CHECK_REFUSED(value_error, "sigma nan", nd::gaussian_filter(x, NAN));
    CHECK_REFUSED(shape_error, "3 sigmas", nd::gaussian_filter(x, {1, 2, 3}));
    CHECK_REFUSED(value_error, "size (3, 0) is not positive", nd::median_filter(x, {3, 0}));
    CHECK_REFUSED(shape_error, "size (3, 3, 3) does not suit", nd::uniform_filter(x, {3, 3, 3}));
    CHECK_REFUSED(shape_error, "1 coordinates", nd::map_coordinates(x, {line}));
    const auto five_axes = empty<float>({2, 2, 2, 2, 2});
    CHECK_REFUSED(shape_error, "more than 8 axes", nd::convolve(five_axes, five_axes));
}
