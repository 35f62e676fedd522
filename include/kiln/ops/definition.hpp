#pragma once

#include <kiln/core/hash.hpp>
#include <kiln/ops/vector_math.hpp>
#include <kiln/plan/operation.hpp>

#include <cmath>
#include <limits>
#include <utility>

// An operation is a struct with a `definition` named `is`, and a static function `host`, whose return type is
// the operation's. Through `apply`, both see float in place of half and bfloat16: it widens the operands, and
// rounds the result.

namespace kiln::detail {

/// How the type that an operation computes in follows from its operands' promoted type.
enum class type_rule : std::uint8_t {
    promoted,
    /// bool becomes int8.
    numeric,
    /// Exact types become the narrowest floating type that holds them.
    inexact,
    /// Exact types become double.
    quotient,
    /// Everything becomes bool.
    truth
};

/// Device code for each kind of type; the most specific one applies. A kind with none is a compile error.
struct device_forms {
    device_code any{};
    /// All but complex.
    device_code real{};
    device_code boolean{};
    device_code integer{};
    device_code unsigned_integer{};
    device_code floating{};
    device_code complex{};

    constexpr device_code pick(kind wanted) const {
        const auto either = [](device_code first, device_code second) {
            return first.text.empty() ? second : first;
        };
        const device_code fallback = either(real, any);
        switch (wanted) {
        case kind::boolean: return either(boolean, fallback);
        case kind::unsigned_integer: return either(unsigned_integer, either(integer, fallback));
        case kind::signed_integer: return either(integer, fallback);
        case kind::floating: return either(floating, fallback);
        default: return either(complex, any);
        }
    }
    constexpr bool accepts(dtype type) const { return !pick(kind_of(type)).text.empty(); }
};

struct definition {
    std::string_view name;
    type_rule rule;
    detail::cost cost;
    device_forms device;
    operation_kind kind = operation_kind::general;
};

/// A prefix and a type's name, for operations that differ only in their result: a fingerprint leaves that
/// out.
class typed_name {
public:
    constexpr typed_name(std::string_view prefix, dtype type) {
        for (const char letter : prefix) letters_[length_++] = letter;
        for (const char letter : name_of(type)) letters_[length_++] = letter;
    }

    constexpr std::string_view text() const { return {letters_.data(), length_}; }

private:
    std::array<char, 24> letters_{};
    std::size_t length_ = 0;
};

template <class T>
using widened = std::conditional_t<narrow<T>, float, T>;

/// An integer as an unsigned one that arithmetic cannot promote to int, so that it wraps and never overflows.
template <std::integral T>
constexpr auto wrapping(T value) {
    return static_cast<std::conditional_t<(sizeof(T) > 4), std::uint64_t, unsigned>>(value);
}

constexpr std::uint64_t fingerprint_of(std::string_view name, std::initializer_list<dtype> types) {
    std::uint64_t state = stable_hash(name);
    for (const dtype type : types) state = stable_hash(name_of(type), state);
    return state;
}

template <class Op, class... Parameters>
using result_of_op = decltype(Op::host(std::declval<Parameters>()...));

template <class Op, class... Parameters>
void run_on_host(const operation&, const void* const* operands, void* results, std::size_t count) {
    using result = result_of_op<Op, Parameters...>;
    const auto loop = [count](result* __restrict out, const Parameters*... in) {
        if constexpr (sizeof...(in) == 1 && std::floating_point<result> &&
                      (std::same_as<Parameters, result> && ...)) {
            if (vector_math::try_on<Op>(in..., out, count)) return;
        }
        // The others branch or call a function, so a second copy of their loop would only take time to
        // compile.
        if constexpr (Op::is.cost.instructions <= 10 && (!complex_number<Parameters> && ...))
            fill_in_vectors(out, count, [=](std::size_t i) { return Op::host(in[i]...); });
        else
            for (std::size_t i = 0; i < count; ++i) out[i] = Op::host(in[i]...);
    };
    [&]<std::size_t... I>(std::index_sequence<I...>) {
        loop(static_cast<result*>(results), static_cast<const Parameters*>(operands[I])...);
    }
    (std::index_sequence_for<Parameters...>{});
}

/// Instantiated only for the pairs of operation and types that a program uses.
template <class Op, class First, class... Rest>
inline constexpr operation operation_for{
    .name = Op::is.name,
    .result = dtype_of<result_of_op<Op, First, Rest...>>,
    .arity = 1 + sizeof...(Rest),
    .parameters = {dtype_of<First>, dtype_of<Rest>...},
    .fingerprint = fingerprint_of(Op::is.name, {dtype_of<First>, dtype_of<Rest>...}),
    .device = Op::is.device.pick(kind_of(dtype_of<First>)),
    .host = &run_on_host<Op, First, Rest...>,
    .cost = Op::is.cost,
    .kind = Op::is.kind};

} // namespace kiln::detail
