#pragma once

#include <kiln/core/file.hpp>
#include <kiln/io/npy.hpp>
#include <kiln/runtime/order/queued_work.hpp>
#include <kiln/runtime/watch/profile_data.hpp>

#include <nlohmann/json.hpp>

#include <map>

namespace kiln {

/// Counts and times the work of all threads, by the line that asked for it, until it is stopped or destroyed.
/// Build with `-g` for the lines. Each member first flushes this thread's batch.
/// @header{profile}
class profile {
public:
    /// Starts. @plain
    profile() {
        detail::flush_batch();
        counts_ = detail::open_tally();
    }
    profile(const profile&) = delete;
    profile& operator=(const profile&) = delete;
    /// Stops. @plain
    ~profile() { detail::close_tally(counts_); }

    /// Later work is left out. @plain
    void stop() noexcept {
        detail::flush_batch();
        detail::close_tally(counts_);
    }

    /// The lines so far, the slowest first. @nothrow @waits for their work.
    std::vector<profile_line> lines() const {
        detail::flush_batch();
        return detail::lines_of(*counts_);
    }

    /// The lines as text. @nothrow @waits for their work.
    std::string table() const { return detail::table_of(lines()); }

    /// Saves the latest 100,000 pieces of work in Chrome's trace format, which Perfetto opens.
    /// @throws io_error if the file cannot be written. @waits for that work.
    void save_trace(const detail::file_path& path) const {
        detail::flush_batch();
        nlohmann::json events = nlohmann::json::array();
        std::map<std::string, std::size_t> devices;
        for (const detail::timed_work& each : detail::latest_work_of(*counts_)) {
            const auto [device, is_new] = devices.try_emplace(to_string(each.where), devices.size() + 1);
            if (is_new)
                events.push_back({{"ph", "M"},
                                  {"name", "process_name"},
                                  {"pid", device->second},
                                  {"args", {{"name", device->first}}}});
            events.push_back({{"ph", "X"},
                              {"name", each.name},
                              {"pid", device->second},
                              {"tid", each.stream},
                              {"ts", each.start.count() * 1e6},
                              {"dur", each.length.count() * 1e6},
                              {"args", {{"line", each.site->text()}, {"bytes", each.bytes}}}});
        }
        // A file's name need not be UTF-8.
        const std::string text = nlohmann::json{{"traceEvents", std::move(events)}}.dump(
            -1, ' ', false, nlohmann::json::error_handler_t::replace);
        detail::save_file("save_trace", path.native,
                          [&](detail::replacing_file& output) { output.write(text); });
    }

private:
    std::shared_ptr<detail::tally> counts_;
};

} // namespace kiln
