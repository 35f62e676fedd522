#pragma once

#include <kiln/exec/cuda/kernel/kernel_writer.hpp>

// For families in which several threads, the lanes, reduce to one result.

namespace kiln::detail {
namespace kernel_text {

inline constexpr std::string_view combining = R"(constexpr int kept_rank = $kept_rank;
constexpr bool lanes_are_adjacent = $lanes_are_adjacent;
constexpr bool positions_ascend = $positions_ascend;

// The states are of one thread's points, from the first to the last.
template <class Reducer, int count, class State>
__forceinline__ State combine_as_tree(const State* states) {
    if constexpr (count == 1) return states[0];
    else return Reducer::combine(combine_as_tree<Reducer, count / 2>(states),
                                 combine_as_tree<Reducer, count - count / 2>(states + count / 2), positions_ascend);
}

template <class State, class Shuffle>
__forceinline__ State shuffled(State mine, Shuffle shuffle) {
    unsigned words[(sizeof mine + 3) / 4] = {};
    memcpy(words, &mine, sizeof mine);
#pragma unroll
    for (unsigned& each : words) each = shuffle(each);
    memcpy(&mine, words, sizeof mine);
    return mine;
}

// Gives every lane of a result the same total, bit for bit. All threads of the block must call it. Each `use` has
// its own shared memory, so two uses need no barrier between them.
template <class Reducer, int use, int loop_copies, class State>
__forceinline__ State combine_lanes(State mine, unsigned lanes, unsigned rows) {
    if (lanes == 1) return mine;
    const unsigned pitch = lanes_are_adjacent ? 1 : rows, span = lanes * pitch;
    const unsigned first = threadIdx.x & ~(span - pitch);
#pragma unroll(loop_copies)
    for (unsigned distance = pitch; distance < span && distance < 32; distance *= 2) {
        const auto partner = [&](unsigned word) { return __shfl_xor_sync(~0u, word, distance); };
        mine = Reducer::combine(mine, shuffled(mine, partner), false);
    }
    if (span <= 32) return shuffled(mine, [&](unsigned word) { return __shfl_sync(~0u, word, first % 32); });

    constexpr unsigned slots_per_warp = lanes_are_adjacent ? 1 : 32;
    __align__(16) __shared__ State slots[threads / 32 * slots_per_warp];
    const auto slot_of = [](unsigned owner) { return owner / 32 * slots_per_warp + owner % slots_per_warp; };
    if (threadIdx.x % 32 < pitch) slots[slot_of(threadIdx.x)] = mine;
    __syncthreads();
    const unsigned stride = pitch < 32 ? 32 : pitch;
    const State* next = slots + slot_of(first);
    mine = *next;
#pragma unroll(loop_copies)
    for (unsigned other = stride; other < span; other += stride) {
        mine = Reducer::combine(mine, next[slot_of(other)], false);
    }
    return mine;
}

)"sv;

inline constexpr std::string_view reduced_outputs = R"(// The reductions of all outputs, as one.
struct outputs {
    struct state {
        $state_members
    };
    __forceinline__ static state identity() {
        state none;
        $identities
        return none;
    }
    __forceinline__ static state combine(state a, const state& b, bool is_in_order = false) {
        $combines
        return a;
    }
    __forceinline__ static void finish(const arguments& args, const point& at, const state& total) {
        $finishes
    }
};

)"sv;

inline constexpr std::string_view last_block =
    R"(// True in the block that is last to have published its partial results. The ticket wraps back to 0 for the next
// kernel.
__forceinline__ bool is_last_to_arrive(unsigned* ticket, unsigned blocks) {
    __shared__ bool is_last;
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        is_last = atomicInc(ticket, blocks - 1) == blocks - 1;
        __threadfence();
    }
    __syncthreads();
    return is_last;
}

)"sv;

} // namespace kernel_text

/// What `combining` needs in a family's form.
struct lane_order {
    /// Neighbouring threads work on the same result, rather than on neighbouring results.
    bool lanes_are_adjacent = true;
    /// Within a round, a thread meets the points of a result in the order of their positions.
    bool positions_ascend = false;

    void list(form_list add) const {
        add("lanes_are_adjacent", lanes_are_adjacent);
        add("positions_ascend", positions_ascend);
    }
};

/// Reduced axes are put in memory order, which may not be the order that positions count in.
inline bool positions_ascend(const program& code, axis_role walked) {
    return std::all_of(code.inputs.begin(), code.inputs.end(), [&](const array_operand& input) {
        for (int axis = 1; input.is_counter && axis < code.extents.rank(); ++axis) {
            if (code.roles[axis - 1] == walked && input.place.strides[axis - 1] < input.place.strides[axis])
                return false;
        }
        return true;
    });
}

/// At least the size of the device's state for all outputs, whose members need no more than 8-byte alignment.
inline std::int64_t bytes_of_states(const program& code) {
    if (code.outputs.size() == 1) return static_cast<std::int64_t>(code.outputs[0].fold->state_bytes);
    std::size_t bytes = 0;
    for (const output& each : code.outputs) bytes += (each.fold->state_bytes + 7) / 8 * 8;
    return static_cast<std::int64_t>(bytes);
}

/// Fills in all of `reduced_outputs` but its `finishes`.
inline void write_states(kernel_writer& out, std::span<const output> folds) {
    for (std::size_t i = 0; i < folds.size(); ++i) {
        const std::string reducer = out.definitions.reducer(*folds[i].fold);
        out.line("state_members", "{}::state y{};", reducer, i);
        out.line("identities", "none.y{} = {}::identity();", i, reducer);
        out.line("combines", "a.y{0} = {1}::combine(a.y{0}, b.y{0}, is_in_order);", i, reducer);
    }
}

/// Fills in `reduced_outputs`.
inline void write_reduced_outputs(kernel_writer& out) {
    write_states(out, out.code.outputs);
    for (std::size_t i = 0; i < out.code.outputs.size(); ++i) {
        out.line("finishes", "*args.y{0}[at] = {1}::finish(total.y{0}, args.length, args.option_y{0});", i,
                 out.definitions.reducer(*out.code.outputs[i].fold));
    }
}

} // namespace kiln::detail
