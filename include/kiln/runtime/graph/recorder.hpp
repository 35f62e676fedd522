#pragma once

#include <kiln/runtime/graph/recorded_temporaries.hpp>

#include <functional>
#include <map>
#include <set>

namespace kiln::detail {

/// What a step of a graph amounts to. Only a whole graph inside another is more than one node.
struct step_counts {
    std::int64_t kernels = 0;
    std::int64_t nodes = 1;
    std::int64_t depth = 1;
};

/// Work for the host before each launch of a graph.
class launch_prologue {
public:
    explicit launch_prologue(const void* about) : subject(about) {}
    launch_prologue(const launch_prologue&) = delete;
    launch_prologue& operator=(const launch_prologue&) = delete;
    virtual ~launch_prologue() = default;

    /// Lets its maker find it again.
    const void* const subject;

    virtual void end_recording() = 0;
    virtual void run() = 0;
};

/// Recorded work: a CUDA graph, or for the host device a list of functions.
struct graph_state {
    graph_state() = default;
    graph_state(const graph_state&) = delete;
    graph_state& operator=(const graph_state&) = delete;
    ~graph_state() {
        if (!nodes) return;
        // The driver lets a launch that is under way finish.
        quietly(context->native, [&](const cuda_driver& driver) {
            if (executable) driver.executable_destroy(executable);
            driver.graph_destroy(nodes);
        });
    }

    /// Null while there is no work.
    context_state* context = nullptr;
    CUgraph nodes = nullptr;
    CUgraphExec executable = nullptr;
    std::vector<std::function<void()>> host_steps;

    std::vector<std::unique_ptr<launch_prologue>> prologues;

    std::map<const storage*, fixed_storage> held;
    /// What else the work needs, such as a library's plans.
    std::set<std::shared_ptr<const void>> kept_alive;
    /// Each history once.
    std::vector<access> accesses;
    step_counts counts{0, 0, 0};
    bool has_untracked_work = false;
    /// The driver's graph objects are not thread-safe, and a launch sorts `accesses`.
    std::mutex mutex;
};

/// Builds a graph whose edges are the data dependences. It adds nodes itself instead of capturing a stream,
/// so that independent work needs no streams, and compiling and allocating stay legal meanwhile.
class recorder {
public:
    const std::shared_ptr<graph_state> recorded = std::make_shared<graph_state>();
    /// For storage that is made meanwhile.
    const std::uint64_t number = ++recordings_;
    recorded_temporaries temporaries;

    /// Makes the recording fail at its end, from a place that cannot throw.
    void object(std::exception_ptr reason) noexcept {
        if (!objection_) objection_ = std::move(reason);
    }

    void require_device(const context_state& where) const {
        if (recorded->context && recorded->context->device != where.device)
            refuse_devices(recorded->context->device, where.device);
    }

    /// `add_node(made, graph, dependences, count)` calls one of the driver's cuGraphAdd functions.
    template <class AddNode>
    void add_node(context_state& where, std::span<access> accesses, step_counts counts, AddNode add_node) {
        add(where, accesses, counts, [&](const std::set<std::size_t>& earlier) {
            const active_context cuda{where.native};
            if (!recorded->nodes) cuda->check(cuda->graph_create(&recorded->nodes, 0), "creating a graph");
            std::vector<CUgraphNode> dependences;
            dependences.reserve(earlier.size());
            for (const std::size_t each : earlier) dependences.push_back(steps_[each].node);
            CUgraphNode made = nullptr;
            cuda->check(add_node(&made, recorded->nodes, dependences.data(), dependences.size()),
                        "adding work to a graph");
            return made;
        });
    }

    void add_host_step(context_state& where, std::span<access> accesses, step_counts counts,
                       std::function<void()> work) {
        add(where, accesses, counts, [&](const std::set<std::size_t>&) {
            recorded->host_steps.push_back(std::move(work));
            return CUgraphNode{};
        });
    }

    void add_copy(context_state& where, std::span<access> accesses, const CUDA_MEMCPY3D& copy) {
        add_node(where, accesses, {}, [&](auto... place) {
            return where.native.driver->graph_add_copy(place..., &copy, where.native.handle);
        });
    }

    /// Puts all later work after all earlier work. It goes on both sides of work that uses raw pointers.
    void separate() {
        flush_batch();
        floor_ = ends_;
        for (auto& [history, uses] : uses_) uses = {uses.intent};
        recorded->has_untracked_work = true;
    }

    void hold(storage* memory) {
        const bool is_first = recorded->held.try_emplace(memory, memory).second;
        if (is_first && memory && !may_carry_over(*memory) && memory->pool == &memory->context->memory)
            temporaries.add(*memory);
    }

    launch_prologue* prologue_for(const void* subject) const {
        const auto found = std::ranges::find(recorded->prologues, subject, &launch_prologue::subject);
        return found != recorded->prologues.end() ? found->get() : nullptr;
    }

    bool holds(const storage* memory) const { return recorded->held.contains(memory); }
    bool is_older(const storage* memory) const { return memory && memory->recording != number; }

    /// Whether that use would have to wait for recorded work.
    bool conflicts_with(storage& history, use intent) const {
        const auto found = uses_.find(&history);
        return found != uses_.end() && (intent == use::write || found->second.intent == use::write);
    }

    /// Whether a launch may read what the one before left there.
    bool may_carry_over(const storage& memory) const { return is_older(&memory) || memory.was_left_empty; }

    void finish() {
        for (const auto& each : recorded->prologues) each->end_recording();
        if (objection_) std::rethrow_exception(objection_);
        for (const auto& [history, uses] : uses_) recorded->accesses.push_back({history, uses.intent});
        if (!recorded->nodes) return;
        const active_context cuda{recorded->context->native};
        cuda->check(cuda->graph_instantiate(&recorded->executable, recorded->nodes, 0), "building a graph");
    }

    [[noreturn]] static void refuse_devices(device first, device second) {
        throw unsupported(fmt::format("graph::record: the work is on both {} and {}; record a graph for each "
                                      "device, and copy between their launches",
                                      to_string(first), to_string(second)));
    }

private:
    struct step {
        CUgraphNode node;
        std::int64_t depth;
    };

    struct history_uses {
        /// Of the whole graph.
        use intent = use::read;
        std::optional<std::size_t> last_write{};
        std::vector<std::size_t> reads{};
    };

    template <class Make>
    void add(context_state& where, std::span<access> accesses, step_counts counts, Make make) {
        flush_batch();
        require_device(where);
        recorded->context = &where;
        for (const access& each : accesses) hold(each.memory);
        accesses = by_history(accesses);

        const std::set<std::size_t> earlier = dependences_of(accesses);
        std::int64_t depth = 0;
        for (const std::size_t each : earlier) depth = std::max(depth, steps_[each].depth);
        const std::size_t added = steps_.size();
        steps_.push_back({make(earlier), depth + counts.depth});

        for (const std::size_t each : earlier) ends_.erase(each);
        ends_.insert(added);
        for (const access& each : accesses) {
            if (each.intent == use::write)
                uses_[each.memory] = {use::write, added};
            else
                uses_[each.memory].reads.push_back(added);
        }
        recorded->counts.kernels += counts.kernels;
        recorded->counts.nodes += counts.nodes;
        recorded->counts.depth = std::max(recorded->counts.depth, steps_.back().depth);
    }

    std::set<std::size_t> dependences_of(std::span<const access> accesses) const {
        std::set<std::size_t> earlier;
        for (const access& each : accesses) {
            const auto found = uses_.find(each.memory);
            if (found == uses_.end()) continue;
            const history_uses& uses = found->second;
            // The reads come after the write before them, so they stand for it.
            if (each.intent == use::write && !uses.reads.empty())
                earlier.insert(uses.reads.begin(), uses.reads.end());
            else if (uses.last_write)
                earlier.insert(*uses.last_write);
        }
        return earlier.empty() ? floor_ : earlier;
    }

    std::exception_ptr objection_;
    std::vector<step> steps_;
    std::map<storage*, history_uses> uses_;
    /// The steps that nothing depends on yet.
    std::set<std::size_t> ends_;
    /// What they were at the last separation.
    std::set<std::size_t> floor_;
    static inline std::atomic<std::uint64_t> recordings_{0};
};

} // namespace kiln::detail
