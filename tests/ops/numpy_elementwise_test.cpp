#include "elementwise_cases.hpp"
#include "support/tuned_forms.hpp"

#include <sstream>

using namespace testing;
using kiln::detail::dtype;

namespace {

/// All functions of a type are one statement, which takes few kernels.
void check_functions_of(std::initializer_list<dtype> types) {
    IN_BOTH_FORMS();
    for (const dtype type : types) {
        std::vector<const elementwise_case*> cases;
        std::vector<kiln::detail::node_ptr> results;
        for (const elementwise_case& each : elementwise_cases()) {
            if (each.type != type) continue;
            cases.push_back(&each);
            results.push_back(each.expression());
        }
        kiln::detail::evaluate(results);
        for (std::size_t i = 0; i < cases.size(); ++i) {
            const elementwise_case& each = *cases[i];
            const std::string report =
                differences(results[i], records("elementwise").at(each.key()), each.allowed, each.operands());
            INFO(each.key() << "\n" << report);
            CHECK(report.empty());
        }
    }
}

} // namespace

TEST_CASE("functions of bool and unsigned integers give NumPy's types and values", "[unsigned]") {
    check_functions_of({dtype::boolean, dtype::u8, dtype::u16, dtype::u32, dtype::u64});
}

TEST_CASE("functions of signed integers give NumPy's types and values", "[signed]") {
    check_functions_of({dtype::i8, dtype::i16, dtype::i32, dtype::i64});
}

TEST_CASE("functions of floating types give NumPy's types and values", "[floating]") {
    check_functions_of({dtype::f16, dtype::bf16, dtype::f32, dtype::f64});
}

TEST_CASE("functions of complex types give NumPy's types and values", "[complex]") {
    check_functions_of({dtype::c64, dtype::c128});
}

TEST_CASE("every recorded function has a case", "[floating]") {
    const auto& recorded = records("elementwise");
    const auto is_result = [](const auto& entry) { return !entry.first.starts_with("input/"); };
    CHECK(std::count_if(recorded.begin(), recorded.end(), is_result) == std::ssize(elementwise_cases()));
}

TEST_CASE("types promote and convert as in NumPy", "[floating]") {
    std::istringstream table{records("types").at("pairs").bytes};
    int pairs = 0;
    std::string a;
    std::string b;
    std::string promoted;
    for (bool converts = false; table >> a >> b >> promoted >> converts; ++pairs) {
        INFO(a << " and " << b);
        CHECK(name_of(promote(dtype_named(a), dtype_named(b))) == promoted);
        CHECK(converts_implicitly({dtype_named(a), false}, dtype_named(b)) == converts);
    }
    CHECK(pairs == 14 * 14);
}
