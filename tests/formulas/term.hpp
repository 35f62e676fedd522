#pragma once

#include "model.hpp"

#include <kiln/kiln.hpp>

#include <fmt/ranges.h>

namespace formulas {

/// One value in three forms: kiln's, the model's, and a variable of the printed program.
struct term {
    kiln::detail::node_ptr real;
    model plain;
    std::string name;

    dtype type() const { return type_in(*real); }
    const indices& extents() const { return plain.extents; }
    std::size_t rank() const { return plain.extents.size(); }

    template <class T>
    kiln::expr<T> as() const {
        return kiln::expr<T>{real};
    }
};

inline constexpr std::array all_types{dtype::boolean, dtype::u8,  dtype::i16, dtype::i32, dtype::i64,
                                      dtype::u64,     dtype::f16, dtype::f32, dtype::f64};

/// Calls `use` with a value of that type.
template <class Use>
auto with_type(dtype type, Use use) {
    switch (type) {
    case dtype::boolean: return use(bool{});
    case dtype::u8: return use(std::uint8_t{});
    case dtype::i16: return use(std::int16_t{});
    case dtype::i32: return use(std::int32_t{});
    case dtype::i64: return use(std::int64_t{});
    case dtype::u64: return use(std::uint64_t{});
    case dtype::f16: return use(kiln::half{});
    case dtype::f32: return use(float{});
    default: return use(double{});
    }
}

inline kiln::detail::node_ptr converted_node(const kiln::detail::node_ptr& value, dtype type) {
    return with_type(type_in(*value), [&]<class From>(From) {
        return with_type(type, [&]<class To>(To) { return node_of(astype<To>(kiln::expr<From>{value})); });
    });
}

inline std::string spelling(dtype type) {
    if (type == dtype::boolean) return "bool";
    if (is_floating(type)) return type == dtype::f16 ? "half" : type == dtype::f32 ? "float" : "double";
    return fmt::format("std::{}_t", name_of(type));
}

inline std::string braced(const indices& list) { return fmt::format("{{{}}}", fmt::join(list, ", ")); }

inline std::vector<number> download(const kiln::detail::node_ptr& array) {
    return with_type(type_in(*array), [&](auto sample) {
        std::vector<number> values;
        for (const decltype(sample) each : kiln::expr<decltype(sample)>{array}.to_vector())
            values.push_back(+each);
        return values;
    });
}

} // namespace formulas
