#include "fixtures.hpp"
#include "support/records.hpp"

using namespace kiln;
using namespace testing;

namespace {

auto scaled_by(int factor) {
    return elementwise<int(int)>("scale", fmt::format("(int a) {{ return a * {}; }}", factor),
                                 [=](int a) { return a * factor; });
}

auto greatest_divisor() {
    return elementwise<int(int, int)>("gcd", R"((int a, int b) {
        while (b != 0) { const int rest = a % b; a = b; b = rest; } // Brackets in comments do not count: }
        return a;
    })",
                                      [](int a, int b) { return std::gcd(a, b); });
}

std::string spelling_of(detail::dtype type) {
    const std::string name{name_of(type)};
    if (is_integer(type)) return name + "_t";
    const std::map<std::string, std::string> others{{"float16", "half"},
                                                    {"float32", "float"},
                                                    {"float64", "double"},
                                                    {"complex64", "complex<float>"},
                                                    {"complex128", "complex<double>"}};
    return others.contains(name) ? others.at(name) : name;
}

} // namespace

TEST_CASE("a user's function broadcasts, converts its operands and fuses") {
    const auto mix = elementwise<float(float, float, bool)>(
        "mix", "(float a, float b, bool is_on) { return is_on ? a * 0.5f + b : 0; }",
        [](float a, float b, bool is_on) { return is_on ? a * 0.5F + b : 0; });
    const auto a = counting({2, 3});
    gpu_array<float> result;
    CHECK(launches_in([&] { result = mix(a, 10, a(0) != 1) + 1; }) == 1);
    CHECK_ELEMENTS(result, 11, 1, 12, 12.5F, 1, 13.5F);
}

TEST_CASE("a function may take and give any element type") {
    for_each_type<all_kinds>([]<class T>(T) {
        const auto second = elementwise<T(T, T)>(
            "second", fmt::format("({0} a, {0} b) {{ return b; }}", spelling_of(detail::dtype_of<T>)),
            [](T, T b) { return b; });
        const auto a = to_gpu({false, true});
        CHECK_ELEMENTS(second(a, !a) == !a, true, true);
    });
}

TEST_CASE("functions with one name stay apart, and outlive their handles") {
    const auto a = counting({3});
    const expr<int> both = scaled_by(2)(a) + scaled_by(100)(a);
    CHECK_ELEMENTS(both, 0, 102, 204);
    for (const int factor : {3, 4}) CHECK_ELEMENTS(scaled_by(factor)(a), 0, factor, 2 * factor);
}

TEST_CASE("a function may have the name of anything in a kernel") {
    const auto named = [](const char* name) {
        return elementwise<int(int)>(name, "(int args) { return args + 1; }", [](int a) { return a + 1; });
    };
    CHECK_ELEMENTS(named("add")(named("pack")(named("int")(named("log_return")(counting({2}))))), 4, 5);
}

TEST_CASE("reduce takes any axes, and fuses into what uses it") {
    const auto a = to_gpu(std::vector{12, 18, 30, 8, 20, 28}, {2, 3});
    CHECK(reduce(a, greatest_divisor(), 0).item() == 2);
    CHECK_ELEMENTS(reduce(a * 5, greatest_divisor(), 0, 0), 20, 10, 10);
    gpu_array<int> lowest_terms;
    CHECK(launches_in(
              [&] { lowest_terms = floor_divide(a, reduce(a, greatest_divisor(), 0, {1}, keepdims)); }) == 1);
    CHECK_ELEMENTS(lowest_terms, 2, 3, 5, 2, 5, 7);
}

TEST_CASE("the identity is the result for no elements, and leaves a long reduction alone") {
    const auto least =
        elementwise<double(double, double)>("least", "(double a, double b) { return a < b ? a : b; }",
                                            [](double a, double b) { return std::min(a, b); });
    CHECK(reduce(zeros<double>({0}), least, 99).item() == 99);
    CHECK(reduce(zeros<double>({0}), least, 98).item() == 98);
    CHECK(reduce(abs(counting<double>({70'001}) - 50'000.25), least, INFINITY).item() == 0.25);
}

TEST_CASE("names and sources that could spill into the kernel are refused", "[broad]") {
    const auto make = [](std::string_view name, std::string_view source) {
        return elementwise<int(int)>(name, source);
    };
    for (const char* name : {"", "2x", "a b", "f(int) {} int g", "é"})
        CHECK_REFUSED(value_error, "is no name for a function", make(name, "(int a) { return a; }"));
    CHECK_REFUSED(value_error, "does not start with its parameter list", make("f", "return a;"));
    CHECK_REFUSED(value_error, "has 2 parameters where its signature has 1",
                  make("f", "(int a, int b) { return a; }"));
    CHECK_REFUSED(value_error, "lacks a '}' (line 2)", make("f", "(int a) {\n return a;"));
    CHECK_REFUSED(value_error, "goes on after its body",
                  make("f", "(int a) { return a; } int g() { return 1; }"));
    CHECK_REFUSED(value_error, "has a directive", make("f", "(int a) {\n#define int float\n return a; }"));
    CHECK_REFUSED(value_error, "comment that never ends", make("f", "(int a) { return a; } /*"));
    CHECK_REFUSED(value_error, "quotation that never ends", make("f", "(int a) { return '}; }"));
}

TEST_CASE("the host device needs a host function, and leaves the target alone without one", "[broad]") {
    const stream_scope on_host{stream{context{device::host()}}};
    auto a = counting({3});
    const auto twice = elementwise<int(int)>("twice", "(int a) { return 2 * a; }");
    CHECK_REFUSED(unsupported, "twice: the host device cannot run CUDA source", a = twice(a));
    CHECK_ELEMENTS(a, 0, 1, 2);
}

TEST_CASE("a host function that throws in a reduction leaves nothing behind for the next") {
    const stream_scope on_host{stream{context{device::host()}}};
    const auto picky_max =
        elementwise<int(int, int)>("picky_max", "(int a, int b) { return max(a, b); }", [](int a, int b) {
            if (a == 1500 || b == 1500) throw value_error("not that one");
            return std::max(a, b);
        });
    const auto rows = counting({2, 2000});
    const auto small = counting({2, 3});
    CHECK_REFUSED(value_error, "not that one", sum(picky_max(rows, 0)).item());
    CHECK(sum(small).item() == 15);
    CHECK_REFUSED(value_error, "not that one",
                  (rows - reduce(rows, picky_max, 0, {1}, keepdims)).to_vector());
    CHECK_ELEMENTS(small - max(small, {1}, keepdims), -2, -1, 0, -2, -1, 0);
}

TEST_CASE("a mistake in the source is reported with the function's own name and line", "[gpu]") {
    const auto broken = elementwise<int(int)>("broken", "(int a) {\n return a + missing; }");
    const std::string log = message_of<compile_error>([&] { broken(counting({3})).to_vector(); });
    INFO(log);
    CHECK(contains(log, "missing"));
    CHECK((contains(log, "broken(2)") || contains(log, "broken:2")));
}

TEST_CASE("a host function may call kiln, unless it touches what its statement writes") {
    const stream_scope on_host{stream{context{device::host()}}};
    auto table = to_gpu({1, 2, 3});
    const auto plus_total = elementwise<int(int)>("plus_total", "(int x) { return x; }", [&](int x) {
        return x % 100'000 < 4 ? x + static_cast<int>(sum(table).item()) : x;
    });
    CHECK_ELEMENTS(plus_total(table) * 2, 14, 16, 18);
    // Several threads share this one.
    constexpr std::int64_t size = 1'000'000;
    CHECK(sum(plus_total(arange<int>(size) * table(0))).item() == size * (size - 1) / 2 + 40 * 6);
    CHECK_REFUSED(unsupported, "may not read the target", table = plus_total(table));
    CHECK_ELEMENTS(table, 1, 2, 3);
}
