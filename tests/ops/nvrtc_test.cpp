#include "elementwise_cases.hpp"
#include "reduction_cases.hpp"
#include "support/nvrtc.hpp"

using namespace kiln;
using namespace testing;

TEST_CASE("every elementwise function compiles at every type", "[functions]") {
    // With one element there are no vectors, and the kernels stay short.
    std::vector<detail::node_ptr> values;
    for (const elementwise_case& each : elementwise_cases()) {
        const detail::subscript first = 0;
        values.push_back(make_subscript(each.expression(), {&first, 1}));
    }
    CHECK(compile(values).size() >= values.size() / detail::program::max_outputs);
}

TEST_CASE("every reduction compiles at every type", "[reductions]") {
    std::vector<detail::node_ptr> values;
    for (const reduction_case& each : reduction_cases()) {
        const auto input =
            records("reductions").at(fmt::format("input/plain/{}", name_of(each.type))).upload();
        values.push_back(each.build(input, {1}, {}));
    }
    CHECK(compile(values).size() >= values.size() / detail::program::max_reductions);
}
