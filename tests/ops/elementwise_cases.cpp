#include "elementwise_cases.hpp"

namespace testing {
namespace {

using namespace kiln;
using detail::dtype;
using detail::node_ptr;

/// ULPs for float and double, and for complex types, as docs/numpy.md states them.
struct bound {
    double real = 0;
    double complex = 0;
    double scale = 0;
};

template <class Function, class T, int Arity>
node_ptr build(elementwise_case::nodes operands) {
    if constexpr (Arity == 1)
        return node_of(Function{}(expr<T>{operands[0]}));
    else
        return node_of(Function{}(expr<T>{operands[0]}, expr<T>{operands[1]}));
}

tolerance tolerance_for(const std::string& function, dtype type, bound limit) {
    const dtype result = records("elementwise").at(fmt::format("{}/{}", function, name_of(type))).type;
    if (kind_of(type) == detail::kind::complex) return {limit.complex, limit.scale, limit.complex == 0};
    // half and bfloat16 round a float result.
    return {bytes_of(result) == 2 ? std::min(limit.real, 1.0) : limit.real, limit.scale, function != "clip"};
}

struct case_list {
    std::vector<elementwise_case> cases;

    template <unsigned Kinds, int Arity, class Function>
    void add(const std::string& name, bound limit, Function) {
        for_each_type<Kinds>([&]<class T>(T) {
            cases.push_back({name, detail::dtype_of<T>, Arity,
                             tolerance_for(name, detail::dtype_of<T>, limit), &build<Function, T, Arity>});
        });
    }
};

#define UNARY(kinds, name, ...)                                                                              \
    list.add<kinds, 1>(#name, {__VA_ARGS__}, [](const auto& x) { return name(x); })
#define BINARY(kinds, name, ...)                                                                             \
    list.add<kinds, 2>(#name, {__VA_ARGS__}, [](const auto& a, const auto& b) { return name(a, b); })

void add_exact_functions(case_list& list) {
    UNARY(all_kinds, square, 0, 0);
    UNARY(all_kinds, reciprocal, 0, 2);
    UNARY(all_kinds, abs, 0, 3);
    UNARY(number_kinds, sign, 0, 4);
    UNARY(number_kinds, negative, 0);
    UNARY(number_kinds, positive, 0);
    UNARY(number_kinds, round, 0);
    UNARY(all_kinds, rint, 0);
    UNARY(real_kinds, floor, 0);
    UNARY(real_kinds, ceil, 0);
    UNARY(real_kinds, trunc, 0);
    UNARY(all_kinds, real, 0);
    UNARY(all_kinds, imag, 0);
    UNARY(all_kinds, conj, 0);
    UNARY(all_kinds, isnan, 0);
    UNARY(all_kinds, isinf, 0);
    UNARY(all_kinds, isfinite, 0);
    UNARY(real_kinds, signbit, 0);
    UNARY(all_kinds, logical_not, 0);
    UNARY(bit_kinds, bitwise_invert, 0);
    BINARY(all_kinds, add, 0);
    BINARY(number_kinds, subtract, 0);
    BINARY(all_kinds, multiply, 0, 2);
    BINARY(all_kinds, divide, 0, 2);
    BINARY(real_kinds, floor_divide, 0);
    BINARY(real_kinds, remainder, 0);
    BINARY(real_kinds, fmod, 0);
    BINARY(all_kinds, equal, 0);
    BINARY(all_kinds, not_equal, 0);
    BINARY(real_kinds, less, 0);
    BINARY(real_kinds, less_equal, 0);
    BINARY(real_kinds, greater, 0);
    BINARY(real_kinds, greater_equal, 0);
    BINARY(all_kinds, isclose, 0);
    BINARY(real_kinds, maximum, 0);
    BINARY(real_kinds, minimum, 0);
    BINARY(real_kinds, fmax, 0);
    BINARY(real_kinds, fmin, 0);
    BINARY(real_kinds, copysign, 0);
    BINARY(real_kinds, nextafter, 0);
    BINARY(all_kinds, logical_and, 0);
    BINARY(all_kinds, logical_or, 0);
    BINARY(all_kinds, logical_xor, 0);
    BINARY(bit_kinds, bitwise_and, 0);
    BINARY(bit_kinds, bitwise_or, 0);
    BINARY(bit_kinds, bitwise_xor, 0);
    BINARY(bit_kinds, bitwise_left_shift, 0);
    BINARY(bit_kinds, bitwise_right_shift, 0);
    list.add<all_kinds, 2>("where", {}, [](const auto& a, const auto& b) { return where(a, b, flip(a)); });
    list.add<real_kinds, 2>("clip", {}, [](const auto& a, const auto& b) { return clip(a, b, flip(a)); });
    list.add<real_kinds & number_kinds, 2>("fma", {},
                                           [](const auto& a, const auto& b) { return fma(a, b, flip(a)); });
    list.add<real_kinds, 1>("mantissa", {}, [](const auto& x) { return frexp(x).first; });
    list.add<real_kinds, 1>("exponent", {}, [](const auto& x) { return frexp(x).second; });
    list.add<real_kinds, 1>("fraction", {}, [](const auto& x) { return modf(x).first; });
    list.add<real_kinds, 1>("whole", {}, [](const auto& x) { return modf(x).second; });
    list.add<real_kinds, 1>("ldexp", {},
                            [](const auto& x) { return ldexp(x, pow(arange(x.size()) % 7 - 3, 5)); });
}

void add_rounded_functions(case_list& list) {
    UNARY(all_kinds, sqrt, 0, 4);
    UNARY(real_kinds, rsqrt, 2);
    UNARY(real_kinds, cbrt, 4);
    UNARY(all_kinds, exp, 2, 8);
    UNARY(all_kinds, exp2, 2, 8);
    UNARY(all_kinds, expm1, 2, 8);
    UNARY(all_kinds, log, 2, 8);
    UNARY(all_kinds, log2, 2, 8);
    UNARY(all_kinds, log10, 2, 8);
    UNARY(all_kinds, log1p, 2, 8);
    UNARY(all_kinds, sin, 2, 8);
    UNARY(all_kinds, cos, 2, 8);
    UNARY(all_kinds, tan, 4, 8);
    UNARY(all_kinds, asin, 2, 8);
    UNARY(all_kinds, acos, 2, 8);
    UNARY(all_kinds, atan, 2, 8);
    UNARY(all_kinds, sinh, 4, 8);
    UNARY(all_kinds, cosh, 2, 8);
    UNARY(all_kinds, tanh, 2, 8);
    UNARY(all_kinds, asinh, 4, 8);
    UNARY(all_kinds, acosh, 4, 8);
    UNARY(all_kinds, atanh, 4, 8);
    UNARY(all_kinds, angle, 4, 4);
    UNARY(real_kinds, erf, 4);
    UNARY(real_kinds, erfc, 16);
    UNARY(real_kinds, tgamma, 16);
    UNARY(real_kinds, lgamma, 16, 0, 1);
    BINARY(real_kinds, atan2, 4);
    BINARY(real_kinds, hypot, 4);
    BINARY(real_kinds, logaddexp, 4, 0, 1);
    BINARY(all_kinds, pow, 4, 16);
}

} // namespace

std::vector<const record*> elementwise_case::operands() const {
    const auto input = [&](char which) {
        return &records("elementwise").at(fmt::format("input/{}/{}", which, name_of(type)));
    };
    return arity == 1 ? std::vector{input('x')} : std::vector{input('a'), input('b')};
}

node_ptr elementwise_case::expression() const {
    std::vector<node_ptr> uploaded;
    for (const record* operand : operands()) uploaded.push_back(operand->upload());
    return build(uploaded);
}

const std::vector<elementwise_case>& elementwise_cases() {
    static const std::vector<elementwise_case> cases = [] {
        case_list list;
        add_exact_functions(list);
        add_rounded_functions(list);
        for_each_type<all_kinds>([&]<class To>(To) {
            list.add<all_kinds, 1>(fmt::format("to_{}", name_of(detail::dtype_of<To>)), {},
                                   [](const auto& x) { return astype<To>(x); });
        });
        return list.cases;
    }();
    return cases;
}

} // namespace testing
