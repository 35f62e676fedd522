// A stand-in libcuda with two devices. It ends the process on a missing wait, a use after free or a wrong
// current context.

#include "graph_calls.hpp"
#include "ipc_calls.hpp"
#include "link_calls.hpp"
#include "module_calls.hpp"

#include <cudaTypedefs.h>

#include <pthread.h>

#include <mutex>
#include <utility>

stand_in::controls stand_in_controls;

namespace stand_in {
namespace {

enum class phase : std::uint8_t { unstarted, running, forked, shut_down };
phase process_phase = phase::unstarted;

/// Serialises the driver. ThreadSanitizer must not see that, or any two calls would hide a race between them.
class driver_lock {
public:
    driver_lock() {
        annotate(begin_);
        mutex_.lock();
    }
    driver_lock(const driver_lock&) = delete;
    driver_lock& operator=(const driver_lock&) = delete;
    ~driver_lock() {
        mutex_.unlock();
        annotate(end_);
    }

private:
    using annotations = std::array<void*, 2>;

    static void annotate(const annotations& functions) {
        for (void* each : functions) {
            if (each) reinterpret_cast<void (*)(const char*, int)>(each)(__FILE__, __LINE__);
        }
    }

    static inline const annotations begin_{::dlsym(RTLD_DEFAULT, "AnnotateIgnoreSyncBegin"),
                                           ::dlsym(RTLD_DEFAULT, "AnnotateIgnoreWritesBegin")};
    static inline const annotations end_{::dlsym(RTLD_DEFAULT, "AnnotateIgnoreSyncEnd"),
                                         ::dlsym(RTLD_DEFAULT, "AnnotateIgnoreWritesEnd")};
    /// A captured call of a library comes back into the driver.
    static inline std::recursive_mutex mutex_;
};

/// No caller can do anything about a failure to give something back or to describe an error.
bool can_fail(std::string_view name) {
    return !name.starts_with("cuGetError") && !name.ends_with("Destroy") && name != "cuCtxPopCurrent" &&
           name != "cuModuleUnload";
}

template <class Body, class... Arguments>
CUresult call(const char* name, Body body, Arguments... arguments) {
    if (process_phase == phase::forked) violation(std::string{name} + " is called after fork");
    if (stand_in_controls.before_call) stand_in_controls.before_call(name);
    const driver_lock lock;
    if (process_phase == phase::shut_down) return CUDA_ERROR_DEINITIALIZED;
    if (stand_in_controls.calls_until_failure > 0 && can_fail(name) &&
        --stand_in_controls.calls_until_failure == 0) {
        stand_in_controls.failed_call = name;
        return CUDA_ERROR_UNKNOWN;
    }
    try {
        if constexpr (std::is_void_v<decltype(body(arguments...))>) {
            body(arguments...);
            return CUDA_SUCCESS;
        } else {
            return body(arguments...);
        }
    } catch (const refusal& refused) {
        return refused.code;
    }
}

void shut_down() {
    if (process_phase == phase::forked) return;
    const driver_lock lock;
    for (const context& each : driver().contexts) {
        if (!driver().gpus.order.has_reached(driver().gpus.order.end_of_device(each.device)))
            violation("missing wait: the process exits with work queued");
    }
    process_phase = phase::shut_down;
}

void initialise(unsigned) {
    if (process_phase != phase::unstarted) return;
    process_phase = phase::running;
    driver();
    ::pthread_atfork(nullptr, nullptr, [] { process_phase = phase::forked; });
    std::atexit(shut_down);
}

const char* error_name(CUresult code) {
    switch (code) {
    case CUDA_ERROR_INVALID_VALUE: return "CUDA_ERROR_INVALID_VALUE";
    case CUDA_ERROR_OUT_OF_MEMORY: return "CUDA_ERROR_OUT_OF_MEMORY";
    case CUDA_ERROR_ILLEGAL_ADDRESS: return "CUDA_ERROR_ILLEGAL_ADDRESS";
    case CUDA_ERROR_MISALIGNED_ADDRESS: return "CUDA_ERROR_MISALIGNED_ADDRESS";
    case CUDA_ERROR_UNKNOWN: return "CUDA_ERROR_UNKNOWN";
    default: return nullptr;
    }
}

const char* error_meaning(CUresult code) {
    for (const context& each : driver().contexts) {
        if (each.fault.code == code) return each.fault.cause.c_str();
    }
    return "the stand-in driver refused";
}

int attribute(CUdevice_attribute which) {
    const card& posed = posed_card();
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return posed.architecture / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return posed.architecture % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return posed.multiprocessors;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return posed.threads_per_multiprocessor;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return 48 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return posed.shared_kibibytes_per_block << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
        return posed.shared_kibibytes_per_multiprocessor << 10;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return posed.l2_mebibytes << 20;
    // Only the ratio of these three is the card's.
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return 1'980'000;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return 5120;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
        return 198'000 * posed.multiprocessors / posed.instructions_per_byte;
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH: return posed.largest_cluster > 0;
    case CU_DEVICE_ATTRIBUTE_INTEGRATED: return posed.is_integrated;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT: return 512;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT: return 32;
    default: violation("device attribute " + std::to_string(which) + " is not implemented");
    }
}

void record_event(CUevent handle, CUstream on) {
    event& marker = driver().events[handle];
    driver_state::require_current(marker.owner, "event");
    marker.point = driver().gpus.order.end_of(driver().queue_of(on));
    marker.recorded = std::chrono::steady_clock::now();
    marker.polls = 0;
}

void time_between(float* milliseconds, CUevent from, CUevent to) {
    const event& start = driver().events[from];
    const event& stop = driver().events[to];
    if (!start.is_timed || !stop.is_timed) throw refusal{CUDA_ERROR_INVALID_HANDLE};
    if (!driver().gpus.order.has_reached(stop.point)) throw refusal{CUDA_ERROR_NOT_READY};
    *milliseconds = std::chrono::duration<float, std::milli>{stop.recorded - start.recorded}.count();
}

void copy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream on) {
    driver().gpus.copy({to, bytes}, {from, bytes}, driver().queue_of(on));
}

/// kiln asks for one copy, whose source is read during the call.
void copy_batch(const CUdeviceptr* to, const CUdeviceptr* from, const std::size_t* bytes, std::size_t count,
                const int* source_order, const std::size_t*, std::size_t, std::size_t*, CUstream on) {
    if (count != 1 || *source_order != 2) violation("such a batch of copies is not implemented");
    if (!on || on == CU_STREAM_LEGACY) throw refusal{CUDA_ERROR_INVALID_VALUE};
    const auto* source = byte_range{*from, *bytes}.data();
    const std::vector taken(source, source + *bytes);
    copy(*to, reinterpret_cast<CUdeviceptr>(taken.data()), *bytes, on);
}

template <class Word>
void fill(CUdeviceptr to, Word value, std::size_t count, CUstream on) {
    driver().gpus.fill(to, value, count, driver().queue_of(on));
}

void describe_pointer(unsigned count, CUpointer_attribute* questions, void** answers, CUdeviceptr address) {
    const allocation* found = driver().gpus.memory.find(address);
    for (unsigned i = 0; found && i < count; ++i) {
        const auto answer = [&](auto value) { std::memcpy(answers[i], &value, sizeof value); };
        const bool is_pinned = found->place == allocation::pinned;
        switch (questions[i]) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
            answer(is_pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
            break;
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: answer(is_pinned ? 0 : found->place); break;
        case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: answer(found->bytes.first); break;
        case CU_POINTER_ATTRIBUTE_RANGE_SIZE: answer(found->bytes.size); break;
        case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
            driver_state::current();
            answer(address);
            break;
        default: violation("pointer attribute " + std::to_string(questions[i]) + " is not implemented");
        }
    }
}

void register_host_memory(void* address, std::size_t bytes, unsigned) {
    driver_state::current();
    const byte_range range{reinterpret_cast<std::uintptr_t>(address), bytes};
    if (driver().gpus.memory.find(range.first) || driver().gpus.memory.find(range.end() - 1))
        throw refusal{CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED};
    driver().gpus.memory.adopt(range, allocation::pinned);
}

struct entry_point {
    std::string_view name;
    int version;
    void* address;
};

// The cast checks the body's parameters against those of that version of the function.
#define FUNCTION(name, version, ...)                                                                         \
    entry_point {                                                                                            \
#name, version,                                                                                      \
            reinterpret_cast < void*>                                                                        \
                (static_cast <PFN_##name##_v##version>(                                                      \
                    [](auto... arguments) -> CUresult { return call(#name, __VA_ARGS__, arguments...); }))   \
    }

// The toolkit declares these only beside OpenGL's headers, in another package, or in later versions.
using PFN_cuMemcpyBatchAsync_v12080 = CUresult (*)(CUdeviceptr*, CUdeviceptr*, std::size_t*, std::size_t,
                                                   int*, std::size_t*, std::size_t, std::size_t*, CUstream);
using PFN_cuGraphAddDependencies_v12030 = CUresult (*)(CUgraph, const CUgraphNode*, const CUgraphNode*,
                                                       const void*, std::size_t);
using PFN_cuGraphicsGLRegisterBuffer_v3000 = CUresult (*)(CUgraphicsResource*, unsigned, unsigned);
using PFN_cuGraphicsGLRegisterImage_v3000 = CUresult (*)(CUgraphicsResource*, unsigned, unsigned, unsigned);
using PFN_cuGLGetDevices_v6050 = CUresult (*)(unsigned*, CUdevice*, unsigned, int);
using PFN_cuProfilerStart_v4000 = CUresult (*)();
using PFN_cuProfilerStop_v4000 = CUresult (*)();
using PFN_cuFuncGetParamInfo_v12040 = CUresult (*)(CUfunction, std::size_t, std::size_t*, std::size_t*);

// clang-format off
const std::initializer_list<entry_point> entry_points{
    FUNCTION(cuInit, 2000, initialise),
    FUNCTION(cuGetErrorName, 6000, [](CUresult code, const char** text) { *text = error_name(code); }),
    FUNCTION(cuGetErrorString, 6000, [](CUresult code, const char** text) { *text = error_meaning(code); }),
    FUNCTION(cuDriverGetVersion, 2020, [](int* version) { *version = 13000; }),

    FUNCTION(cuDeviceGetCount, 2000, [](int* count) { *count = machine::devices; }),
    FUNCTION(cuDeviceGet, 2000, [](CUdevice* device, int ordinal) { *device = ordinal; }),
    FUNCTION(cuDeviceGetName, 2000, [](char* name, int room, CUdevice device) {
        std::snprintf(name, static_cast<std::size_t>(room), "Stand-in GPU %d", device);
    }),
    FUNCTION(cuDeviceGetUuid, 11040, [](CUuuid* id, CUdevice device) { std::memset(id, device + 1, sizeof *id); }),
    FUNCTION(cuDeviceGetAttribute, 2000, [](int* value, CUdevice_attribute which, CUdevice) {
        *value = attribute(which);
    }),
    FUNCTION(cuDeviceTotalMem, 3020, [](std::size_t* bytes, CUdevice) {
        *bytes = address_space::capacity_of_a_place;
    }),

    FUNCTION(cuDevicePrimaryCtxRetain, 7000, [](CUcontext* primary, CUdevice device) {
        *primary = reinterpret_cast<CUcontext>(&driver().contexts.at(static_cast<std::size_t>(device)));
    }),
    FUNCTION(cuCtxGetCurrent, 4000, [](CUcontext* top) { *top = reinterpret_cast<CUcontext>(thread_contexts.top()); }),
    FUNCTION(cuCtxPushCurrent, 4000, [](CUcontext pushed) {
        thread_contexts.entries.at(thread_contexts.depth++) = reinterpret_cast<context*>(pushed);
    }),
    FUNCTION(cuCtxPopCurrent, 4000, [](CUcontext* popped) {
        if (!thread_contexts.top()) violation("wrong context: there is none to pop");
        *popped = reinterpret_cast<CUcontext>(thread_contexts.entries.at(--thread_contexts.depth));
    }),
    FUNCTION(cuCtxSetCurrent, 4000, [](CUcontext chosen) {
        if (thread_contexts.depth > 0) --thread_contexts.depth;
        if (chosen) thread_contexts.entries.at(thread_contexts.depth++) = reinterpret_cast<context*>(chosen);
    }),
    FUNCTION(cuCtxSynchronize, 2000, [] {
        context& owner = driver_state::current();
        driver().wait(owner, driver().gpus.order.end_of_device(owner.device));
    }),

    FUNCTION(cuStreamCreate, 2000, [](CUstream* made, unsigned flags) {
        if (flags != CU_STREAM_NON_BLOCKING) violation("only non-blocking streams are implemented");
        context& owner = driver_state::current();
        *made = driver().streams.add({&owner, driver().gpus.order.open(owner.device)});
    }),
    FUNCTION(cuStreamDestroy, 4000, [](CUstream handle) {
        driver().gpus.order.close(driver().streams.remove(handle).number);
    }),
    FUNCTION(cuStreamQuery, 2000, [](CUstream handle) {
        stream& asked = driver().stream_of(handle);
        return driver().poll(*asked.owner, driver().gpus.order.end_of(asked.number), asked.polls);
    }),
    FUNCTION(cuStreamSynchronize, 2000, [](CUstream handle) {
        const stream& awaited = driver().stream_of(handle);
        driver().wait(*awaited.owner, driver().gpus.order.end_of(awaited.number));
    }),
    FUNCTION(cuStreamBeginCapture, 10010, [](CUstream handle, CUstreamCaptureMode) { driver().stream_of(handle).is_captured = true; }),
    FUNCTION(cuStreamEndCapture, 10000, [](CUstream handle, CUgraph* made) {
        stream& ended = driver().stream_in_any_state(handle);
        ended.is_captured = false;
        *made = driver().graphs.add(captured_graph(std::exchange(ended.captured_calls, {})));
    }),
    FUNCTION(cuStreamIsCapturing, 10000, [](CUstream handle, CUstreamCaptureStatus* status) {
        const bool is_captured = driver().stream_in_any_state(handle).is_captured;
        *status = is_captured ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    }),
    FUNCTION(cuStreamWaitEvent, 3020, [](CUstream handle, CUevent awaited, unsigned) {
        driver().gpus.order.wait(driver().stream_of(handle).number, driver().events[awaited].point);
    }),

    FUNCTION(cuEventCreate, 2000, [](CUevent* made, unsigned flags) {
        const bool is_timed = (flags & CU_EVENT_DISABLE_TIMING) == 0;
        *made = driver().events.add({&driver_state::current(), is_timed, !is_timed && (flags & CU_EVENT_INTERPROCESS) != 0});
        if (is_timed) ++stand_in_controls.live_timed_events;
    }),
    FUNCTION(cuEventDestroy, 4000, [](CUevent handle) {
        if (driver().events.remove(handle).is_timed) --stand_in_controls.live_timed_events;
    }),
    FUNCTION(cuEventRecord, 2000, record_event),
    FUNCTION(cuEventQuery, 2000, [](CUevent handle) {
        event& asked = driver().events[handle];
        return driver().poll(*asked.owner, asked.point, asked.polls);
    }),
    FUNCTION(cuEventSynchronize, 2000, [](CUevent handle) {
        const event& awaited = driver().events[handle];
        driver().wait(*awaited.owner, awaited.point);
    }),
    FUNCTION(cuEventElapsedTime, 2000, time_between),

    FUNCTION(cuMemGetInfo, 3020, [](std::size_t* available, std::size_t* total) {
        // An integrated GPU does not count the system's caches, which give way to an allocation.
        *available = driver().gpus.memory.available(driver_state::current().device) / (posed_card().is_integrated ? 16 : 1);
        *total = address_space::capacity_of_a_place;
    }),
    FUNCTION(cuMemAlloc, 3020, [](CUdeviceptr* address, std::size_t bytes) {
        *address = driver().allocate(bytes, driver_state::current().device);
    }),
    FUNCTION(cuMemFree, 3020, [](CUdeviceptr address) { driver().free(address, false); }),
    FUNCTION(cuMemHostAlloc, 2020, [](void** address, std::size_t bytes, unsigned) {
        driver_state::current();
        *address = reinterpret_cast<void*>(driver().allocate(bytes, allocation::pinned));
    }),
    FUNCTION(cuMemFreeHost, 2000, [](void* address) {
        driver().free(reinterpret_cast<std::uintptr_t>(address), true);
    }),
    FUNCTION(cuPointerGetAttributes, 7000, describe_pointer),
    FUNCTION(cuMemcpyAsync, 4000, copy),
    FUNCTION(cuMemcpyBatchAsync, 12080, copy_batch),
    FUNCTION(cuMemcpyDtoDAsync, 3020, copy),
    FUNCTION(cuMemcpyHtoDAsync, 3020, [](CUdeviceptr to, const void* from, std::size_t bytes, CUstream on) {
        copy(to, reinterpret_cast<CUdeviceptr>(from), bytes, on);
    }),
    FUNCTION(cuMemcpyDtoHAsync, 3020, [](void* to, CUdeviceptr from, std::size_t bytes, CUstream on) {
        copy(reinterpret_cast<CUdeviceptr>(to), from, bytes, on);
    }),
    FUNCTION(cuMemsetD8Async, 3020, fill<unsigned char>),
    FUNCTION(cuMemsetD16Async, 3020, fill<unsigned short>),
    FUNCTION(cuMemsetD32Async, 3020, fill<unsigned>),

    FUNCTION(cuModuleLoadData, 2000, load_module),
    FUNCTION(cuModuleUnload, 2000, unload_module),
    FUNCTION(cuModuleGetFunction, 2000, find_function),
    FUNCTION(cuLaunchKernel, 4000, [](CUfunction kernel, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                                      unsigned threads_x, unsigned threads_y, unsigned threads_z,
                                      unsigned shared_bytes, CUstream on, void** parameters, void**) {
        driver().launch({blocks_x, blocks_y, blocks_z, threads_x, threads_y, threads_z, shared_bytes, on, nullptr, 0},
                        kernel, parameters);
    }),
    FUNCTION(cuLaunchKernelEx, 11060, [](const CUlaunchConfig* shape, CUfunction kernel, void** parameters, void**) {
        driver().launch(*shape, kernel, parameters);
    }),
    FUNCTION(cuLinkCreate, 6050, start_link),
    FUNCTION(cuLinkAddData, 6050, add_to_link),
    FUNCTION(cuLinkComplete, 5050, complete_link),
    FUNCTION(cuLinkDestroy, 5050, [](CUlinkState handle) { delete &job_of(handle); }),
    FUNCTION(cuModuleGetGlobal, 3020, find_variable),
    FUNCTION(cuFuncGetParamInfo, 12040, describe_parameter),
    FUNCTION(cuFuncGetAttribute, 2020, [](int* value, CUfunction_attribute which, CUfunction kernel) {
        driver().function_of(kernel);
        *value = which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : which == CU_FUNC_ATTRIBUTE_NUM_REGS ? 32 : 0;
    }),
    FUNCTION(cuFuncSetAttribute, 9000, [](CUfunction kernel, CUfunction_attribute which, int value) {
        if (which != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > posed_card().shared_kibibytes_per_block << 10)
            throw refusal{CUDA_ERROR_INVALID_VALUE};
        driver().function_of(kernel).most_shared_bytes = static_cast<std::size_t>(value);
    }),
    FUNCTION(cuOccupancyMaxPotentialBlockSize, 6050, [](int* blocks, int* threads, CUfunction, CUoccupancyB2DSize,
                                                        std::size_t, int) {
        *blocks = 8;
        *threads = 1024;
    }),
    FUNCTION(cuOccupancyMaxPotentialClusterSize, 11070, [](int* blocks, CUfunction, const CUlaunchConfig*) {
        *blocks = posed_card().largest_cluster;
    }),
    FUNCTION(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, [](int* blocks, CUfunction, int threads,
                                                                   std::size_t shared_bytes) {
        *blocks = std::min({32, 2048 / threads, (228 << 10) / (static_cast<int>(shared_bytes) + 1024)});
    }),

    FUNCTION(cuGraphCreate, 10000, [](CUgraph* made, unsigned) { *made = driver().graphs.add({}); }),
    FUNCTION(cuGraphDestroy, 10000, [](CUgraph handle) { driver().graphs.remove(handle); }),
    FUNCTION(cuGraphAddKernelNode, 12000, add_kernel_node),
    FUNCTION(cuGraphAddDependencies, 12030, [](CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                                               const auto*, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) driver().graphs[handle].add_edge(from[i], to[i]);
    }),
    FUNCTION(cuGraphAddMemcpyNode, 10000, add_copy_node),
    FUNCTION(cuGraphAddMemsetNode, 10000, add_fill_node),
    FUNCTION(cuGraphAddChildGraphNode, 10000, add_graph_node),
    FUNCTION(cuGraphInstantiateWithFlags, 11040, [](CUgraphExec* made, CUgraph source, unsigned long long) {
        driver_state::current();
        *made = driver().executables.add(driver().graphs[source]);
    }),
    FUNCTION(cuGraphExecKernelNodeSetParams, 12000, [](CUgraphExec handle, CUgraphNode node,
                                                       const CUDA_KERNEL_NODE_PARAMS_v2* call) {
        driver().executables[handle].replace(node, kernel_node(call));
    }),
    FUNCTION(cuGraphExecDestroy, 10000, [](CUgraphExec handle) { driver().executables.remove(handle); }),
    FUNCTION(cuGraphLaunch, 10000, [](CUgraphExec handle, CUstream on) {
        driver().executables[handle].run(driver().gpus.order, driver_state::current().device, driver().queue_of(on));
    }),

    FUNCTION(cuArray3DCreate, 3020, create_array),
    FUNCTION(cuArrayDestroy, 2000, [](CUarray handle) { driver().free(driver().arrays.remove(handle).first, false); }),
    FUNCTION(cuArray3DGetDescriptor, 3020, [](CUDA_ARRAY3D_DESCRIPTOR* shape, CUarray handle) {
        *shape = driver().arrays[handle].shape;
    }),
    FUNCTION(cuMemcpy3DAsync, 3020, [](const CUDA_MEMCPY3D* what, CUstream on) { copy_3d(*what, driver().queue_of(on)); }),
    FUNCTION(cuTexObjectCreate, 5000, create_texture),
    FUNCTION(cuTexObjectDestroy, 5000, destroy_texture),
    FUNCTION(cuSurfObjectCreate, 5000, create_surface),
    FUNCTION(cuSurfObjectDestroy, 5000, destroy_texture),

    FUNCTION(cuGLGetDevices, 6050, [](unsigned* count, CUdevice* devices, unsigned, int) {
        if (!gl_object::has_context()) throw refusal{CUDA_ERROR_INVALID_GRAPHICS_CONTEXT};
        *count = 1;
        *devices = 0;
    }),
    FUNCTION(cuGraphicsGLRegisterBuffer, 3000, [](CUgraphicsResource* made, unsigned name, unsigned) {
        register_gl_object(made, {name, false});
    }),
    FUNCTION(cuGraphicsGLRegisterImage, 3000, [](CUgraphicsResource* made, unsigned name, unsigned, unsigned) {
        register_gl_object(made, {name, true});
    }),
    FUNCTION(cuGraphicsUnregisterResource, 3000, [](CUgraphicsResource handle) { driver().gl_objects.remove(handle); }),
    FUNCTION(cuGraphicsMapResources, 3000, map_gl_object),
    FUNCTION(cuGraphicsUnmapResources, 3000, unmap_gl_object),
    FUNCTION(cuGraphicsResourceGetMappedPointer, 3020, [](CUdeviceptr* address, std::size_t* bytes,
                                                          CUgraphicsResource handle) {
        *address = driver().gl_objects[handle].memory.first;
        *bytes = driver().gl_objects[handle].memory.size;
    }),
    FUNCTION(cuGraphicsSubResourceGetMappedArray, 3000, [](CUarray* array, CUgraphicsResource handle, unsigned,
                                                           unsigned) { *array = driver().gl_objects[handle].array; }),

    FUNCTION(cuIpcGetMemHandle, 4010, share_memory),
    FUNCTION(cuIpcOpenMemHandle, 11000, open_memory),
    FUNCTION(cuIpcCloseMemHandle, 4010, close_memory),
    FUNCTION(cuIpcGetEventHandle, 4010, share_event),
    FUNCTION(cuIpcOpenEventHandle, 4010, open_event),

    FUNCTION(cuMemHostRegister, 6050, register_host_memory),
    FUNCTION(cuMemHostUnregister, 4000, [](void* address) {
        driver().gpus.disown(reinterpret_cast<std::uintptr_t>(address));
    }),
    FUNCTION(cuDeviceCanAccessPeer, 4000, [](int* can, CUdevice from, CUdevice to) { *can = from != to; }),
    FUNCTION(cuCtxEnablePeerAccess, 4000, [](CUcontext peer, unsigned) {
        if (reinterpret_cast<context*>(peer) == &driver_state::current()) throw refusal{CUDA_ERROR_INVALID_CONTEXT};
        ++stand_in_controls.peer_links;
    }),
    FUNCTION(cuProfilerStart, 4000, [] { stand_in_controls.is_profiling = true; }),
    FUNCTION(cuProfilerStop, 4000, [] { stand_in_controls.is_profiling = false; }),
};
// clang-format on

/// A function that ends the process with that name. Looking up what is not implemented is no error yet.
template <std::size_t... slot>
void* stub_for(const std::string& name, std::index_sequence<slot...>) {
    static auto& names = *new std::vector<std::string>;
    static constexpr std::array<void (*)(), sizeof...(slot)> stubs{
        [] { violation(names[slot] + " is not implemented"); }...};
    auto known = std::find(names.begin(), names.end(), name);
    if (known == names.end()) known = names.insert(known, name);
    return reinterpret_cast<void*>(stubs.at(static_cast<std::size_t>(known - names.begin())));
}

} // namespace

launch_extents this_launch() { return driver().running; }

bool capture(CUstream handle, const library_call& work) {
    const driver_lock lock;
    stream& target = driver().stream_in_any_state(handle);
    if (target.is_captured) target.captured_calls.push_back(work);
    return target.is_captured;
}

void sample(unsigned long long texture, float x, float y, float z, double* channels) {
    const stand_in::texture& used = texture_in_use(texture);
    for (unsigned i = 0; i < 4; ++i)
        channels[i] = i < used.source.shape.NumChannels ? used.sample({x, y, z}, i) : 0;
}

void* surface_element(unsigned long long surface, int x_bytes, int y, int z) {
    return texture_in_use(surface).source.row(static_cast<std::size_t>(y), static_cast<std::size_t>(z)) +
           x_bytes;
}

} // namespace stand_in

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

__attribute__((visibility("default"))) CUresult cuInit(unsigned flags) {
    return stand_in::call("cuInit", stand_in::initialise, flags);
}

__attribute__((visibility("default"))) CUresult
cuGetProcAddress(const char* name, void** address, int version, cuuint64_t, CUdriverProcAddressQueryResult*) {
    return stand_in::call("cuGetProcAddress", [&] {
        for (const stand_in::entry_point& each : stand_in::entry_points) {
            *address = each.address;
            if (each.name == name && each.version == version) return;
        }
        *address = stand_in::stub_for(name + (" of version " + std::to_string(version)),
                                      std::make_index_sequence<64>{});
    });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
