#include "reduction_cases.hpp"
#include "support/tuned_forms.hpp"

using namespace testing;

namespace {

tolerance tolerance_for(const reduction_case& each, const record& expected) {
    if (each.function.ends_with("min") || each.function.ends_with("max")) return {};
    return {bytes_of(expected.type) == 2 ? 1.0 : 16.0, 0, false};
}

void check_reductions_over(const kiln::axes& over, const std::string& label) {
    IN_BOTH_FORMS();
    const auto& recorded = records("reductions");
    for (const char* data : {"plain", "edges"}) {
        for (const auto& type : kiln::detail::dtype_table) {
            const auto input = recorded.at(fmt::format("input/{}/{}", data, type.name)).upload();
            std::vector<const reduction_case*> cases;
            std::vector<kiln::detail::node_ptr> results;
            for (const reduction_case& each : reduction_cases()) {
                if (name_of(each.type) != type.name) continue;
                cases.push_back(&each);
                results.push_back(each.build(input, over, {}));
                CHECK(shape_of(*each.build(input, over, kiln::keepdims)).rank() == 3);
            }
            kiln::detail::evaluate(results);
            for (std::size_t i = 0; i < cases.size(); ++i) {
                const std::string key =
                    fmt::format("{}/{}/{}/{}", cases[i]->function, type.name, data, label);
                const std::string report =
                    differences(results[i], recorded.at(key), tolerance_for(*cases[i], recorded.at(key)));
                INFO(key << "\n" << report);
                CHECK(report.empty());
            }
        }
    }
}

} // namespace

TEST_CASE("reductions over everything give NumPy's types and values", "[whole]") {
    check_reductions_over({0, 1, 2}, "012");
}

TEST_CASE("reductions over a middle axis give NumPy's types and values", "[middle]") {
    check_reductions_over({1}, "1");
}

TEST_CASE("reductions over the outer axes give NumPy's types and values", "[outer]") {
    check_reductions_over({0, 2}, "02");
}
