#pragma once

#include <kiln/array/array_base.hpp>
#include <kiln/core/config.hpp>
#include <kiln/core/error.hpp>
#include <kiln/core/format.hpp>
#include <kiln/runtime/order/stream_state.hpp>

namespace kiln::detail {

KILN_API const stream& stream_of(const node& array) { return working_stream(state_of(context_of(array))); }

KILN_API void throw_scalar_out_of_range(std::string_view operation, const std::string& value, dtype type) {
    throw value_error(fmt::format("{}: the scalar {} does not fit {}; widen the array with astype", operation,
                                  value, name_of(type)));
}

} // namespace kiln::detail
