// The C library's headers in users' modules, with the real NVRTC.

#include "support/nvrtc.hpp"
#include "support/scratch_folder.hpp"
#include "support/sources.hpp"

#include <kiln/jit/included_files.hpp>

#include <cfloat>
#include <climits>
#include <cmath>

using namespace kiln;
using namespace testing;

namespace {

std::string ptx_of(detail::program_source source) {
    static const detail::compiler real{90, any_driver};
    source.options.emplace_back("-arch=compute_80");
    return real.compile_with_toolkit(detail::included_files::with_standard_headers(std::move(source))).image;
}

template <class T>
std::string equal_to_hosts(std::string_view name, T value) {
    const std::string literal = std::is_floating_point_v<T> ? fmt::format("{:a}", static_cast<double>(value))
                                : value < 0                 ? fmt::format("{} - 1", value + 1)
                                                            : fmt::format("{}U", value);
    return fmt::format("static_assert({0} == {1} && sizeof({0}) == {2}, \"{0}\");\n", name, literal,
                       sizeof value);
}

} // namespace

TEST_CASE("each standard header compiles alone, under both of its names") {
    const std::initializer_list<std::array<std::string_view, 2>> uses{
        {"assert", "assert(x > 0)"},
        {"float", "*out = FLT_MAX"},
        {"inttypes", "printf(\"%\" PRIu64, uint64_t{1})"},
        {"limits", "*out = INT_MAX"},
        {"math", "*out = M_PI * std::exp(x) + std::fabsf(x)"},
        {"stddef", "static_assert(offsetof(float4, z) == std::size_t{8}, \"\")"},
        {"stdint", "*out = uint32_t{7} + std::int_fast8_t{1}"},
        {"stdio", "std::printf(\"%f\", x)"},
        {"stdlib", "std::free(std::malloc(std::abs(-4)))"},
        {"string", "std::memset(out, 0, 8)"}};
    for (const auto& [name, use] : uses) {
        for (const std::string& header : {fmt::format("{}.h", name), fmt::format("c{}", name)}) {
            const std::string source = fmt::format(
                "#include <{}>\n__global__ void run(double* out, float x) {{ {}; }}", header, use);
            CHECK(contains(ptx_of({"module.cu", source}), ".entry"));
        }
    }
    for (const char* option : {"-std=c++11", "-std=c++20", "--use_fast_math", "-rdc=true"})
        CHECK(contains(ptx_of({"module.cu", std::string{sources::c_library}, {option}}), ".entry"));
    CHECK(contains(ptx_of({"module.cu", "__device__ double pi = M_PI;", {"--pre-include=math.h"}}),
                   "0d400921FB54442D18"));
}

TEST_CASE("the standard constants have the values and sizes of the host's") {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it adds a term to a sum.
#define SAME(name) +equal_to_hosts(#name, name)
    // clang-format off
    const std::string source = std::string{sources::c_library}
        SAME(CHAR_BIT) SAME(CHAR_MIN) SAME(CHAR_MAX) SAME(SCHAR_MIN) SAME(SCHAR_MAX) SAME(UCHAR_MAX) SAME(SHRT_MIN)
        SAME(SHRT_MAX) SAME(USHRT_MAX) SAME(INT_MIN) SAME(INT_MAX) SAME(UINT_MAX) SAME(LONG_MIN) SAME(LONG_MAX)
        SAME(ULONG_MAX) SAME(LLONG_MIN) SAME(LLONG_MAX) SAME(ULLONG_MAX)
        SAME(INT8_MIN) SAME(INT16_MIN) SAME(INT32_MIN) SAME(INT64_MIN) SAME(INT8_MAX) SAME(INT16_MAX) SAME(INT32_MAX)
        SAME(INT64_MAX) SAME(UINT8_MAX) SAME(UINT16_MAX) SAME(UINT32_MAX) SAME(UINT64_MAX) SAME(INT_LEAST16_MIN)
        SAME(INTPTR_MIN) SAME(UINTMAX_MAX) SAME(SIZE_MAX) SAME(PTRDIFF_MIN) SAME(UINT32_C(1)) SAME(INT64_C(1))
        SAME(FLT_MANT_DIG) SAME(FLT_DIG) SAME(FLT_DECIMAL_DIG) SAME(FLT_MIN_EXP) SAME(FLT_MAX_EXP) SAME(FLT_MIN_10_EXP)
        SAME(FLT_MAX_10_EXP) SAME(FLT_EPSILON) SAME(FLT_TRUE_MIN) SAME(FLT_MIN) SAME(FLT_MAX) SAME(FLT_RADIX)
        SAME(DBL_MANT_DIG) SAME(DBL_DIG) SAME(DBL_DECIMAL_DIG) SAME(DBL_MIN_EXP) SAME(DBL_MAX_EXP) SAME(DBL_MIN_10_EXP)
        SAME(DBL_MAX_10_EXP) SAME(DBL_EPSILON) SAME(DBL_TRUE_MIN) SAME(DBL_MIN) SAME(DBL_MAX)
        SAME(M_E) SAME(M_LOG2E) SAME(M_LOG10E) SAME(M_LN2) SAME(M_LN10) SAME(M_PI) SAME(M_PI_2) SAME(M_PI_4)
        SAME(M_1_PI) SAME(M_2_PI) SAME(M_2_SQRTPI) SAME(M_SQRT2) SAME(M_SQRT1_2)
        SAME(sizeof(sqrt(2))) SAME(sizeof(std::sqrt(2.F))) SAME(sizeof(std::pow(2.F, 0.5))) SAME(sizeof(std::fmax(1.F, 0)))
        SAME(sizeof(std::fma(1.F, 1.F, 1.F))) SAME(sizeof(std::ldexp(1.F, 2))) SAME(sizeof(std::ldexp(1, 2)))
        + "__constant__ float specials[] = {INFINITY, NAN};";
    // clang-format on
#undef SAME
    CHECK(contains(ptx_of({"module.cu", source}), "{0, 0, 128, 127, 0, 0, 192, 127}"));
}

TEST_CASE("assert looks at NDEBUG wherever it is included") {
    const std::string use = "#include <cassert>\n__global__ void run(int x) { assert(x); }";
    CHECK(contains(ptx_of({"module.cu", use}), "__assertfail"));
    CHECK(!contains(ptx_of({"module.cu", "#define NDEBUG\n" + use}), "__assertfail"));
    CHECK(contains(ptx_of({"module.cu", "#include <assert.h>\n#undef NDEBUG\n" + use, {"-DNDEBUG"}}),
                   "__assertfail"));
}

TEST_CASE("a header of the user's own takes the place of a standard one") {
    const scratch_folder folder;
    const std::string own = "typedef unsigned long uint64_t;\n#define OWN 42\n";
    write_file(folder / "stdint.h", own);
    const std::string use = "#include <stdint.h>\n#include <math.h>\n__device__ int answer = OWN + 0 * M_PI;";
    CHECK(contains(ptx_of({"module.cu", use, {"-I" + folder.path().string()}}), "answer = 42"));
    CHECK(contains(ptx_of({folder / "module.cu", use}), "answer = 42"));
    CHECK(contains(ptx_of({"module.cu", use, {}, {{"stdint.h", own}}}), "answer = 42"));
    CHECK(contains(*detail::included_files::digest({"module.cu", use}), "math.h"));
}

TEST_CASE("the standard headers may come before or after the toolkit's", "[toolkit]") {
    std::string toolkits;
    for (const char* header : {"cuda_runtime.h", "cuda_fp16.h", "cuda/std/cstdint", "cuda/std/complex"})
        toolkits += fmt::format("#if __has_include(<{0}>)\n#include <{0}>\n#endif\n", header);
    const std::string own{sources::c_library};
    CHECK(contains(ptx_of({"module.cu", toolkits + own}), ".entry"));
    CHECK(contains(ptx_of({"module.cu", "#include <math.h>\n#include <cstdint>\n" + toolkits + own}),
                   ".entry"));
    CHECK(contains(ptx_of({"module.cu", "#include <cuda.h>\n" + own, {"-default-device"}}), ".entry"));
}
