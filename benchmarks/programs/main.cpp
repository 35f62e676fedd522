#include "program.hpp"

#include <algorithm>
#include <cmath>

using namespace programs;

namespace {

std::vector<program> all_programs() {
    std::vector<program> known;
    for (const auto list : {algebra_programs, grid_programs, loop_programs, bulk_programs, dynamics_programs})
        std::ranges::copy(list(), std::back_inserter(known));
    return known;
}

/// Prints a line of JSON: the first run, and then the quickest of up to 7.
void measure(const program& chosen, bool is_batched) {
    watch first, again;
    first.is_batched = again.is_batched = is_batched;
    chosen.run(first);
    double best = first.milliseconds, spent = 0;
    for (int run = 0; run < 7 && spent < 300; ++run) {
        chosen.run(again);
        best = std::min(best, again.milliseconds);
        spent += again.milliseconds;
    }
    fmt::print(
        R"({{"name": "{}", "first_ms": {:.4g}, "kernels": {}, "ms": {:.4g}, "launches": {}, "checksum": {}}})"
        "\n",
        chosen.name, first.milliseconds, first.compiles, best, again.launches, again.checksum);
}

bool is_right(const program& chosen, bool is_batched) {
    watch small;
    small.is_small = true;
    small.is_batched = is_batched;
    chosen.run(small);
    const bool agrees = std::abs(small.checksum - chosen.small_checksum) <= 1e-6 * chosen.small_checksum;
    fmt::print("{} {}{}\n", chosen.name, small.checksum, agrees ? "" : "  WRONG RESULT");
    return agrees;
}

} // namespace

int main(int argc, char** argv) try {
    std::vector<std::string_view> names(argv + 1, argv + argc);
    const bool is_batched = std::erase(names, "--unbatched") == 0;
    const bool is_quick = std::erase(names, "--quick") > 0;
    std::vector<program> chosen = all_programs();
    const auto is_known = [&](std::string_view name) {
        return std::ranges::count(chosen, name, &program::name) > 0;
    };
    if (!std::ranges::all_of(names, is_known)) {
        fmt::print(
            stderr,
            "usage: kiln_programs [--unbatched] [--quick] [NAME...]\n--quick uses sizes that only check "
            "results.\nnames:");
        for (const program& each : chosen) fmt::print(stderr, " {}", each.name);
        fmt::print(stderr, "\n");
        return 2;
    }
    if (!names.empty())
        std::erase_if(chosen, [&](const program& each) { return std::ranges::count(names, each.name) == 0; });

    bool are_all_right = true;
    for (const program& each : chosen) {
        if (is_quick)
            are_all_right = is_right(each, is_batched) && are_all_right;
        else
            measure(each, is_batched);
    }
    return are_all_right ? 0 : 1;
} catch (const kiln::error& failure) {
    fmt::print(stderr, "kiln_programs: {}\n", failure.what());
    return 1;
}
