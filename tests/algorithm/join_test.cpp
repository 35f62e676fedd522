#include "support/check.hpp"

using namespace kiln;
using namespace testing;

namespace {

bool is_on_gpu() { return !context::current().device().is_host(); }

} // namespace

TEST_CASE("thousands of small arrays are stacked in one launch") {
    const auto whole = counting({2000, 6});
    std::vector<gpu_array<int>> rows(2000);
    for (int i = 0; i < 2000; ++i) rows[static_cast<std::size_t>(i)] = whole(i);
    gpu_array<int> stacked;
    const std::uint64_t launches = launches_in([&] { stacked = stack(rows); });
    CHECK((launches == 1) == is_on_gpu());
    CHECK((stacked.to_vector() == whole.to_vector()));
    CHECK((stack(rows, 1).to_vector() == transpose(whole).to_vector()));
}

TEMPLATE_TEST_CASE("pieces of every layout and length land in their places", "", std::uint8_t, std::int64_t) {
    const int axis = GENERATE(0, 1, 2);
    const auto whole = counting<TestType>({48, 48, 48});
    const auto along = [&](const expr<TestType>& array, slice part) {
        return axis == 0 ? array(part) : axis == 1 ? array(all, part) : array(all, all, part);
    };
    // Each is the same part of `whole`, laid out in another way.
    const std::array<expr<TestType>, 5> sources{whole, flip(eval(flip(whole, axis)), axis), whole + 0,
                                                transpose(eval(transpose(whole))), flip(eval(flip(whole)))};
    for (std::size_t first = 0; first < sources.size(); ++first) {
        std::vector<expr<TestType>> pieces;
        int end = 0;
        for (const int length : {16, 0, 16, 1, 2, 13}) {
            pieces.push_back(along(sources[(first + pieces.size()) % sources.size()], {end, end + length}));
            end += length;
        }
        // So many are not one statement.
        pieces.insert(pieces.end(), 30, along(whole, {0, 0}));
        CHECK((concatenate(pieces, axis).to_vector() == whole.to_vector()));
    }
}

TEST_CASE("a recorded join reads its pieces anew at each launch") {
    auto source = counting({5});
    auto joined = zeros<int>({5});
    const graph recorded = graph::record([&] {
        joined.assign(stack({source(4), source(3), source(2), source(1), source(0)}));
    });
    source += 10;
    recorded.launch();
    CHECK_ELEMENTS(joined, 14, 13, 12, 11, 10);
}

TEST_CASE("long columns are stacked side by side in at most two launches", "[broad]") {
    const int count = GENERATE(3, 40);
    const auto whole = counting({count, 1'200'000 / count});
    std::vector<expr<int>> columns(static_cast<std::size_t>(count));
    for (int i = 0; i < count; ++i) columns[static_cast<std::size_t>(i)] = whole(i);
    gpu_array<int> stacked;
    const std::uint64_t launches = launches_in([&] { stacked = stack(columns, 1); });
    CHECK((launches <= 2 || !is_on_gpu()));
    CHECK((stacked.to_vector() == transpose(whole).to_vector()));
}
