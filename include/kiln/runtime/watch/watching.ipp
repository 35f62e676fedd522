#pragma once

#include <kiln/core/config.hpp>
#include <kiln/core/environment.hpp>
#include <kiln/runtime/watch/ledger.hpp>
#include <kiln/runtime/watch/symbols.hpp>
#include <kiln/runtime/watch/write_log.hpp>

namespace kiln::detail {

/// Between commas, without spaces.
inline std::vector<std::string> values_of_variable(const char* name) {
    std::vector<std::string> values(1);
    for (const char letter : environment(name)) {
        if (letter == ',')
            values.emplace_back();
        else if (letter != ' ')
            values.back() += letter;
    }
    std::erase(values, "");
    return values;
}

KILN_API bool is_logged(std::string_view value) {
    return std::ranges::count(values_of_variable("KILN_LOG"), value) > 0;
}

/// Each device that is opened asks anew, so that the table is made before any driver's own exit handler runs.
inline void print_profile_at_exit() {
    static const pid_t process = ::getpid();
    static auto* const counts = [] {
        auto* made = new std::shared_ptr<tally>{open_tally()};
        (*made)->keeps_trace = false;
        return made;
    }();
    std::atexit([] {
        if (!*counts || ::getpid() != process) return;
        const std::shared_ptr<tally> ended = std::exchange(*counts, nullptr);
        close_tally(ended);
        try {
            std::fputs(table_of(lines_of(*ended)).c_str(), stderr);
        } catch (const error& failure) {
            std::fprintf(stderr, "kiln: there is no profile, because of this: %s\n", failure.what());
        }
    });
}

KILN_API void start_watching() {
    unsigned asked = 0;
    for (const std::string& value : values_of_variable("KILN_CHECK")) {
        if (value != "nan" && value != "stale")
            throw value_error(
                fmt::format("KILN_CHECK: '{}' is unknown; give nan, stale, or both with a comma", value));
        asked |= value == "nan" ? nan_check : stale_check;
    }
    static bool has_warned = false;
    for (const std::string& value : values_of_variable("KILN_LOG")) {
        if (value == "launches") {
            asked |= launch_log;
        } else if (value == "profile") {
            print_profile_at_exit();
        } else if (value != "kernels" && !std::exchange(has_warned, true)) {
            fmt::print(
                stderr,
                "kiln: KILN_LOG: '{}' is unknown; give any of kernels, launches and profile, with commas\n",
                value);
        }
    }
    watched_now |= asked;
}

KILN_API const call_site* users_line() {
    static auto* const finder = new line_finder;
    return current_call ? current_call->site : finder->find();
}

KILN_API void add_to_profiles(counted what) {
    if (what == counted::wait && current_call && current_call->has_waited.exchange(true)) return;
    ledger::shared().add(users_line(), what == counted::call      ? &profile_line::calls
                                       : what == counted::compile ? &profile_line::compiles
                                                                  : &profile_line::waits);
}

KILN_API void enqueue_watched(stream_state& stream, std::span<const access> accesses, const work_label& label,
                              callback<> enqueue) {
    const std::optional<std::int64_t> hinted = std::exchange(bytes_of_next_work, std::nullopt);
    std::int64_t accessed = 0;
    for (const auto [memory, intent] : accesses) {
        if (!memory) continue;
        accessed += static_cast<std::int64_t>(memory->bytes);
        if (intent == use::write && is_watching(stale_check) &&
            !(current_call && current_call->notes_own_writes))
            write_log::shared().note(memory->history, std::nullopt);
    }
    if (label.name.empty()) return enqueue();

    const watched_call call;
    const std::int64_t bytes = label.bytes.value_or(hinted.value_or(accessed));
    if (label.launches > 0 && is_watching(launch_log)) {
        fmt::print(stderr, "kiln: {}: {} on {}, {} bytes\n", users_line()->text(), label.name,
                   to_string(stream.context.device), bytes);
    }
    is_watching(profiles) ? ledger::shared().time(stream, users_line(), label, bytes, enqueue) : enqueue();
}

KILN_API std::shared_ptr<tally> open_tally() {
    auto counts = std::make_shared<tally>();
    ledger::shared().set_open(counts, true);
    return counts;
}

KILN_API void close_tally(const std::shared_ptr<tally>& counts) noexcept {
    ledger::shared().set_open(counts, false);
}

KILN_API std::vector<profile_line> lines_of(const tally& counts) { return ledger::shared().lines_of(counts); }

KILN_API std::deque<timed_work> latest_work_of(const tally& counts) {
    return ledger::shared().latest_work_of(counts);
}

KILN_API std::string table_of(const std::vector<profile_line>& lines) {
    std::string table = "  device ms     calls  launches          MB  copy rate  compiles     waits  line\n";
    for (const profile_line& each : lines) {
        table += fmt::format("{:11.3f} {:9} {:9} {:11.3f} {:9.0f}% {:9} {:9}  {}\n",
                             each.device_time.count() * 1e3, each.calls, each.launches,
                             static_cast<double>(each.bytes) / 1e6, 100 * each.share_of_copy_rate,
                             each.compiles, each.waits, call_site{each.file, each.line}.text());
    }
    return table;
}

} // namespace kiln::detail
