// The part of cuFFT that kiln calls, as NVIDIA documents it: each transform is the sum that defines it.

#include "numbers.hpp"

#include <cufftXt.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <numbers>

using namespace stand_in;

namespace {

using point = std::vector<long long>;

/// cuFFT's advanced layout.
struct side {
    point extents;
    long long step = 1;
    long long distance = 1;
    cudaDataType type{};

    std::int64_t position(long long signal, const point& at) const {
        long long index = 0;
        for (std::size_t axis = 0; axis < at.size(); ++axis) index = index * extents[axis] + at[axis];
        return signal * distance + index * step;
    }
};

struct plan : bound_to_context {
    plan() { driver_function<PFN_cuMemAlloc_v3020>("cuMemAlloc", 3020)(&tables, 1); }
    plan(const plan&) = delete;
    plan& operator=(const plan&) = delete;
    ~plan() { driver_function<PFN_cuMemFree_v3020>("cuMemFree", 3020)(tables); }

    /// Every transform reads this, so the driver sees a plan that is destroyed too soon.
    CUdeviceptr tables = 0;
    point lengths;
    side input;
    side output;
    long long count = 0;
    bool allocates = true;
    CUstream stream = nullptr;
    void* workspace = nullptr;
    std::size_t workspace_bytes = 0;
};

std::mutex plans_mutex;
auto& plans = *new std::map<cufftHandle, plan>;

plan& plan_of(cufftHandle handle) {
    const std::lock_guard lock{plans_mutex};
    plan& found = plans.at(handle);
    found.require_current();
    return found;
}

std::vector<point> points_within(const point& extents) {
    std::vector<point> all{{}};
    for (const long long extent : extents) {
        std::vector<point> longer;
        for (const point& start : all) {
            for (long long i = 0; i < extent; ++i) longer.emplace_back(start).push_back(i);
        }
        all = longer;
    }
    return all;
}

/// The complex side of a real transform holds half of the last axis.
point stored_extents(point lengths, cudaDataType type, cudaDataType other_type) {
    if (is_complex(type) && !is_complex(other_type)) lengths.back() = lengths.back() / 2 + 1;
    return lengths;
}

/// Of a half spectrum, the other half too.
number input_at(const plan& chosen, const elements& input, long long signal, point at) {
    if (is_complex(chosen.output.type)) return input.get(chosen.input.position(signal, at));
    point mirror = at;
    for (std::size_t axis = 0; axis < at.size(); ++axis)
        mirror[axis] = (chosen.lengths[axis] - at[axis]) % chosen.lengths[axis];
    const number value = input.get(chosen.input.position(signal, at.back() > mirror.back() ? mirror : at));
    require(at != mirror || value.imag() == 0, "the input of a transform to real numbers is not Hermitian");
    return at.back() > mirror.back() ? std::conj(value) : value;
}

} // namespace

/// For the test that the plan cache is bounded.
extern "C" std::size_t stand_in_live_plans() { return plans.size(); }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)

cufftResult cufftCreate(cufftHandle* made) {
    static cufftHandle last = 0;
    const std::lock_guard lock{plans_mutex};
    *made = ++last;
    plans.try_emplace(*made);
    return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle handle) {
    const std::lock_guard lock{plans_mutex};
    return plans.erase(handle) == 1 ? CUFFT_SUCCESS : CUFFT_INVALID_PLAN;
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int allocates) {
    plan_of(handle).allocates = allocates != 0;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
    plan_of(handle).stream = stream;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetWorkArea(cufftHandle handle, void* workspace) {
    plan_of(handle).workspace = workspace;
    return CUFFT_SUCCESS;
}

cufftResult cufftXtMakePlanMany(cufftHandle handle, int rank, long long* lengths, long long* input_extents,
                                long long input_step, long long input_distance, cudaDataType input_type,
                                long long* output_extents, long long output_step, long long output_distance,
                                cudaDataType output_type, long long count, size_t* needed,
                                cudaDataType arithmetic) {
    plan& made = plan_of(handle);
    require(!made.allocates, "cuFFT is left to allocate its own workspace");
    if (rank < 1 || rank > 3 || count < 1 || *std::min_element(lengths, lengths + rank) < 1)
        return CUFFT_INVALID_SIZE;
    if (arithmetic != (is_complex(input_type) ? input_type : output_type)) return CUFFT_INVALID_TYPE;
    made.lengths.assign(lengths, lengths + rank);
    made.count = count;
    const auto layout = [&](long long* extents, long long step, long long distance, cudaDataType type,
                            cudaDataType other_type) {
        if (extents) return side{{extents, extents + rank}, step, distance, type};
        const point packed = stored_extents(made.lengths, type, other_type);
        return side{packed, 1, std::ssize(points_within(packed)), type};
    };
    made.input = layout(input_extents, input_step, input_distance, input_type, output_type);
    made.output = layout(output_extents, output_step, output_distance, output_type, input_type);
    // Many real plans need none.
    *needed = made.workspace_bytes = lengths[0] % 2 == 0 ? 0 : 1000;
    return CUFFT_SUCCESS;
}

cufftResult cufftXtExec(cufftHandle handle, void* source, void* target, int direction) {
    const plan& chosen = plan_of(handle);
    const auto again = [=, workspace = chosen.workspace](CUstream on) {
        cufftSetStream(handle, on);
        cufftSetWorkArea(handle, workspace);
        cufftXtExec(handle, source, target, direction);
    };
    if (capture(chosen.stream, again)) return CUFFT_SUCCESS;
    const elements input{source, chosen.input.type, chosen.stream};
    const elements output{target, chosen.output.type, chosen.stream};
    if (!chosen.workspace) return CUFFT_NO_WORKSPACE;
    if (reinterpret_cast<std::uintptr_t>(source) % std::max(bytes_of(input.type), bytes_of(output.type)) != 0)
        return CUFFT_INVALID_VALUE;
    require(source != target, "transforms in place are not implemented");
    std::byte table{};
    read_bytes(&table, reinterpret_cast<void*>(chosen.tables), 1, chosen.stream);
    if (chosen.workspace_bytes > 0) spoil(chosen.workspace, chosen.workspace_bytes, chosen.stream);
    if (input.type != output.type) direction = is_complex(output.type) ? CUFFT_FORWARD : CUFFT_INVERSE;

    const std::vector<point> points = points_within(chosen.lengths);
    for (long long signal = 0; signal < chosen.count; ++signal) {
        std::vector<number> values(points.size());
        for (std::size_t i = 0; i < points.size(); ++i)
            values[i] = input_at(chosen, input, signal, points[i]);
        for (const point& to : points_within(stored_extents(chosen.lengths, output.type, input.type))) {
            number sum;
            for (std::size_t i = 0; i < points.size(); ++i) {
                double turns = 0;
                for (std::size_t axis = 0; axis < to.size(); ++axis) {
                    const long long length = chosen.lengths[axis];
                    turns += static_cast<double>(to[axis] * points[i][axis] % length) /
                             static_cast<double>(length);
                }
                sum += values[i] * std::polar(1.0, direction * 2 * std::numbers::pi * turns);
            }
            output.set(chosen.output.position(signal, to), sum);
        }
    }
    if (!is_complex(output.type)) spoil(source, bytes_of(input.type), chosen.stream);
    return CUFFT_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
