#pragma once

#include <kiln/core/config.hpp>
#include <kiln/core/error.hpp>
#include <kiln/core/format.hpp>
#include <kiln/core/shape.hpp>

namespace kiln {

KILN_API void detail::throw_rank_too_high() {
    throw shape_error(fmt::format("shape: more than {} axes; merge some of them with reshape", max_rank));
}

KILN_API void detail::throw_bad_axis(std::string_view operation, std::int64_t axis, int rank) {
    const std::string mend = rank == 0 ? "it has no axes" : fmt::format("use {} to {}", -rank, rank - 1);
    throw index_error(
        fmt::format("{}: axis {} is out of range for rank {}; {}", operation, axis, rank, mend));
}

KILN_API std::string to_string(const shape& extents) {
    std::string text;
    for (const std::int64_t extent : extents) text += fmt::format("{}{}", text.empty() ? "" : ", ", extent);
    return fmt::format("({}{})", text, extents.rank() == 1 ? "," : "");
}

} // namespace kiln
