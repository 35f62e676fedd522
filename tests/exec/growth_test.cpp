// How many kernels a loop over growing slices needs, planned for an H100.

#include "support/check.hpp"

#include <kiln/exec/dry_run.hpp>

#include <set>

using namespace kiln;
using namespace testing;

namespace {

class kernel_count {
public:
    void add(const array_like auto& value) {
        for (const auto& launch : detail::dry_run::of({&node_of(value), 1}, {}))
            sources_.insert(launch.source.text);
    }
    std::size_t size() const { return sources_.size(); }

private:
    std::set<std::string> sources_;
};

} // namespace

TEST_CASE("a statement over a growing slice needs at most six kernels") {
    const auto r = empty({3000}), y = empty({3000}), a = empty({600, 600});
    std::array<kernel_count, 4> counts;
    for (int k = 1; k < 3000; k += 1 + k / 50) {
        const slice known{0, k}, done{0, k / 5 + 1}, rest{k / 5, {}};
        counts[0].add(-(r(k) + dot(flip(r(known)), y(known))) / y(k));
        counts[1].add(y(known) + r(k) * flip(y(known)));
        counts[2].add((a(rest, 0) - sum(a(rest, done) * a(0, done), 1)) / y(k));
        counts[3].add(a(rest, rest) - a(rest, 0, newaxis) * a(0, rest));
    }
    for (const kernel_count& each : counts) CHECK(each.size() <= 6);
}

TEST_CASE("attention over a growing cache needs at most twelve kernels") {
    const shape cache = GENERATE(shape{12, 1024, 64}, shape{256, 1024, 128});
    const auto keys = empty<float>(cache), query = empty<float>({cache[0], 1, cache[2]});
    kernel_count whole, by_steps;
    for (int length = 1; length <= 1024; length += 1 + length / 50) {
        const auto seen = keys(all, slice{0, length});
        const auto softmax = [](const expr<float>& scores) {
            const auto e = exp(scores - max(scores, {1}, keepdims));
            return e / sum(e, 1, keepdims);
        };
        const auto scores = sum(seen * query, 2) / 8;
        whole.add(sum(softmax(scores)(all, all, newaxis) * seen, 1));

        const auto stored = empty<float>(scores.shape());
        by_steps.add(scores);
        by_steps.add(softmax(stored));
        by_steps.add(sum(stored(all, all, newaxis) * seen, 1));
    }
    // Writing the cache takes one more.
    CHECK(whole.size() <= 11);
    CHECK(by_steps.size() <= 11);
}
