// Times workloads against their floors: the fewest bytes that each must move, over the copy rate of the same
// run.

#include "by_hand.hpp"
#include "measure.hpp"
#include "workload.hpp"

#include <kiln/kiln.hpp>

#include <map>

using namespace benchmark;

namespace {

double measure_copy_rate(const settings& run) {
    const auto source = kiln::eval(kiln::arange<std::uint32_t>((1 << 28) / run.shrink) * 2654435761U);
    kiln::device_ptr<std::uint32_t> target{source.size()};
    return 8.0 * static_cast<double>(source.size()) /
           microseconds_per_call([&] { kiln::copy(source, target); }, run.calls);
}

double time_of(const prepared& work, const settings& run) {
    const double once = microseconds_of(work.call);
    return microseconds_per_call(work.call,
                                 once > 5000 ? 1 : run.calls * (work.bytes > 0 || once > 1000 ? 1 : 100));
}

/// With NVRTC's defaults, and then rounding each product as kiln does.
void add_times_by_hand(measurement& result, const prepared& work, const settings& run) {
    for (const auto& [figure, option] :
         {std::pair{"by_hand_us", "--fmad=true"}, {"unfused_by_hand_us", "--fmad=false"}}) {
        const prepared peer = work.by_hand(kiln::kernel_module{hand_written_kernels, {option}});
        result.is_right = result.is_right && peer.error() <= peer.tolerance;
        result.figures.emplace_back(figure, time_of(peer, run));
    }
}

measurement measure(const workload& chosen, const settings& run) {
    const prepared work = chosen.prepare(run.shrink);
    kiln::stream::current().synchronize();
    const std::uint64_t launches_before = kiln::stats().launches;
    kiln::memory_pool& pool = kiln::context::current().pool();
    pool.reset_peak();
    const std::size_t bytes_before = pool.stats().in_use;
    const double first = microseconds_of(work.call);
    const auto peak = static_cast<double>(pool.stats().peak_in_use - bytes_before) / (1 << 20);
    const auto launches = static_cast<double>(kiln::stats().launches - launches_before);
    const bool is_right = work.error() <= work.tolerance;
    const double time = time_of(work, run);

    measurement result{
        std::string{chosen.name},
        {{"us", time}, {"kernels", launches}, {"first_call_ms", first / 1e3}, {"peak_MiB", peak}},
        is_right};
    const double floor = static_cast<double>(work.bytes) / run.copy_rate;
    if (floor > 0)
        result.figures.insert(result.figures.end(), {{"floor_us", floor}, {"ratio", time / floor}});
    if (work.by_hand && !kiln::context::current().device().is_host()) add_times_by_hand(result, work, run);
    return result;
}

void print(const report& results, bool as_json) {
    const std::string device = kiln::context::current().device().name();
    std::string text = as_json ? fmt::format(R"({{"device": "{}")", device) : device;
    for (const measurement& each : results) {
        std::string figures;
        for (const auto& [unit, value] : each.figures) {
            figures += as_json ? fmt::format(R"("{}": {:.5g}, )", unit, value)
                               : fmt::format("  {} {:<7.4g}", unit, value);
        }
        text += as_json
                    ? fmt::format(",\n \"{}\": {{{}\"right\": {}}}", each.name, figures, each.is_right)
                    : fmt::format("\n{:<20}{}{}", each.name, figures, each.is_right ? "" : "  WRONG RESULT");
    }
    fmt::print("{}{}\n", text, as_json ? "}" : "");
}

const std::map<std::string_view, std::vector<workload>> groups{
    {"spellings", spelling_workloads()}, {"scans", scan_workloads()},
    {"reuse", reuse_workloads()},        {"filters", filter_workloads()},
    {"lambdas", lambda_workloads()},     {"irregular", irregular_workloads()}};

std::vector<workload> all_workloads() {
    std::vector<workload> known = workloads();
    for (const auto& [name, rows] : groups) known.insert(known.end(), rows.begin(), rows.end());
    return known;
}

std::vector<std::string_view> with_rows_for_groups(const std::vector<std::string_view>& names) {
    std::vector<std::string_view> expanded;
    for (const std::string_view name : names) {
        if (const auto group = groups.find(name); group != groups.end())
            std::ranges::transform(group->second, std::back_inserter(expanded), &workload::name);
        else
            expanded.push_back(name);
    }
    return expanded;
}

/// Empty if a name is unknown.
report measure_all(const std::vector<std::string_view>& names, settings run) {
    const std::vector<workload> known = all_workloads();
    const auto find = [&](std::string_view name) {
        return std::find_if(known.begin(), known.end(),
                            [&](const workload& each) { return each.name == name; });
    };
    const auto family_of = [](std::string_view name) { return name.substr(0, name.find('=')); };
    const auto filter_of = [&](std::string_view name) {
        return name.substr(std::min(family_of(name).size() + 1, name.size()));
    };
    for (const std::string_view name : names) {
        if (name != "overheads" && name != "einsum" && family_of(name) != "sweep" &&
            family_of(name) != "linalg" && find(name) == known.end())
            return {};
    }
    if (kiln::context::current().device().is_host()) run.calls = 1;
    run.copy_rate = measure_copy_rate(run);
    report results{{"copy", {{"GBps", run.copy_rate / 1e3}}}};
    const auto add = [&](const report& more) { results.insert(results.end(), more.begin(), more.end()); };
    for (const std::string_view name : names) {
        if (name == "overheads")
            add(measure_overheads(run));
        else if (name == "einsum")
            add(measure_einsums(run));
        else if (family_of(name) == "sweep")
            add(measure_sweep(run, filter_of(name)));
        else if (family_of(name) == "linalg")
            add(measure_linalg(run, filter_of(name)));
        else
            add({measure(*find(name), run)});
    }
    return results;
}

} // namespace

int main(int argc, char** argv) {
    std::vector<std::string_view> names(argv + 1, argv + argc);
    const bool as_json = std::erase(names, "--json") > 0;
    const settings run = std::erase(names, "--quick") > 0 ? settings{.shrink = 1024, .calls = 1} : settings{};
    if (names.empty()) {
        for (const workload& each : workloads()) names.push_back(each.name);
        names.emplace_back("overheads");
    }
    try {
        const report results = measure_all(with_rows_for_groups(names), run);
        if (!results.empty()) {
            print(results, as_json);
            return std::all_of(results.begin(), results.end(), [](auto& each) { return each.is_right; }) ? 0
                                                                                                         : 1;
        }
    } catch (const kiln::error& failure) {
        fmt::print(stderr, "kiln_benchmark: {}\n", failure.what());
        return 1;
    }
    fmt::print(stderr, "usage: kiln_benchmark [--json] [--quick] [NAME...]\n--quick uses sizes that only "
                       "check results.\ngroups: spellings scans reuse filters lambdas irregular\nnames:");
    for (const workload& each : all_workloads()) fmt::print(stderr, " {}", each.name);
    fmt::print(stderr, " einsum linalg linalg=TEXT overheads sweep sweep=TEXT\n");
    return 2;
}
