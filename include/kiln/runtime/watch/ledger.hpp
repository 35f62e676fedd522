#pragma once

#include <kiln/runtime/order/watched_work.hpp>
#include <kiln/runtime/stream/timed_event.hpp>
#include <kiln/runtime/watch/copy_rate.hpp>
#include <kiln/runtime/watch/profile_data.hpp>

#include <map>

namespace kiln::detail {

struct tally {
    /// A trace keeps the latest so many pieces of work.
    static constexpr std::size_t most_traced = 100'000;

    struct entry {
        profile_line totals;
        /// Where its latest work ran.
        const context_state* where = nullptr;
    };

    bool keeps_trace = true;
    std::map<const call_site*, entry> entries;
    std::deque<timed_work> trace;
};

/// Counts and times the work of all threads, for the profiles that are open. A GPU's work lies between two
/// events, which are read once it has ended.
class ledger {
public:
    /// Never destroyed, so that it can report at exit.
    static ledger& shared() {
        static auto* const only = new ledger;
        return *only;
    }

    void set_open(const std::shared_ptr<tally>& counts, bool is_open) {
        const std::lock_guard lock{mutex_};
        std::erase(open_, counts);
        if (is_open) open_.push_back(counts);
        open_.empty() ? watched_now &= ~unsigned{profiles} : watched_now |= profiles;
    }

    void add(const call_site* site, std::int64_t profile_line::*count) {
        const std::lock_guard lock{mutex_};
        for (const auto& each : open_) ++(each->entries[site].totals.*count);
    }

    void time(stream_state& stream, const call_site* site, const work_label& label, std::int64_t bytes,
              callback<> enqueue) {
        const context_state& where = stream.context;
        running work{{std::string{label.name}, site, where.device, stream.id.serial, {}, {}, bytes},
                     label.launches,
                     &where};
        if (!where.is_host()) work.events = {new_timed_event(where.native), new_timed_event(where.native)};
        const auto record = [&](const event_ptr& mark) {
            if (mark)
                where.native.driver->check(where.native.driver->event_record(mark.get(), stream.handle()),
                                           "profiling");
            return std::chrono::steady_clock::now() - epoch_;
        };
        work.done.start = record(work.events[0]);
        enqueue();
        work.done.length = record(work.events[1]) - work.done.start;

        const std::lock_guard lock{mutex_};
        work.tallies = open_;
        if (where.is_host()) return enter(work);
        running_.push_back(std::move(work));
        settle(most_running);
    }

    std::vector<profile_line> lines_of(const tally& counts) {
        const std::lock_guard lock{mutex_};
        settle(0);
        std::vector<profile_line> lines;
        for (const auto& [site, each] : counts.entries) {
            profile_line& line = lines.emplace_back(each.totals);
            line.file = site->file;
            line.line = site->line;
            if (!each.where || line.device_time.count() <= 0) continue;
            double& rate = devices_[each.where].copy_rate;
            if (rate == 0) rate = measure_copy_rate(*each.where);
            if (rate > 0)
                line.share_of_copy_rate = static_cast<double>(line.bytes) / line.device_time.count() / rate;
        }
        std::ranges::sort(lines, [](const profile_line& a, const profile_line& b) {
            return std::tie(b.device_time, a.file, a.line) < std::tie(a.device_time, b.file, b.line);
        });
        return lines;
    }

    std::deque<timed_work> latest_work_of(const tally& counts) {
        const std::lock_guard lock{mutex_};
        settle(0);
        return counts.trace;
    }

private:
    using event_ptr = std::shared_ptr<CUevent_st>;

    /// Beyond so many the host waits, which bounds the events.
    static constexpr std::size_t most_running = 1024;

    struct running {
        timed_work done;
        std::int64_t launches;
        const context_state* where;
        std::array<event_ptr, 2> events{};
        std::vector<std::shared_ptr<tally>> tallies{};
    };

    struct device_notes {
        double copy_rate = 0;
        /// Each start is measured from the one before, since the driver gives a float of milliseconds.
        event_ptr last_start;
        std::chrono::duration<double> last_start_time{};
    };

    /// Enters the work that has ended, and waits for all but the latest so many.
    void settle(std::size_t most_left) {
        for (; !running_.empty(); running_.pop_front()) {
            running& work = running_.front();
            if (work.where->native.is_forked()) continue;
            const active_context cuda{work.where->native};
            const auto& [start, stop] = work.events;
            if (running_.size() <= most_left && cuda->event_query(stop.get()) == CUDA_ERROR_NOT_READY) return;
            // A failure of the device is for the program's own next call to report.
            if (cuda->event_synchronize(stop.get()) != CUDA_SUCCESS) continue;
            const auto between = [&](const event_ptr& from, const event_ptr& to) {
                float milliseconds = 0;
                cuda->event_elapsed(&milliseconds, from.get(), to.get());
                return std::chrono::duration<double, std::milli>{milliseconds};
            };
            device_notes& notes = devices_[work.where];
            if (notes.last_start) work.done.start = notes.last_start_time + between(notes.last_start, start);
            notes.last_start = start;
            notes.last_start_time = work.done.start;
            work.done.length = between(start, stop);
            enter(work);
        }
    }

    static void enter(const running& work) {
        for (const auto& each : work.tallies) {
            tally::entry& line = each->entries[work.done.site];
            line.where = work.where;
            line.totals.launches += work.launches;
            line.totals.device_time += work.done.length;
            line.totals.bytes += work.done.bytes;
            if (each->keeps_trace) each->trace.push_back(work.done);
            if (each->trace.size() > tally::most_traced) each->trace.pop_front();
        }
    }

    const std::chrono::steady_clock::time_point epoch_ = std::chrono::steady_clock::now();
    std::mutex mutex_;
    std::vector<std::shared_ptr<tally>> open_;
    std::deque<running> running_;
    std::map<const context_state*, device_notes> devices_;
};

} // namespace kiln::detail
