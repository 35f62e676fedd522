// Logs, checks and profiles. Those that the environment turns on run a hidden case of this program as a
// child.

#include "support/check.hpp"
#include "support/scratch_folder.hpp"

#include <kiln/interop/linalg/matmul.hpp>
#include <kiln/profile.hpp>
#include <kiln/sparse.hpp>

#include <fstream>
#include <map>
#include <sstream>

using kiln::slice;
using testing::contains;

namespace {

/// Runs a statement, and prints its line under a name.
#define AT(name, ...)                                                                                        \
    fmt::print(stderr, "at " name " watch_test.cpp:{}\n", __LINE__);                                         \
    __VA_ARGS__

class child {
public:
    child(std::string_view variables, std::string_view scenario) {
        std::FILE* pipe =
            ::popen(fmt::format("{} /proc/{}/exe '[{}]' 2>&1", variables, ::getpid(), scenario).c_str(), "r");
        for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
        succeeded = ::pclose(pipe) == 0;
        std::istringstream rest{output};
        for (std::string line, word, name; std::getline(rest, line);) {
            if (std::istringstream words{line}; line.starts_with("at "))
                words >> word >> name >> places_[name];
            else
                lines_.push_back(line + " ");
        }
    }

    const std::string& place(const std::string& name) const { return places_.at(name); }

    std::vector<std::string> lines_with(std::string_view part) const {
        std::vector<std::string> found;
        std::ranges::copy_if(lines_, std::back_inserter(found),
                             [&](const auto& each) { return contains(each, part); });
        return found;
    }

    std::string output;
    bool succeeded = false;

private:
    std::map<std::string, std::string> places_;
    std::vector<std::string> lines_;
};

bool is_on_gpu() { return !kiln::context::current().device().is_host(); }

} // namespace

TEST_CASE("a loop", "[.loop]") {
    auto x = testing::counting<float>({1000});
    for (int i = 0; i < 3; ++i) {
        AT("update", x += 2 * x);
        AT("total", const float total = sum(x).item());
        CHECK(total > 0);
    }
}

TEST_CASE("KILN_LOG names the line of each launch, and sums them up at exit") {
    const child run{GENERATE("KILN_LOG=launches,profile", "KILN_BATCH=1 KILN_LOG='profile, launches'"),
                    "loop"};
    INFO(run.output);
    REQUIRE(run.succeeded);
    const std::vector<std::string> rows = run.lines_with(run.place("update") + " ");
    REQUIRE(rows.size() == 1);
    double milliseconds = 0;
    int calls = 0;
    std::istringstream{rows[0]} >> milliseconds >> calls;
    CHECK(calls == 3);
    CHECK(run.lines_with(run.place("total") + ": ").size() == 3);
    CHECK(run.lines_with(run.place("update") + ": ").size() == 3);
    CHECK(run.lines_with(", 8000 bytes").size() == 3);
}

TEST_CASE("an unknown check is an error, and an unknown log a warning") {
    const child refused{"KILN_CHECK=nan,nam", "loop"}, warned{"KILN_LOG=lunches,profil", "loop"},
        quiet{"KILN_LOG=", "loop"};
    CHECK(!refused.succeeded);
    CHECK(contains(refused.output, "KILN_CHECK: 'nam' is unknown; give nan, stale"));
    CHECK(warned.succeeded);
    CHECK(warned.lines_with("is unknown; give any of kernels, launches and profile").size() == 1);
    CHECK(quiet.lines_with("watch_test").empty());
}

TEST_CASE("ways to NaN", "[.nan]") {
    const auto attempt = [](auto statement) {
        fmt::print(stderr, "{}\n", testing::message_of<kiln::value_error>(statement));
    };
    auto x = kiln::to_gpu({4.F, 1.F, 9.F, 16.F, -1.F, -4.F}, {2, 3});
    auto given = kiln::to_gpu({1.F, NAN});
    const kiln::batch_scope batch;
    given = sqrt(given - 2);
    eval(where(x < 0, NAN, x));
    // It is solved exactly in one step, and takes a few more before it looks.
    kiln::sparse::cg(kiln::sparse::from_dense(kiln::eye<float>(3)), x(0));
    attempt([&] { AT("new", eval(astype<kiln::half>(sqrt(x)))); });
    attempt([&] { AT("fed", sort(log(x))); });
    attempt([&] { AT("in_place", x = sqrt(x)); });
#ifndef KILN_HAS_MATH_LIBRARIES
    const kiln::stream_scope on_host{kiln::stream{kiln::context{kiln::device::host()}}};
#endif
    attempt([&] { AT("product", matmul(kiln::to_gpu({INFINITY, 1.F}), kiln::to_gpu({0.F, 1.F}))); });
}

TEST_CASE("KILN_CHECK=nan stops at the statement that makes one, and names the element") {
    const child run{"KILN_CHECK=nan", "nan"};
    INFO(run.output);
    REQUIRE(run.succeeded);
    for (const char* name : {"new", "fed", "in_place"}) {
        CHECK(run.lines_with(run.place(name) + ": this statement makes a NaN from inputs that have none, "
                                               "first at element (1, 1) of shape (2, 3)")
                  .size() == 1);
    }
    CHECK(run.lines_with(run.place("product") + ": ").size() == 1);
}

TEST_CASE("expressions that outlive writes", "[.stale]") {
    auto u = testing::counting<float>({8}), v = u;
    for (int i = 0; i < 3; ++i) {
        AT("built", const auto old = u * 1.F);
        AT("written", u = u + 1);
        AT("used", v = u - old);
    }
    const auto doubled = 2 * v, first_half = 2 * u(slice{0, 4}), meant = (u + 1).live();
    AT("copied", kiln::copy(std::vector<float>(8), v));
    u(slice{4, 8}) = 0;
    eval(first_half);
    eval(meant(slice{1, 3}) * 2);
    eval(roll(meant, 1));
    add_at(u, kiln::arange(8), u * 2);
    AT("scanned", cumsum(doubled));

    auto grid = testing::counting<float>({8, 8});
    const auto no_columns = grid(slice{1, 5}, slice{2, 2});
    const auto of_all = grid + 1, of_none = no_columns + 1;
    no_columns = 0;
    eval(of_all);
    grid = 0;
    eval(of_none);
}

TEST_CASE("KILN_CHECK=stale warns once for each pair of lines, and only of elements that were written") {
    const child run{GENERATE("KILN_CHECK=stale", "KILN_BATCH=1 KILN_CHECK=stale"), "stale"};
    INFO(run.output);
    REQUIRE(run.succeeded);
    const std::vector<std::string> warnings = run.lines_with("this evaluates");
    REQUIRE(warnings.size() == 2);
    for (const char* name : {"built", "written", "used"}) CHECK(contains(warnings[0], run.place(name)));
    for (const char* name : {"copied", "scanned"}) CHECK(contains(warnings[1], run.place(name)));
}

TEST_CASE("a profile counts the lines of its scope") {
    auto x = testing::counting<double>({100, 50});
    const kiln::gpu_array<double> before = x + 1;
    kiln::profile measured;
    const int first = __LINE__ + 1;
    for (int i = 0; i < 2000; ++i) x(slice{0, 10}) += 1;
    CHECK(max(x).item() == 4999);
    measured.stop();
    x += 1;

    std::map<int, kiln::profile_line> lines;
    for (const kiln::profile_line& each : measured.lines()) lines[each.line] = each;
    REQUIRE(lines.size() == 2);
    CHECK(lines[first].file.ends_with("watch_test.cpp"));
    CHECK(lines[first].calls == 2000);
    CHECK_UNBATCHED(lines[first].launches == 2000);
    CHECK_UNBATCHED(lines[first].bytes == 2000 * 2 * 500 * 8);
    CHECK(lines[first].device_time.count() > 0);
    CHECK(lines[first].share_of_copy_rate > 0);
    CHECK(lines[first].waits == 0);
    CHECK(lines[first + 1].calls == 1);
    CHECK(lines[first + 1].waits == int{is_on_gpu()});
    CHECK(contains(measured.table(), fmt::format("watch_test.cpp:{}\n", first)));
}

TEST_CASE("a profile counts compiles, on whichever thread they run") {
    if (!is_on_gpu()) return;
    const kiln::profile measured;
    const kiln::kernel_module unique{
        fmt::format(R"(extern "C" __global__ void nothing_{}() {{}})",
                    std::chrono::system_clock::now().time_since_epoch().count())};
    REQUIRE(measured.lines().size() == 1);
    CHECK(measured.lines()[0].compiles == 1);
}

TEST_CASE("the short form of explain says why a value is stored") {
    const auto a = kiln::empty<float>({4096, 4096});
    CHECK(explain(kiln::brief, a + 1) == "1. elementwise over (16777216,), 134217728 bytes\n");
    const std::string two = explain(kiln::brief, a - mean(a));
    INFO(two);
    CHECK(std::ranges::count(two, '\n') == 2);
    CHECK(contains(two,
                   "1. reduction over (16777216,), 67108868 bytes; stores float32 (), because a reduction"));
}

TEST_CASE("a trace is JSON, whatever the names in it") {
    const testing::scratch_folder folder;
    const kiln::profile measured;
    auto x = testing::counting<float>({10});
#line 500 "a \"quoted\", odd\\name.cpp"
    x += 1;
    measured.save_trace(folder / "trace.json");
    const nlohmann::json last =
        nlohmann::json::parse(std::ifstream{folder / "trace.json"})["traceEvents"].back();
    CHECK(last["ph"] == "X");
    CHECK(last["dur"] >= 0);
    CHECK(last["args"]["bytes"] == 80);
    CHECK(last["args"]["line"].get<std::string>().ends_with("a \"quoted\", odd\\name.cpp:500"));
    CHECK_REFUSED(kiln::io_error, "save_trace", measured.save_trace(folder / "none/trace.json"));
}
