#pragma once

#include <kiln/exec/batch/group_runner.hpp>
#include <kiln/exec/batch/held_arrays.hpp>
#include <kiln/exec/batch/statement_reader.hpp>

namespace kiln::detail {

/// A thread's window of queued statements, all for one stream. Another thread runs them if it needs one of
/// their arrays.
class batch final : public queued_work, public std::enable_shared_from_this<batch> {
public:
    static batch& of_this_thread() { return *per_thread<owner>::get().own; }

    /// False if the statement must run at once. All before it have then run.
    bool queue(std::span<const assignment> statement, bool are_new, context_state& where) {
        ++batching.statements;
        work_on(where);
        std::unique_lock lock{mutex_};
        if (statement.size() == 1 && statement[0].target->size == 0) return true;
        if (is_full()) run_all_but(look_ahead_count);
        for (;;) {
            if (statement.size() != 1 || !reader_.read(statement[0], window_[count_])) {
                run_all_but(0);
                return false;
            }
            const storage* contested = held_.contested_by(window_[count_]);
            if (!contested) break;
            // Two threads that each waited for the other's lock would wait for ever.
            lock.unlock();
            contested->context->batches.run_holders_of(*contested);
            lock.lock();
        }
        if (!held_.recording) throw_if_unwritten(window_[count_]);
        add(are_new, batching.statements, is_watching() ? users_line() : nullptr);
        return true;
    }

    /// Before work that is not queued, but whose launches the stream may hold back.
    void make_way(context_state& where) {
        work_on(where);
        const std::lock_guard lock{mutex_};
        run_all_but(0);
    }

    void set_limits(const std::optional<schedule_limits>& limits) {
        const std::lock_guard lock{mutex_};
        run_all_but(0);
        runner_.set_limits(limits);
    }

    void run_if_holding(const storage& memory) override {
        // A host function's statement holds arrays, for which the owner may be waiting with this lock.
        if (!enclosing_work)
            mutex_.lock();
        else if (!host_work::lock_in_time(mutex_))
            host_work::give_up();
        const std::lock_guard lock{mutex_, std::adopt_lock};
        if (!held_.recording && held_.holds(memory)) run_all_but(0);
    }

    void flush() noexcept override {
        if (is_forked()) return;
        const std::lock_guard lock{mutex_};
        run_all_but(0);
        if (stream_) runner_.note(state_of(*stream_).finish_batch());
        stream_.reset();
        batching.stream = nullptr;
    }

    void make_room(std::size_t bytes) noexcept override {
        // What a graph has used once, it keeps for good.
        const std::size_t thrift = held_.recording ? 16 : 1;
        if ((allocated_ += bytes) < bytes_between_checks / thrift || is_forked()) return;
        allocated_ = 0;
        const std::lock_guard lock{mutex_};
        if (held_.dead_bytes() > most_dead_bytes / thrift) run_all_but(0, true);
        if (held_.dead_bytes() > most_dead_bytes / thrift) run_all_but(0);
    }

    void throw_first_error() override {
        const std::lock_guard lock{mutex_};
        while (!runner_.errors.empty()) {
            const error_ptr first = runner_.errors.front();
            runner_.errors.erase(runner_.errors.begin());
            first->throw_from_flush();
        }
    }

    void drop_errors() noexcept override {
        const std::lock_guard lock{mutex_};
        runner_.errors.clear();
    }

private:
    static constexpr std::size_t capacity = 96;
    /// These stay when the window is full, so that the last group is not cut short, and its temporaries have
    /// had time to die.
    static constexpr std::size_t look_ahead_count = fusion::most_members + 4;
    static constexpr std::size_t most_views = 512;
    static constexpr std::int64_t large_points = 1 << 18;
    /// Together they bound what the window adds to the peak of memory.
    static constexpr std::size_t most_dead_bytes = std::size_t{48} << 20U;
    static constexpr std::size_t bytes_between_checks = std::size_t{16} << 20U;

    struct owner {
        owner() {
            own->runner_.set_limits(per_thread<launcher>::get().given_limits());
            batching.work = own.get();
        }
        owner(const owner&) = delete;
        owner& operator=(const owner&) = delete;
        ~owner() {
            own->flush();
            batching.work = nullptr;
        }

        const std::shared_ptr<batch> own = std::make_shared<batch>();
    };

    /// Lets whichever thread runs the statements do so as their own thread would have.
    class draining {
    public:
        explicit draining(const batch& from)
            : outer_(batching), on_stream_(std::exchange(scoped_stream, &*from.stream_)),
              recording_(from.held_.recording) {
            batching.stream = &state_of(*from.stream_);
            batching.is_draining = true;
        }
        draining(const draining&) = delete;
        draining& operator=(const draining&) = delete;
        ~draining() {
            batching = outer_;
            scoped_stream = on_stream_;
        }

    private:
        batching_state outer_;
        const stream* on_stream_;
        recording_scope recording_;
    };

    void work_on(context_state& where) {
        where.native.require_same_process();
        const stream& wanted = working_stream(where);
        state_of(wanted).refuse_if_captured();
        if (batching.stream == &state_of(wanted)) return;
        flush();
        if (active_recorder) active_recorder->require_device(where);
        const std::lock_guard lock{mutex_};
        stream_ = wanted;
        held_.recording = active_recorder;
        batching.stream = &state_of(wanted);
    }

    /// A child cannot run the statements, and may find the lock held for good.
    bool is_forked() const { return stream_ && state_of(*stream_).context.native.is_forked(); }

    bool is_full() const {
        return count_ == capacity || (count_ > look_ahead_count && held_.view_count() > most_views);
    }

    static void for_each_storage(const queued_statement& statement, auto visit) {
        for (const queued_statement::read& each : statement.reads) visit(*storage_of(*each.array));
        visit(*storage_of(*statement.target));
    }

    static void throw_if_unwritten(const queued_statement& statement) {
        for_each_storage(statement, [](storage& memory) {
            if (!memory.may_be_unwritten()) return;
            const std::lock_guard lock{memory.mutex};
            memory.throw_if_unwritten();
        });
    }

    /// The statement has been read into the next slot.
    void add(bool is_new, std::uint64_t number, const call_site* site) {
        queued_statement& added = window_[count_];
        for_each_storage(added, [&](storage& memory) { join_list_of(*memory.context); });
        added.is_new = is_new;
        added.number = number;
        added.site = site;
        added.place = ++last_place_;
        held_.hold({window_.data(), ++count_});
    }

    void join_list_of(context_state& where) {
        if (std::ranges::find(listed_in_, &where) != listed_in_.end()) return;
        where.batches.add(shared_from_this());
        listed_in_.push_back(&where);
    }

    /// With `keeps_last_group`, a last group that stores one array is queued again, as one statement. That
    /// frees its dead arrays, and later statements can still join it.
    void run_all_but(std::size_t staying, bool keeps_last_group = false) noexcept {
        if (count_ <= staying) return;
        const draining as_own_thread{*this};
        const std::span queued{window_.data(), count_};
        held_.note_deaths(queued);
        stream_state& stream = state_of(*stream_);
        std::size_t taken = 0;
        for (std::span rest = runner_.divide(queued, staying, stream.context, keeps_last_group);
             !rest.empty(); rest = rest.subspan(1)) {
            if (keeps_last_group && rest.size() == 1 && queue_again(rest.front())) return;
            runner_.run_first(rest, stream);
            // Large temporaries go back to the pool at once, for the next group's.
            if (retire(rest.front())) held_.release_up_to(rest.front().members.back().place);
            taken += rest.front().members.size();
        }
        held_.release_up_to(queued[taken - 1].place);
        count_ -= taken;
        for (std::size_t i = 0; i < count_; ++i) std::swap(window_[i], window_[taken + i]);
    }

    /// The groups before it have run, and no statement comes after it.
    bool queue_again(fused_group& group) {
        queued_statement again;
        if (group.store_count != 1 || !reader_.read(group.stores[0], again)) return false;
        const std::uint64_t number = group.members.back().number;
        const call_site* site = group.members.back().site;
        {
            // Until it is held again, the statement's reads are nodes of this.
            const node_ptr value = group.values[0];
            retire(group);
            count_ = 0;
            window_[0] = std::move(again);
            add(group.are_new, number, site);
        }
        held_.release_up_to(last_place_ - 1);
        return true;
    }

    /// Whether it was large. A reduction of a few megabytes takes less time than a search for what it alone
    /// used.
    bool retire(fused_group& group) {
        for (std::size_t i = 0; i < group.store_count; ++i) group.values[i] = {};
        bool is_large = false;
        for (const queued_statement& each : group.members) {
            window_[static_cast<std::size_t>(&each - window_.data())].let_go();
            is_large = is_large || each.target->size > large_points || each.points > 16 * large_points;
        }
        return is_large;
    }

    /// Guards all below but `allocated_`, which only the owner uses.
    std::mutex mutex_;
    std::optional<stream> stream_;
    std::array<queued_statement, capacity> window_;
    std::size_t count_ = 0;
    serial last_place_ = 0;
    statement_reader reader_;
    held_arrays held_;
    group_runner runner_;
    std::vector<const context_state*> listed_in_;
    std::size_t allocated_ = 0;
};

/// Null if this thread's work is not to be deferred. A host function's statements run inside another's lock.
inline batch* open_batch() { return is_batching() && !enclosing_work ? &batch::of_this_thread() : nullptr; }

} // namespace kiln::detail
