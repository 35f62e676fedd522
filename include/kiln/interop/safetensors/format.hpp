#pragma once

#include <kiln/core/dtype.hpp>

#include <nlohmann/json.hpp>

#include <bit>

// A file is the length of its header in 8 bytes, the header in JSON, and the members' elements with no gaps.

namespace kiln::detail::safetensors {

static_assert(std::endian::native == std::endian::little, "kiln: safetensors needs a little-endian machine");

/// For each dtype. The format has no complex128.
inline constexpr std::array<std::string_view, dtype_count> type_codes{
    "BOOL", "U8", "U16", "U32", "U64", "I8", "I16", "I32", "I64", "F16", "BF16", "F32", "F64", "C64", ""};

inline constexpr std::string_view metadata_key = "__metadata__";

/// The format's own limit.
inline constexpr std::size_t longest_header = 100'000'000;

} // namespace kiln::detail::safetensors
