#pragma once

#include <kiln/core/config.hpp>
#include <kiln/runtime/graph/graph.hpp>
#include <kiln/runtime/graph/recorder.hpp>
#include <kiln/runtime/order/batch_scope.hpp>

namespace kiln {
namespace detail {

inline void run_on_host(const graph_state& recorded) {
    for (const std::function<void()>& step : recorded.host_steps) step();
}

inline void record_inner_graph(recorder& outer, const std::shared_ptr<graph_state>& inner) {
    context_state& where = *inner->context;
    for (const auto& [address, memory] : inner->held) outer.hold(memory.get());
    outer.recorded->kept_alive.insert(inner->kept_alive.begin(), inner->kept_alive.end());
    if (inner->has_untracked_work) outer.separate();
    if (where.is_host()) {
        outer.add_host_step(where, inner->accesses, inner->counts, [inner] { run_on_host(*inner); });
    } else {
        outer.add_node(where, inner->accesses, inner->counts, [&](auto... place) {
            return where.native.driver->graph_add_graph(place..., inner->nodes);
        });
    }
    if (inner->has_untracked_work) outer.separate();
}

} // namespace detail

KILN_API graph graph::record_calls(detail::callback<> body) {
    detail::recorder notes;
    {
        detail::flush_batch();
        const detail::recording_scope recording{&notes};
        const batch_scope fusing;
        body();
    }
    notes.finish();
    graph made;
    if (notes.recorded->counts.nodes > 0) made.state_ = notes.recorded;
    return made;
}

KILN_API void graph::launch() const {
    if (!state_) return;
    detail::context_state& where = *state_->context;
    where.native.require_same_process();
    detail::refuse_launch_while_tracing("graph::launch");
    detail::pending_read::complete_all();
    const std::lock_guard lock{state_->mutex};
    for (const auto& each : state_->prologues) each->run();
    detail::flush_batch();
    if (detail::active_recorder) return record_inner_graph(*detail::active_recorder, state_);

    detail::stream_state& stream = stream_for(where);
    submit(stream, state_->accesses,
           [&] {
               if (where.is_host()) return run_on_host(*state_);
               const detail::cuda_driver& driver = *where.native.driver;
               driver.check(driver.graph_launch(state_->executable, stream.handle()), "launching a graph");
               if (detail::waits_after_launch())
                   driver.check(driver.stream_synchronize(stream.handle()), "running a graph");
           },
           {"graph", state_->counts.kernels});
    detail::counters.launches.fetch_add(static_cast<std::uint64_t>(state_->counts.kernels),
                                        std::memory_order_relaxed);
}

KILN_API std::int64_t graph::size() const noexcept { return state_ ? state_->counts.nodes : 0; }

KILN_API std::int64_t graph::depth() const noexcept { return state_ ? state_->counts.depth : 0; }

} // namespace kiln
