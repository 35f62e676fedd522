#pragma once

#include <kiln/algorithm/random.hpp>
#include <kiln/algorithm/scan.hpp>
#include <kiln/core/config.hpp>
#include <kiln/core/format.hpp>

namespace kiln::detail {

KILN_API void require_parameters(bool are_valid, std::string_view operation,
                                 std::initializer_list<double> given, std::string_view rule) {
    if (are_valid) return;
    std::string list;
    for (const double each : given) list += fmt::format("{}{}", list.empty() ? "" : " and ", each);
    throw value_error(fmt::format("{}: cannot draw with {}; {}", operation, list, rule));
}

KILN_API void throw_bad_integer_range(wide_integer low, wide_integer high, dtype type) {
    // Under nvcc, fmt has no 128-bit integers.
    const auto text = [](wide_integer bound) {
        return bound < 0 ? std::to_string(static_cast<std::int64_t>(bound))
                         : std::to_string(static_cast<std::uint64_t>(bound));
    };
    throw value_error(fmt::format(
        "integers: cannot draw {} from {} up to {}; the range must not be empty, and all but its upper "
        "end must fit the type",
        name_of(type), text(low), text(high)));
}

KILN_API gpu_array<double> checked_totals(const expr<double>& weights, std::int64_t count) {
    if (count < 1 || weights.shape() != shape{count}) {
        throw shape_error(fmt::format(
            "choice: weights of shape {} do not suit {} choices; give one for each, and at least one",
            to_string(weights.shape()), count));
    }
    gpu_array<double> totals = cumsum(weights);
    if (!(all_of(weights >= 0) && totals(-1) > 0 && isfinite(totals(-1))).item())
        throw value_error("choice: the weights must be finite and not negative, and one must be above 0");
    return totals;
}

} // namespace kiln::detail
