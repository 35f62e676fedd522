#pragma once

#include <kiln/core/format.hpp>
#include <kiln/jit/module_header.hpp>

#include <algorithm>
#include <vector>

// The headers of the C library for users' modules. NVRTC has none, and cannot read the system's. It does have
// the functions that a GPU can run, so these add types, constants, overloads and the names in std.

namespace kiln::detail {

/// `pattern` once for each word, which takes the place of "{0}".
[[gnu::cold]] inline std::string for_each_word(std::string_view pattern, std::string_view words) {
    std::string text;
    for (std::size_t start = 0, end = 0; start < words.size(); start = end + 1) {
        end = std::min(words.find(' ', start), words.size());
        text += fmt::format(fmt::runtime(pattern), words.substr(start, end - start)) + '\n';
    }
    return text;
}

[[gnu::cold]] inline std::string also_in_std(std::string_view names) {
    return for_each_word("namespace std {{ using ::{0}; }}", names);
}

// The toolkit's headers declare these types too under NVRTC, so int64_t must be their long long, not long.
[[gnu::cold]] inline std::string stdint_text() {
    return R"(
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
#define INT8_C(n) n
#define INT16_C(n) n
#define INT32_C(n) n
#define INT64_C(n) n##LL
#define INTMAX_C(n) n##LL
#define UINT8_C(n) n
#define UINT16_C(n) n
#define UINT32_C(n) n##U
#define UINT64_C(n) n##ULL
#define UINTMAX_C(n) n##ULL
#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX 9223372036854775807LL
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615ULL
#define UINTPTR_MAX UINT64_MAX
#define UINTMAX_MAX UINT64_MAX
#define SIZE_MAX 18446744073709551615UL
#define PTRDIFF_MAX 9223372036854775807L
#define PTRDIFF_MIN (-PTRDIFF_MAX - 1)
)" +
           for_each_word(R"(
typedef int{0}_t int_least{0}_t, int_fast{0}_t;
typedef uint{0}_t uint_least{0}_t, uint_fast{0}_t;
#define INT{0}_MIN (-INT{0}_MAX - 1)
#define INT_LEAST{0}_MIN INT{0}_MIN
#define INT_LEAST{0}_MAX INT{0}_MAX
#define UINT_LEAST{0}_MAX UINT{0}_MAX
#define INT_FAST{0}_MIN INT{0}_MIN
#define INT_FAST{0}_MAX INT{0}_MAX
#define UINT_FAST{0}_MAX UINT{0}_MAX)",
                         "8 16 32 64") +
           for_each_word("typedef int64_t int{0}_t;\ntypedef uint64_t uint{0}_t;", "ptr max") +
           for_each_word("#define INT{0}_MIN INT64_MIN\n#define INT{0}_MAX INT64_MAX", "PTR MAX") +
           for_each_word(
               "namespace std {{ using ::int{0}_t; using ::uint{0}_t; }}",
               "8 16 32 64 _least8 _least16 _least32 _least64 _fast8 _fast16 _fast32 _fast64 ptr max");
}

[[gnu::cold]] inline std::string inttypes_text() {
    return "#include <stdint.h>\n" + for_each_word(R"(
#define PRI{0}8 "{0}"
#define PRI{0}16 "{0}"
#define PRI{0}32 "{0}"
#define PRI{0}64 "ll{0}"
#define PRI{0}PTR "ll{0}"
#define PRI{0}MAX "ll{0}")",
                                                   "d i o u x X");
}

inline constexpr std::string_view limits_text = R"(
#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SHRT_MAX 32767
#define INT_MAX 2147483647
#define LONG_MAX 9223372036854775807L
#define LLONG_MAX 9223372036854775807LL
#define SCHAR_MIN (-SCHAR_MAX - 1)
#define SHRT_MIN (-SHRT_MAX - 1)
#define INT_MIN (-INT_MAX - 1)
#define LONG_MIN (-LONG_MAX - 1)
#define LLONG_MIN (-LLONG_MAX - 1)
#define UCHAR_MAX 255
#define USHRT_MAX 65535
#define UINT_MAX 4294967295U
#define ULONG_MAX 18446744073709551615UL
#define ULLONG_MAX 18446744073709551615ULL
#define CHAR_MIN ('\xff' < 0 ? SCHAR_MIN : 0)
#define CHAR_MAX ('\xff' < 0 ? SCHAR_MAX : UCHAR_MAX)
)";

inline constexpr std::string_view float_text = R"(
#define FLT_RADIX 2
#define FLT_ROUNDS 1
#define FLT_EVAL_METHOD 0
#define DECIMAL_DIG 17
#define FLT_MANT_DIG 24
#define FLT_DIG 6
#define FLT_DECIMAL_DIG 9
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define FLT_MIN_10_EXP (-37)
#define FLT_MAX_10_EXP 38
#define FLT_EPSILON 1.1920928955078125e-7f
#define FLT_TRUE_MIN 1.401298464324817e-45f
#define FLT_MIN 1.1754943508222875e-38f
#define FLT_MAX 3.4028234663852886e38f
#define DBL_MANT_DIG 53
#define DBL_DIG 15
#define DBL_DECIMAL_DIG 17
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_EXP 1024
#define DBL_MIN_10_EXP (-307)
#define DBL_MAX_10_EXP 308
#define DBL_EPSILON 2.220446049250313e-16
#define DBL_TRUE_MIN 4.9406564584124654e-324
#define DBL_MIN 2.2250738585072014e-308
#define DBL_MAX 1.7976931348623157e308
)";

inline constexpr std::string_view math_constants_text = R"(
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476
#define HUGE_VAL (1.0 / 0.0)
#define HUGE_VALF (1.0f / 0.0f)
#define INFINITY HUGE_VALF
#define NAN (-(0.0f / 0.0f))
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
typedef float float_t;
typedef double double_t;
)";

// NVRTC has each function for float and for double alone, so sqrt(2) and pow(x, 0.5) for a float x are
// ambiguous. C++ computes those in double.
inline constexpr std::string_view math_functions_text = R"(
template <class T> struct __kiln_number {};
template <class T> using __kiln_real = typename __kiln_number<T>::real;
#define __KILN_NUMBER(T) template <> struct __kiln_number<T> { typedef double real; };
__KILN_NUMBER(float) __KILN_NUMBER(double)
__KILN_NUMBER(bool) __KILN_NUMBER(char) __KILN_NUMBER(signed char) __KILN_NUMBER(unsigned char)
__KILN_NUMBER(short) __KILN_NUMBER(unsigned short) __KILN_NUMBER(int) __KILN_NUMBER(unsigned)
__KILN_NUMBER(long) __KILN_NUMBER(unsigned long) __KILN_NUMBER(long long) __KILN_NUMBER(unsigned long long)
#undef __KILN_NUMBER

template <class A, class B, class C, class = __kiln_real<B>, class = __kiln_real<C>>
__device__ __kiln_real<A> fma(A a, B b, C c) { return fma((double)a, (double)b, (double)c); }

template <class T, class = __kiln_real<T>>
__device__ int fpclassify(T x) {
    const double size = fabs((double)x), least = sizeof(T) == 4 ? 1.1754943508222875e-38 : 2.2250738585072014e-308;
    return isnan(size) ? FP_NAN : isinf(size) ? FP_INFINITE : size == 0 ? FP_ZERO : size < least ? FP_SUBNORMAL : FP_NORMAL;
}
template <class T, class = __kiln_real<T>>
__device__ bool isnormal(T x) { return fpclassify(x) == FP_NORMAL; }
)";

[[gnu::cold]] inline std::string math_text() {
    const std::string unary =
        "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs "
        "floor ilogb lgamma llrint llround log log10 log1p log2 logb lrint lround "
        "nearbyint rint round sin sinh sqrt tan tanh tgamma trunc";
    const std::string binary = "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder";
    const std::string tests = "isfinite isinf isnan signbit";
    return fmt::format("{}{}", math_constants_text, math_functions_text) +
           for_each_word("template <class A, class = __kiln_real<A>>\n"
                         "__device__ decltype({0}(0.0)) {0}(A a) {{ return {0}((double)a); }}",
                         unary + ' ' + tests) +
           for_each_word("template <class A, class B, class = __kiln_real<B>>\n"
                         "__device__ __kiln_real<A> {0}(A a, B b) {{ return {0}((double)a, (double)b); }}",
                         binary) +
           for_each_word("template <class A>\n"
                         "__device__ __kiln_real<A> {0}(A a, int n) {{ return {0}((double)a, n); }}",
                         "ldexp scalbn") +
           for_each_word("namespace std {{ using ::{0}; using ::{0}f; }}",
                         fmt::format("{} {} fma frexp ldexp modf nan remquo scalbln scalbn", unary, binary)) +
           also_in_std(tests + " abs fpclassify isnormal float_t double_t");
}

inline constexpr std::string_view stddef_text = R"(
typedef decltype(nullptr) nullptr_t;
#undef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
)";

// It has no guard, since each inclusion looks at NDEBUG anew.
inline constexpr std::string_view assert_text = R"(
#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : __assertfail(#__VA_ARGS__, __FILE__, __LINE__, __func__, 1))
#endif
)";

/// Each under both of its names, such as "math.h" and "cmath".
[[gnu::cold]] inline const std::vector<module_header>& standard_headers() {
    const auto make = [] {
        std::vector<module_header> all{{"assert.h", std::string{assert_text}},
                                       {"cassert", std::string{assert_text}}};
        const auto add = [&](std::string_view name, std::string_view body) {
            const std::string text = fmt::format("#ifndef __KILN_{0}_h\n#define __KILN_{0}_h\n{1}{2}#endif\n",
                                                 name, body, also_in_std("size_t"));
            all.push_back({fmt::format("{}.h", name), text});
            all.push_back({fmt::format("c{}", name), text});
        };
        add("float", float_text);
        add("inttypes", inttypes_text());
        add("limits", limits_text);
        add("math", math_text());
        add("stdbool", "");
        add("stddef", std::string{stddef_text} + also_in_std("ptrdiff_t nullptr_t"));
        add("stdint", stdint_text());
        add("stdio", also_in_std("printf"));
        add("stdlib", also_in_std("malloc free abs labs llabs"));
        add("string", also_in_std("memcpy memset"));
        return all;
    };
    static const auto& headers = *new std::vector<module_header>{make()};
    return headers;
}

} // namespace kiln::detail
