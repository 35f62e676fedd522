#pragma once

#include <kiln/core/error.hpp>
#include <kiln/core/format.hpp>

#include <cuda.h>
#include <cudaTypedefs.h>

#include <dlfcn.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <string>
#include <string_view>

namespace kiln::detail {

/// The functions of libcuda that kiln calls. Each is looked up at the literal version that its type names:
/// the newest version of a name may take other arguments.
class cuda_driver {
    // These come first because the table below is initialised through them.
    PFN_cuGetProcAddress_v12000 get_proc_address_;
    std::atomic<bool> is_forked_{false};

    template <class Function>
    Function find(const char* name, int abi_version) const {
        return reinterpret_cast<Function>(address_of(name, abi_version));
    }

    [[gnu::cold]] void* address_of(const char* name, int abi_version) const {
        void* address = nullptr;
        const CUresult result =
            get_proc_address_(name, &address, abi_version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
        if (result != CUDA_SUCCESS || !address) {
            throw cuda_error(fmt::format("the NVIDIA driver lacks {}; install driver 525 or newer", name),
                             CUDA_ERROR_NOT_FOUND);
        }
        return address;
    }

public:
    /// A function that is looked up at its first call, so that a driver which lacks it fails only that call.
    template <class Function>
    class on_demand;

    template <class... Parameters>
    class on_demand<CUresult (*)(Parameters...)> {
    public:
        on_demand(const cuda_driver& driver, const char* name, int abi_version)
            : look_up_(driver.get_proc_address_), name_(name), abi_version_(abi_version) {}

        CUresult operator()(Parameters... arguments) const {
            void* address = find();
            return address ? reinterpret_cast<CUresult (*)(Parameters...)>(address)(arguments...)
                           : CUDA_ERROR_NOT_SUPPORTED;
        }

        bool exists() const { return find() != nullptr; }

    private:
        void* find() const {
            void* address = address_.load(std::memory_order_acquire);
            if (address) return address;
            if (look_up_(name_, &address, abi_version_, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr) !=
                CUDA_SUCCESS)
                return nullptr;
            address_.store(address, std::memory_order_release);
            return address;
        }

        PFN_cuGetProcAddress_v12000 look_up_;
        const char* name_;
        int abi_version_;
        mutable std::atomic<void*> address_{nullptr};
    };

#define KILN_DRIVER_FUNCTION(member, name, version)                                                          \
    const PFN_##name##_v##version member = find<PFN_##name##_v##version>(#name, version)

    KILN_DRIVER_FUNCTION(error_name, cuGetErrorName, 6000);
    KILN_DRIVER_FUNCTION(error_string, cuGetErrorString, 6000);
    KILN_DRIVER_FUNCTION(driver_version, cuDriverGetVersion, 2020);

    KILN_DRIVER_FUNCTION(device_count, cuDeviceGetCount, 2000);
    KILN_DRIVER_FUNCTION(device_get, cuDeviceGet, 2000);
    KILN_DRIVER_FUNCTION(device_name, cuDeviceGetName, 2000);
    KILN_DRIVER_FUNCTION(device_uuid, cuDeviceGetUuid, 11040);
    KILN_DRIVER_FUNCTION(device_attribute, cuDeviceGetAttribute, 2000);
    KILN_DRIVER_FUNCTION(device_memory, cuDeviceTotalMem, 3020);

    KILN_DRIVER_FUNCTION(context_retain, cuDevicePrimaryCtxRetain, 7000);
    KILN_DRIVER_FUNCTION(context_current, cuCtxGetCurrent, 4000);
    KILN_DRIVER_FUNCTION(context_push, cuCtxPushCurrent, 4000);
    KILN_DRIVER_FUNCTION(context_pop, cuCtxPopCurrent, 4000);
    KILN_DRIVER_FUNCTION(context_synchronize, cuCtxSynchronize, 2000);

    KILN_DRIVER_FUNCTION(stream_create, cuStreamCreate, 2000);
    KILN_DRIVER_FUNCTION(stream_destroy, cuStreamDestroy, 4000);
    KILN_DRIVER_FUNCTION(stream_query, cuStreamQuery, 2000);
    KILN_DRIVER_FUNCTION(stream_synchronize, cuStreamSynchronize, 2000);
    KILN_DRIVER_FUNCTION(stream_is_capturing, cuStreamIsCapturing, 10000);
    KILN_DRIVER_FUNCTION(stream_wait, cuStreamWaitEvent, 3020);

    KILN_DRIVER_FUNCTION(event_create, cuEventCreate, 2000);
    KILN_DRIVER_FUNCTION(event_destroy, cuEventDestroy, 4000);
    KILN_DRIVER_FUNCTION(event_record, cuEventRecord, 2000);
    KILN_DRIVER_FUNCTION(event_query, cuEventQuery, 2000);
    KILN_DRIVER_FUNCTION(event_synchronize, cuEventSynchronize, 2000);
    KILN_DRIVER_FUNCTION(event_elapsed, cuEventElapsedTime, 2000);

    KILN_DRIVER_FUNCTION(memory_info, cuMemGetInfo, 3020);
    KILN_DRIVER_FUNCTION(memory_allocate, cuMemAlloc, 3020);
    KILN_DRIVER_FUNCTION(memory_free, cuMemFree, 3020);
    KILN_DRIVER_FUNCTION(pinned_allocate, cuMemHostAlloc, 2020);
    KILN_DRIVER_FUNCTION(pinned_free, cuMemFreeHost, 2000);
    KILN_DRIVER_FUNCTION(copy, cuMemcpyAsync, 4000);
    KILN_DRIVER_FUNCTION(fill_8, cuMemsetD8Async, 3020);
    KILN_DRIVER_FUNCTION(fill_16, cuMemsetD16Async, 3020);
    KILN_DRIVER_FUNCTION(fill_32, cuMemsetD32Async, 3020);

    KILN_DRIVER_FUNCTION(module_load, cuModuleLoadData, 2000);
    KILN_DRIVER_FUNCTION(module_unload, cuModuleUnload, 2000);
    KILN_DRIVER_FUNCTION(module_function, cuModuleGetFunction, 2000);
    KILN_DRIVER_FUNCTION(launch, cuLaunchKernel, 4000);
    KILN_DRIVER_FUNCTION(launch_with_attributes, cuLaunchKernelEx, 11060);

#undef KILN_DRIVER_FUNCTION
#define KILN_ON_DEMAND(member, name, version)                                                                \
    const on_demand<PFN_##name##_v##version> member { *this, #name, version }

    KILN_ON_DEMAND(pointer_attributes, cuPointerGetAttributes, 7000);
    KILN_ON_DEMAND(host_register, cuMemHostRegister, 6050);
    KILN_ON_DEMAND(host_unregister, cuMemHostUnregister, 4000);
    KILN_ON_DEMAND(can_access_peer, cuDeviceCanAccessPeer, 4000);
    KILN_ON_DEMAND(enable_peer_access, cuCtxEnablePeerAccess, 4000);

    KILN_ON_DEMAND(link_create, cuLinkCreate, 6050);
    KILN_ON_DEMAND(link_add, cuLinkAddData, 6050);
    KILN_ON_DEMAND(link_complete, cuLinkComplete, 5050);
    KILN_ON_DEMAND(link_destroy, cuLinkDestroy, 5050);
    KILN_ON_DEMAND(module_global, cuModuleGetGlobal, 3020);
    KILN_ON_DEMAND(function_attribute, cuFuncGetAttribute, 2020);
    KILN_ON_DEMAND(set_function_attribute, cuFuncSetAttribute, 9000);
    KILN_ON_DEMAND(best_block_size, cuOccupancyMaxPotentialBlockSize, 6050);
    KILN_ON_DEMAND(resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050);
    KILN_ON_DEMAND(largest_cluster, cuOccupancyMaxPotentialClusterSize, 11070);
    // Spelled out, because the headers of CUDA 12.0 to 12.3 lack it, as their drivers do.
    const on_demand<CUresult (*)(CUfunction, std::size_t, std::size_t*, std::size_t*)> parameter_info{
        *this, "cuFuncGetParamInfo", 12040};

    // Likewise before CUDA 12.8.
    struct copy_attributes {
        static constexpr int read_during_call = 2;

        int source_order;
        CUmemLocation source_hint{}, target_hint{};
        unsigned flags = 0;
    };
    const on_demand<CUresult (*)(CUdeviceptr*, CUdeviceptr*, std::size_t*, std::size_t, copy_attributes*,
                                 std::size_t*, std::size_t, std::size_t*, CUstream)>
        copy_batch{*this, "cuMemcpyBatchAsync", 12080};

    // Likewise before CUDA 12.3. By default, the later kernel may start once the earlier one lets it.
    struct overlapping_edge {
        unsigned char from_port = 1, to_port = 0, type = 1;
        std::array<unsigned char, 5> reserved{};
    };
    const on_demand<CUresult (*)(CUgraph, const CUgraphNode*, const CUgraphNode*, const overlapping_edge*,
                                 std::size_t)>
        graph_add_edges{*this, "cuGraphAddDependencies", 12030};

    KILN_ON_DEMAND(capture_begin, cuStreamBeginCapture, 10010);
    KILN_ON_DEMAND(capture_end, cuStreamEndCapture, 10000);
    KILN_ON_DEMAND(graph_create, cuGraphCreate, 10000);
    KILN_ON_DEMAND(graph_destroy, cuGraphDestroy, 10000);
    KILN_ON_DEMAND(graph_add_kernel, cuGraphAddKernelNode, 12000);
    KILN_ON_DEMAND(graph_add_copy, cuGraphAddMemcpyNode, 10000);
    KILN_ON_DEMAND(graph_add_fill, cuGraphAddMemsetNode, 10000);
    KILN_ON_DEMAND(graph_add_graph, cuGraphAddChildGraphNode, 10000);
    KILN_ON_DEMAND(graph_instantiate, cuGraphInstantiateWithFlags, 11040);
    KILN_ON_DEMAND(graph_launch, cuGraphLaunch, 10000);
    KILN_ON_DEMAND(executable_set_kernel, cuGraphExecKernelNodeSetParams, 12000);
    KILN_ON_DEMAND(executable_destroy, cuGraphExecDestroy, 10000);

    KILN_ON_DEMAND(array_create, cuArray3DCreate, 3020);
    KILN_ON_DEMAND(array_destroy, cuArrayDestroy, 2000);
    KILN_ON_DEMAND(array_describe, cuArray3DGetDescriptor, 3020);
    KILN_ON_DEMAND(copy_3d, cuMemcpy3DAsync, 3020);
    KILN_ON_DEMAND(texture_create, cuTexObjectCreate, 5000);
    KILN_ON_DEMAND(texture_destroy, cuTexObjectDestroy, 5000);
    KILN_ON_DEMAND(surface_create, cuSurfObjectCreate, 5000);
    KILN_ON_DEMAND(surface_destroy, cuSurfObjectDestroy, 5000);

    KILN_ON_DEMAND(ipc_share_memory, cuIpcGetMemHandle, 4010);
    KILN_ON_DEMAND(ipc_open_memory, cuIpcOpenMemHandle, 11000);
    KILN_ON_DEMAND(ipc_close_memory, cuIpcCloseMemHandle, 4010);
    KILN_ON_DEMAND(ipc_share_event, cuIpcGetEventHandle, 4010);
    KILN_ON_DEMAND(ipc_open_event, cuIpcOpenEventHandle, 4010);

    KILN_ON_DEMAND(graphics_map, cuGraphicsMapResources, 3000);
    KILN_ON_DEMAND(graphics_unmap, cuGraphicsUnmapResources, 3000);
    KILN_ON_DEMAND(graphics_pointer, cuGraphicsResourceGetMappedPointer, 3020);
    KILN_ON_DEMAND(graphics_array, cuGraphicsSubResourceGetMappedArray, 3000);
    KILN_ON_DEMAND(graphics_unregister, cuGraphicsUnregisterResource, 3000);

    // Spelled out, because their headers need OpenGL's, or come in another package.
    const on_demand<CUresult (*)(CUgraphicsResource*, unsigned, unsigned)> gl_register_buffer{
        *this, "cuGraphicsGLRegisterBuffer", 3000};
    const on_demand<CUresult (*)(CUgraphicsResource*, unsigned, unsigned, unsigned)> gl_register_image{
        *this, "cuGraphicsGLRegisterImage", 3000};
    const on_demand<CUresult (*)(unsigned*, CUdevice*, unsigned, int)> gl_devices{*this, "cuGLGetDevices",
                                                                                  6050};
    const on_demand<CUresult (*)()> profiler_start{*this, "cuProfilerStart", 4000};
    const on_demand<CUresult (*)()> profiler_stop{*this, "cuProfilerStop", 4000};

#undef KILN_ON_DEMAND

    /// Null when the machine has no NVIDIA driver or no GPU. Throws when it has them and they do not work.
    static const cuda_driver* instance() {
        static const cuda_driver* const loaded = load();
        return loaded;
    }

    /// Null unless this process has loaded a working driver already. If it has not, it has no GPU memory.
    static const cuda_driver* if_in_use() {
        if (!::dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD)) return nullptr;
        try {
            const cuda_driver* driver = instance();
            return driver && !driver->is_forked() ? driver : nullptr;
        } catch (const cuda_error&) {
            return nullptr;
        }
    }

    /// True in a child of the process that initialised the driver, where no driver call may be made.
    bool is_forked() const noexcept { return is_forked_.load(std::memory_order_relaxed); }

    void require_same_process() const {
        if (is_forked()) {
            throw cuda_error("CUDA cannot be used after fork; fork before the first use of kiln, or exec",
                             CUDA_ERROR_NOT_INITIALIZED);
        }
    }

    void check(CUresult result, std::string_view action) const {
        if (result != CUDA_SUCCESS) fail(result, action);
    }

    /// For the query functions, whose "not ready" is an answer and no failure.
    bool is_ready(CUresult result, std::string_view action) const {
        if (result != CUDA_ERROR_NOT_READY) check(result, action);
        return result == CUDA_SUCCESS;
    }

    [[gnu::cold]] std::string describe(CUresult result) const {
        const char* name = nullptr;
        const char* meaning = nullptr;
        error_name(result, &name);
        error_string(result, &meaning);
        if (!name || !meaning) return fmt::format("CUDA error {}", static_cast<int>(result));
        return fmt::format("{} ({})", meaning, name);
    }

    static bool ruins_context(int code) {
        return code == 226 || code == 700 || code == 702 || code == 710 || (code >= 714 && code <= 719) ||
               code == 721 || code == 810 || code == 911;
    }

    /// 12080 for CUDA 12.8.
    int version() const {
        int number = 0;
        check(driver_version(&number), "reading the driver's version");
        return number;
    }
    int major_version() const { return version() / 1000; }

private:
    [[gnu::cold]] explicit cuda_driver(PFN_cuGetProcAddress_v12000 lookup) : get_proc_address_(lookup) {}

    static const cuda_driver* load() {
        // Never closed, and the table never freed: destructors of globals may still call it.
        void* library = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
        if (!library) return nullptr;
        const auto initialise = reinterpret_cast<PFN_cuInit_v2000>(::dlsym(library, "cuInit"));
        const CUresult status = initialise ? initialise(0) : CUDA_ERROR_NOT_FOUND;
        if (status == CUDA_ERROR_NO_DEVICE || status == CUDA_ERROR_STUB_LIBRARY) return nullptr;

        void* lookup = ::dlsym(library, "cuGetProcAddress_v2");
        if (!lookup) {
            throw cuda_error("the NVIDIA driver is older than CUDA 12; install driver 525 or newer, or set "
                             "KILN_DEVICE=host",
                             CUDA_ERROR_NOT_FOUND);
        }
        static cuda_driver driver{reinterpret_cast<PFN_cuGetProcAddress_v12000>(lookup)};
        if (status != CUDA_SUCCESS) {
            throw cuda_error(fmt::format("the NVIDIA driver is installed but does not start: {}; see what "
                                         "nvidia-smi says, or set KILN_DEVICE=host",
                                         driver.describe(status)),
                             status);
        }
        ::pthread_atfork(nullptr, nullptr, [] { driver.is_forked_ = true; });
        return &driver;
    }

    [[noreturn]] void fail(CUresult result, std::string_view action) const {
        std::string message = fmt::format("{}: {}", action, describe(result));
        if (result == CUDA_ERROR_OUT_OF_MEMORY)
            throw out_of_memory(message + "; free arrays and trim the pool");
        if (ruins_context(result)) {
            message +=
                ". A kernel faulted, perhaps an earlier one, and the context is lost until the process "
                "restarts; set KILN_SYNC=1 to have the fault name its kernel";
        }
        throw cuda_error(message, result);
    }
};

inline CUdeviceptr device_address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

} // namespace kiln::detail
