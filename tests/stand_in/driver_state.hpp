#pragma once

#include "capture.hpp"
#include "controls.hpp"
#include "graph.hpp"
#include "handle_table.hpp"
#include "machine.hpp"
#include "opengl.hpp"
#include "trace.hpp"

#include <bit>
#include <chrono>

extern "C" __attribute__((visibility("default"))) stand_in::controls stand_in_controls;

namespace stand_in {

/// Thrown to make the driver call return that code.
struct refusal {
    CUresult code;
};

struct context;

struct stream {
    context* owner = nullptr;
    stream_number number = 0;
    std::int64_t polls = 0;
    bool is_captured = false;
    std::vector<library_call> captured_calls{};
};

struct context {
    int device = 0;
    stream legacy_stream;
    kernel_fault fault;
    /// A fault shows at the next wait or poll, and in every call after that.
    bool is_lost = false;

    context& working() {
        if (is_lost) throw refusal{fault.code};
        return *this;
    }
};

struct event {
    context* owner;
    bool is_timed;
    bool is_shareable = false;
    vector_clock point{};
    std::chrono::steady_clock::time_point recorded{};
    std::int64_t polls = 0;
};

struct loaded_module {
    context* owner;
    void* library;
    std::string source_digest;
    std::vector<variable_entry> variables{};
    vector_clock last_launches{};
};

struct function {
    CUmodule home;
    const kernel_entry* entry;
    const parameter_list* parameters;
    std::string name;
    std::size_t most_shared_bytes = 48 << 10;
};

struct launch_shape {
    launch_extents size;
    unsigned shared_bytes;
    bool may_start_early = false;

    unsigned blocks() const { return size.grid.x * size.grid.y * size.grid.z; }
    unsigned threads() const { return size.block.x * size.block.y * size.block.z; }

    std::string text() const {
        const auto triple = [](extents each) {
            return std::to_string(each.x) + ',' + std::to_string(each.y) + ',' + std::to_string(each.z);
        };
        return "grid " + triple(size.grid) + " block " + triple(size.block) + " shared " +
               std::to_string(shared_bytes) + (may_start_early ? " early" : "");
    }

    void check(const function& kernel) const {
        if (blocks() == 0 || size.grid.x >> 31U != 0 || std::max(size.grid.y, size.grid.z) > 65535 ||
            threads() == 0 || threads() > 1024 || shared_bytes > kernel.most_shared_bytes)
            throw refusal{CUDA_ERROR_INVALID_VALUE};
        const card& posed = posed_card();
        if (may_start_early && posed.architecture < 90) violation("this card cannot start a kernel early");
        if (static_cast<int>(kernel.entry->cluster_blocks) > std::max(posed.largest_cluster, 1))
            violation("this card cannot run a cluster of that size");
    }
};

/// Trivially destructible, because the destructors of globals and thread_locals call the driver.
struct context_stack {
    std::array<context*, 16> entries;
    std::size_t depth;

    context* top() const { return depth > 0 ? entries.at(depth - 1) : nullptr; }
};
inline thread_local context_stack thread_contexts{};

/// The objects behind the driver's handles, and the rules for using them.
struct driver_state {
    driver_state() {
        for (int device = 0; context & each : contexts) {
            each.device = device++;
            each.legacy_stream = {&each, gpus.order.open(each.device)};
        }
    }

    machine gpus;
    std::array<context, machine::devices> contexts;
    handle_table<CUstream, stream> streams{"stream", stand_in_controls.live_streams};
    handle_table<CUevent, event> events{"event", stand_in_controls.live_events};
    handle_table<CUmodule, loaded_module> modules{"module", stand_in_controls.live_modules};
    handle_table<CUgraph, graph> graphs{"graph", stand_in_controls.live_graphs};
    handle_table<CUgraphExec, graph> executables{"executable graph", stand_in_controls.live_graphs};
    handle_table<CUarray, texels> arrays{"CUDA array", stand_in_controls.live_arrays};
    handle_table<CUgraphicsResource, gl_object> gl_objects{"OpenGL object",
                                                           stand_in_controls.live_gl_objects};
    /// Surfaces too.
    std::map<unsigned long long, texture> textures;
    std::list<function> functions;
    launch_extents running{};
    std::uint64_t launches = 0;

    static context& current() {
        if (!thread_contexts.top()) violation("wrong context: none is current");
        return thread_contexts.top()->working();
    }

    static void require_current(const context* owner, const std::string& what) {
        if (owner != &current())
            violation("wrong context: the " + what + " belongs to another than the current");
    }

    stream& stream_of(CUstream handle) {
        stream& found = stream_in_any_state(handle);
        if (found.is_captured) violation("a stream is used while other code captures it");
        return found;
    }

    stream& stream_in_any_state(CUstream handle) {
        return !handle || handle == CU_STREAM_LEGACY ? current().legacy_stream : streams[handle];
    }

    /// The stream, for work that needs its context to be current.
    stream_number queue_of(CUstream handle) {
        stream& target = stream_of(handle);
        require_current(target.owner, "stream");
        target.polls = 0;
        return target.number;
    }

    void wait(context& owner, const vector_clock& point) {
        owner.is_lost = owner.fault.code != CUDA_SUCCESS;
        gpus.finish(owner.is_lost ? gpus.order.end_of_device(owner.device) : point);
        owner.working();
    }

    CUresult poll(context& owner, const vector_clock& point, std::int64_t& polls) {
        if (!gpus.order.has_reached(point) && ++polls < stand_in_controls.polls_until_done)
            return CUDA_ERROR_NOT_READY;
        wait(owner, point);
        return CUDA_SUCCESS;
    }

    std::uintptr_t allocate(std::size_t bytes, int place) {
        if (bytes == 0) throw refusal{CUDA_ERROR_INVALID_VALUE};
        const std::uintptr_t address = gpus.memory.allocate(bytes, place);
        if (address == 0) throw refusal{CUDA_ERROR_OUT_OF_MEMORY};
        ++stand_in_controls.live_allocations;
        return address;
    }

    void free(std::uintptr_t address, bool is_pinned) {
        current();
        gpus.free(address, is_pinned);
        --stand_in_controls.live_allocations;
    }

    function& function_of(CUfunction handle) {
        function& kernel = *reinterpret_cast<function*>(handle);
        require_current(modules[kernel.home].owner, "kernel");
        return kernel;
    }

    /// Launch attributes are only traced, which leaves plain stream order.
    void launch(const CUlaunchConfig& config, CUfunction handle, void** parameters) {
        launch({{{config.gridDimX, config.gridDimY, config.gridDimZ},
                 {config.blockDimX, config.blockDimY, config.blockDimZ}},
                config.sharedMemBytes,
                config.numAttrs > 0},
               handle, parameters, queue_of(config.hStream));
    }

    void launch(const launch_shape& shape, CUfunction handle, void** parameters, stream_number queue) {
        const function& kernel = function_of(handle);
        shape.check(kernel);
        if (trace::is_on()) {
            trace::add_launch(kernel.name + ' ' + modules[kernel.home].source_digest + " | " + shape.text(),
                              *kernel.parameters, parameters, gpus.memory);
        }
        context& owner = current();
        if (owner.fault.code != CUDA_SUCCESS) return;
        // Any kernel may use any variable of its module.
        for (const variable_entry& each : modules[kernel.home].variables) {
            gpus.touch_all({reinterpret_cast<std::uintptr_t>(each.address), each.bytes},
                           each.is_constant ? use::read : use::write, kernel.name.c_str(), queue);
        }
        running = shape.size;
        // Counting set bits gives a sequence with no period for a loop to fall in step with.
        const grid launched{*kernel.entry, parameters, shape.blocks(), shape.threads(),
                            std::popcount(launches++) % 2 == 1};
        owner.fault = gpus.launch(launched, kernel.name.c_str(), owner.device, queue);
        if (owner.fault.code != CUDA_SUCCESS) owner.fault.cause += " in " + kernel.name;
        vector_clock& last = modules[kernel.home].last_launches;
        std::erase_if(last, [&](const auto& each) {
            return gpus.order.is_finished({each.first, each.second});
        });
        last[queue] = gpus.order.end_of(queue).at(queue);
    }
};

inline driver_state& driver() {
    static auto* const state = new driver_state;
    return *state;
}

} // namespace stand_in
