// Runs random statements against plain loops, and prints one that fails as a C++ program.
// Usage: kiln_formulas [--print] [FIRST_SEED [COUNT]]. With --print, all are printed.

#include "generator.hpp"

#include <kiln/exec/cuda/launch.hpp>

#include <unistd.h>

#include <charconv>
#include <csignal>

namespace formulas {
namespace {

/// One statement, of one or more values that go to new arrays or to windows on arrays which they may read.
class trial {
public:
    explicit trial(dice& random) : random_(random) {
        const bool has_targets = !random.one_in(3);
        indices extents = random.extents(3000);
        choose_limits();
        std::vector<dtype> types;
        const bool is_wide = random.one_in(40);
        for (int left = is_wide            ? 9 + random.below(24)
                        : random.one_in(3) ? 2 + random.below(2)
                                           : 1;
             left > 0; --left) {
            types.push_back(!types.empty() && random.one_in(2) ? types.back() : random.pick(all_types));
            if (has_targets) add_target(types.back(), extents);
        }
        for (const dtype type : types) {
            if (!has_targets && random.one_in(4)) extents = random.extents(3000);
            const indices own = has_targets && random.one_in(4) ? random.broadcastable_to(extents) : extents;
            values_.push_back(draw_.make(type, own, is_wide ? random.below(2) : 1 + random.below(4)));
        }
        has_targets ? foretell_assignment() : foretell_evaluation();
    }

    /// What is wrong, if anything.
    std::string run() {
        kiln::detail::set_limits(limits_);
        targets_.empty() ? evaluate() : assign();
        for (const term& each : results_) {
            if (shape_of(*each.real) != kiln::shape{each.extents()})
                return fmt::format("{} has shape {}", each.name, shape_of(*each.real));
            const row found = download(each.real);
            const auto [wrong, wanted] = std::mismatch(found.begin(), found.end(), each.plain.values.begin());
            if (wrong == found.end()) continue;
            checks_ = {check_of(each, static_cast<std::size_t>(wrong - found.begin()))};
            return fmt::format("element {} of {} is {}, and should be {}", wrong - found.begin(), each.name,
                               *wrong, *wanted);
        }
        return {};
    }

    /// A function that returns whether the result is right.
    std::string text(std::uint64_t seed) const {
        return fmt::format("\nbool seed_{}() {{\n{}    return {};\n}}\n", seed, code_.text(),
                           checks_.empty() ? "true"
                                           : fmt::format("{}", fmt::join(checks_, " &&\n           ")));
    }

private:
    struct target {
        term view;
        /// Of its elements in their array.
        model positions;
        std::size_t result;
    };

    /// On a GPU, two cases in three get the kernels of large arrays. Half of those also get 64-bit indices,
    /// tiles wherever they apply, and finely split reductions.
    void choose_limits() {
        if (random_.one_in(3)) return;
        std::string fields = ".small_points = 0";
        limits_ = {.small_points = 0};
        if (random_.one_in(2)) {
            fields.insert(
                0,
                ".multiprocessors = 1, .max_serial_rounds = 1, .max_narrow_index = 0, .cached_bytes = 0, ");
            limits_ = {.multiprocessors = 1,
                       .max_serial_rounds = 1,
                       .max_narrow_index = 0,
                       .cached_bytes = 0,
                       .small_points = 0};
        }
        code_.line("detail::set_limits(detail::schedule_limits{\n        " + fields + "})");
    }

    void add_target(dtype type, const indices& extents) {
        std::optional<window> shared;
        if (!results_.empty() && results_.back().type() == type && random_.one_in(3))
            shared = window::fit(random_, results_.back().extents(), extents);
        if (!shared) results_.push_back(draw_.array(type, window::room_for(random_, extents)));
        const term& whole = results_.back();
        const window part = shared ? *shared : draw_.window_on(whole.extents(), extents);
        model positions = whole.plain;
        std::iota(positions.values.begin(), positions.values.end(), 0);
        targets_.push_back({part.on(whole, code_), part.on(positions), results_.size() - 1});
    }

    static std::string names_of(const auto& list, auto name_of) {
        std::string joined;
        for (const auto& each : list) joined += (joined.empty() ? "" : ", ") + name_of(each);
        return joined;
    }
    static std::string names_of(const std::vector<term>& list) {
        return names_of(list, [](const term& each) { return each.name; });
    }

    static std::string check_of(const term& result, std::size_t position) {
        return fmt::format("holds({}, {}, {:#.21g}L)", result.name, position, result.plain.values[position]);
    }

    void foretell_assignment() {
        for (std::size_t i = 0; i < targets_.size(); ++i) {
            const model& positions = targets_[i].positions;
            const model written =
                model::of(positions.extents, [&](const indices& at) { return values_[i].plain[at]; });
            for (std::size_t k = 0; k < written.values.size(); ++k)
                results_[targets_[i].result].plain.values[static_cast<std::size_t>(positions.values[k])] =
                    written.values[k];
        }
        for (const target& each : targets_) {
            if (!each.positions.values.empty())
                checks_.push_back(
                    check_of(results_[each.result], static_cast<std::size_t>(each.positions.values.back())));
        }
        code_.line(fmt::format("kiln::tie({}).assign({})",
                               names_of(targets_, [](const target& each) { return each.view.name; }),
                               names_of(values_)));
    }

    void foretell_evaluation() {
        for (const term& each : values_) {
            results_.push_back({{}, each.plain, code_.new_name()});
            if (!each.plain.values.empty())
                checks_.push_back(check_of(results_.back(), each.plain.values.size() / 2));
        }
        const std::string names = names_of(results_);
        code_.line(fmt::format("const auto {} = eval({})", values_.size() > 1 ? '[' + names + ']' : names,
                               names_of(values_)));
    }

    void assign() const {
        std::vector<kiln::detail::assignment> statement;
        for (std::size_t i = 0; i < targets_.size(); ++i)
            statement.push_back({targets_[i].view.real.get(), values_[i].real.get()});
        kiln::detail::assign(statement);
    }

    void evaluate() {
        std::vector<node_ptr> nodes;
        for (const term& each : values_) nodes.push_back(each.real);
        kiln::detail::evaluate(nodes);
        for (std::size_t i = 0; i < nodes.size(); ++i) results_[i].real = nodes[i];
    }

    dice& random_;
    listing code_;
    generator draw_{random_, code_};
    std::optional<kiln::detail::schedule_limits> limits_;
    std::vector<target> targets_;
    std::vector<term> values_;
    /// The whole arrays as they should be afterwards.
    std::vector<term> results_;
    std::vector<std::string> checks_;
};

std::string program_of(std::string_view functions, std::uint64_t first_seed, std::uint64_t count) {
    std::string calls;
    for (std::uint64_t i = 0; i < count; ++i)
        calls += fmt::format("{}seed_{}()", i > 0 ? " && " : "", first_seed + i);
    return fmt::format("{}{}\nint main() {{ return {} ? 0 : 1; }}\n", listing::preamble, functions, calls);
}

/// The running case, for a fault that ends the process, as the stand-in driver's do.
std::string last_words;

void say_last_words(int signal) {
    [[maybe_unused]] const auto written = ::write(STDOUT_FILENO, last_words.data(), last_words.size());
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

/// Sets `printed` to the case's function, and returns whether it passed.
bool try_seed(std::uint64_t seed, std::string& printed) {
    last_words = fmt::format("// Seed {} fails while it is drawn.\n", seed);
    dice random{seed};
    std::optional<trial> drawn;
    while (!drawn) {
        try {
            drawn.emplace(random);
        } catch (const unsuitable&) {
            continue;
        }
    }
    last_words =
        fmt::format("// Seed {} ends the process.\n{}", seed, program_of(drawn->text(seed), seed, 1));
    std::string fault;
    try {
        fault = drawn->run();
    } catch (const kiln::error& thrown) {
        fault = thrown.what();
    }
    printed = drawn->text(seed);
    if (!fault.empty()) fmt::print("/* Seed {} fails: {} */\n{}", seed, fault, program_of(printed, seed, 1));
    return fault.empty();
}

bool parse(std::string_view word, std::uint64_t& number) {
    const auto [end, failure] = std::from_chars(word.begin(), word.end(), number);
    return failure == std::errc{} && end == word.end();
}

int run(std::vector<std::string_view> words) {
    const bool prints_all = std::erase(words, "--print") > 0;
    if (std::erase(words, "--needs-gpu") > 0 && kiln::context::current().device().is_host()) {
        fmt::print("skipped: these tests need a GPU\n");
        return 77;
    }
    std::uint64_t first_seed = 0, count = 100;
    if (words.size() > 2 || (!words.empty() && !parse(words[0], first_seed)) ||
        (words.size() > 1 && !parse(words[1], count)) || count == 0) {
        fmt::print(
            stderr,
            "usage: kiln_formulas [--print] [FIRST_SEED [COUNT]], with whole numbers and a count above 0\n");
        return 2;
    }
    for (const int signal : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE}) std::signal(signal, say_last_words);
    std::string functions;
    for (std::uint64_t i = 0; i < count; ++i) {
        std::string function;
        if (!try_seed(first_seed + i, function)) return 1;
        if (prints_all) functions += function;
    }
    last_words.clear();
    if (prints_all)
        fmt::print("{}", program_of(functions, first_seed, count));
    else
        fmt::print("{} formulas are right on {}\n", count, kiln::context::current().device().name());
    return 0;
}

} // namespace
} // namespace formulas

int main(int argc, char** argv) { return formulas::run({argv + 1, argv + argc}); }
