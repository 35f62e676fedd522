#pragma once

// What write_expected.py recorded, and comparisons with it.

#include "support/check.hpp"
#include "support/records.hpp"

namespace testing {

using complex = std::complex<double>;

inline const record& recorded(const char* key) { return records("../interop/expected").at(key); }

/// Converted on the host, which spares the stand-in a kernel for each pair of types.
template <class T = double>
kiln::gpu_array<T> input(const char* key) {
    const auto convert = [&]<class Stored>(Stored) {
        const kiln::gpu_array<Stored> stored{recorded(key).upload()};
        std::vector<T> values;
        for (const Stored value : stored.to_vector()) values.push_back(kiln::detail::convert_value<T>(value));
        return kiln::to_gpu(values, stored.shape());
    };
    return recorded(key).type == kiln::detail::dtype::c128 ? convert(complex{}) : convert(double{});
}

/// Within 64 units in the last place of the element, or of 8 if that is larger.
std::string differences_from(const char* key, const kiln::array_like auto& actual) {
    return testing::differences(node_of(actual), recorded(key), {64, 8, false});
}

void check_as_numpy(const char* key, const kiln::array_like auto& actual) {
    const std::string report = differences_from(key, actual);
    INFO(key << ": " << report);
    CHECK(report.empty());
}

/// The largest distance between two elements.
template <class A, class B>
double distance(const A& a, const B& b) {
    REQUIRE(a.shape() == b.shape());
    const auto first = a.to_vector();
    const auto second = b.to_vector();
    double worst = 0;
    for (std::size_t i = 0; i < first.size(); ++i) {
        const double each = std::abs(kiln::detail::convert_value<complex>(first[i]) -
                                     kiln::detail::convert_value<complex>(second[i]));
        if (each > worst || std::isnan(each)) worst = each;
    }
    return worst;
}

inline bool is_on_host() { return kiln::context::current().device().is_host(); }

inline auto adjoint(const kiln::gpu_array<complex>& matrices) { return conj(moveaxis(matrices, -1, -2)); }

} // namespace testing
