#pragma once

#include <kiln/kiln.hpp>

#include <cstdlib>

/// Ends the program unless the elements, in row-major order, are close to these.
inline void expect(const char* what, const kiln::array_like auto& found, const std::vector<double>& wanted) {
    const std::vector<double> values = astype<double>(found).to_vector();
    const auto is_close = [](double a, double b) { return std::abs(a - b) <= 1e-5 * (1 + std::abs(b)); };
    if (std::equal(values.begin(), values.end(), wanted.begin(), wanted.end(), is_close)) return;
    fmt::print("{} is wrong: {}\n", what, found);
    std::exit(1);
}
