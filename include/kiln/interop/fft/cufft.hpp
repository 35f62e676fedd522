#pragma once

#include <kiln/interop/library/cuda_type.hpp>
#include <kiln/interop/library/library_operands.hpp>
#include <kiln/interop/library/nvidia_library.hpp>
#include <kiln/runtime/graph/library_call.hpp>

namespace kiln::detail {

/// Declared here, so that no header of cuFFT is needed. Its enums are ints.
struct cufft_library : nvidia_library {
    using handle = int;
    enum status : int { success = 0, allocation_failed = 2 };
    enum direction : int { forward = -1, inverse = 1 };

    explicit cufft_library(int driver_major)
        : nvidia_library({"cuFFT", "libcufft", "libcufft.so.11", "libcufft.so.12"}, driver_major) {}

    int (*create)(handle*) = find<decltype(create)>("cufftCreate");
    int (*destroy)(handle) = find<decltype(destroy)>("cufftDestroy");
    int (*set_auto_allocation)(handle, int) = find<decltype(set_auto_allocation)>("cufftSetAutoAllocation");
    int (*make_plan)(handle, int rank, long long* lengths, long long* input_extents, long long step,
                     long long distance, int type, long long* output_extents, long long, long long, int,
                     long long count, std::size_t* workspace_bytes,
                     int arithmetic) = find<decltype(make_plan)>("cufftXtMakePlanMany");
    int (*set_stream)(handle, CUstream) = find<decltype(set_stream)>("cufftSetStream");
    int (*set_workspace)(handle, void*) = find<decltype(set_workspace)>("cufftSetWorkArea");
    int (*execute)(handle, void* in, void* out, direction) = find<decltype(execute)>("cufftXtExec");

    void check(int result, std::string_view action) const {
        if (result == success) return;
        static constexpr auto names = std::to_array<std::string_view>({"",
                                                                       "invalid plan",
                                                                       "allocation failed",
                                                                       "invalid type",
                                                                       "invalid value",
                                                                       "internal error",
                                                                       "execution failed",
                                                                       "setup failed",
                                                                       "invalid size",
                                                                       "unaligned data",
                                                                       "",
                                                                       "invalid device",
                                                                       "",
                                                                       "no workspace",
                                                                       "not implemented",
                                                                       "",
                                                                       "not supported",
                                                                       "a library that it needs is missing",
                                                                       "NVRTC failed",
                                                                       "nvJitLink failed"});
        fail(action, status_text(names, result), result == allocation_failed);
    }
};

/// Equal transforms of contiguous signals.
struct fft_batch {
    static constexpr int most_axes = 3;

    /// A real signal's lengths, if either side is real.
    shape lengths;
    std::int64_t count;
    /// Whether the signals are counted by the array's last axes rather than its first.
    bool is_interleaved;
    dtype from;
    dtype to;

    bool operator==(const fft_batch&) const = default;
};

class cufft_plan {
public:
    cufft_plan(const context_state& gpu, const fft_batch& batch)
        : cufft_(library_for<cufft_library>(gpu)), gpu_(gpu), batch_(batch) {
        std::vector<long long> lengths(batch.lengths.begin(), batch.lengths.end());
        // Without extents, cuFFT ignores the step and the distance, and takes one signal after another.
        long long* extents = batch.is_interleaved ? lengths.data() : nullptr;
        const long long step = batch.is_interleaved ? batch.count : 1;
        const dtype arithmetic = promote(batch.from, batch.to);

        cufft_.check(cufft_.create(&handle_), "planning an FFT");
        owner_ = std::make_shared<handle_owner>(cufft_, gpu, handle_);
        int result = cufft_.set_auto_allocation(handle_, 0);
        if (result == cufft_library::success) {
            result = cufft_.make_plan(handle_, batch.lengths.rank(), lengths.data(), extents, step, 1,
                                      cuda_type(batch.from), extents, step, 1, cuda_type(batch.to),
                                      batch.count, &workspace_bytes_, cuda_type(arithmetic));
        }
        cufft_.check(result,
                     fmt::format("planning {} FFTs of shape {}", batch.count, to_string(batch.lengths)));
    }

    bool serves(const context_state& gpu, const fft_batch& batch) const {
        return gpu.device == gpu_.device && batch == batch_;
    }

    /// Does not scale. A transform to real numbers destroys its source.
    void run(const node& source, const node& target, cufft_library::direction direction) {
        stream_state& stream = stream_for(*target.context);
        // A plan that does not allocate its own work area is to be given one, with no exception for size 0.
        const storage_ptr workspace =
            allocate_storage(*target.context, std::max<std::size_t>(workspace_bytes_, 1), stream);
        std::array<access, 3> accesses{
            {{storage_of(source), kind_of(target.type) == kind::complex ? use::read : use::write},
             {storage_of(target), use::write},
             {workspace.get(), use::write}}};
        if (!owner_->uses.includes(stream.id)) owner_->uses.drop_finished();
        if (active_recorder) {
            owner_->is_in_graph = true;
            active_recorder->recorded->kept_alive.insert(owner_);
        }
        const auto bytes = static_cast<std::int64_t>(region_of(source).bytes + region_of(target).bytes);
        const fence_ptr done = submit_library_call(stream, accesses, {"cuFFT", 1, bytes}, [&](CUstream on) {
            cufft_.check(cufft_.set_stream(handle_, on), "fft");
            cufft_.check(cufft_.set_workspace(handle_, address_of(workspace.get())), "fft");
            cufft_.check(cufft_.execute(handle_, first_element(source), first_element(target), direction),
                         "fft");
        });
        if (done) owner_->uses.add(done);
    }

private:
    /// Queued transforms read the plan's tables, and so do the graphs that share this.
    struct handle_owner {
        handle_owner(const cufft_library& library, const context_state& where, cufft_library::handle made)
            : cufft(library), gpu(where), handle(made) {}
        handle_owner(const handle_owner&) = delete;
        handle_owner& operator=(const handle_owner&) = delete;
        ~handle_owner() {
            quietly(gpu.native, [&](const cuda_driver& driver) {
                for (const fence_ptr& each : uses) driver.event_synchronize(each->handle);
                const std::lock_guard no_captures{gpu.capture_mutex};
                if (is_in_graph) driver.context_synchronize();
                cufft.destroy(handle);
            });
        }

        const cufft_library& cufft;
        const context_state& gpu;
        cufft_library::handle handle;
        fence_set uses;
        bool is_in_graph = false;
    };

    const cufft_library& cufft_;
    const context_state& gpu_;
    fft_batch batch_;
    cufft_library::handle handle_ = 0;
    std::size_t workspace_bytes_ = 0;
    std::shared_ptr<handle_owner> owner_;
};

} // namespace kiln::detail
