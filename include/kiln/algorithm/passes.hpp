#pragma once

#include <kiln/exec/cuda/families/recipes/conditions.hpp>
#include <kiln/exec/cuda/launch.hpp>
#include <kiln/exec/feed.hpp>
#include <kiln/exec/host/accesses.hpp>
#include <kiln/exec/host/block_evaluator.hpp>
#include <kiln/jit/launch.hpp>

// What the algorithms share in running a fed program, on either device.

namespace kiln::detail {

inline context_state& device_of(std::string_view operation, std::initializer_list<node_ptr> operands) {
    return context_for(operation, operands);
}

/// Makes the operands' device current. A random draw has none, and an algorithm's step that reads only draws
/// would otherwise run elsewhere than the rest.
inline stream_scope on_device_of(std::string_view operation, std::initializer_list<node_ptr> operands) {
    return stream_scope{working_stream(device_of(operation, operands))};
}

/// For chunks in row-major order.
inline kernel_form form_for(const program& code, int width, const context_state& where) {
    return form_for(code, width, 0, code.extents.rank() - 1, limits_for(where));
}

/// For a kernel whose tile waits in shared memory, beside `other_bytes`. A block must leave room for another.
inline void fit_tile_to_shared_memory(kernel_form& form, std::size_t held_bytes, std::size_t other_bytes,
                                      const context_state& where) {
    const schedule_limits limits = limits_for(where);
    const auto resident = [&] {
        const std::size_t bytes = static_cast<std::size_t>(form.tile_size()) * held_bytes + other_bytes;
        return limits.resident(form.resident_blocks, form.threads, static_cast<std::int64_t>(bytes));
    };
    while (form.unroll > 1 && resident() < 2) form.unroll /= 2;
    form.resident_blocks = resident();
}

inline int vector_of(dtype type) {
    return static_cast<int>(vector_bytes / static_cast<std::int64_t>(bytes_of(type)));
}

inline region part_of(const region& all, std::size_t offset, std::size_t bytes) {
    return all.owner ? region{all.owner, all.address + offset, bytes} : region{};
}

inline void clear(const region& memory, stream_state& stream) {
    constexpr std::uint8_t zero = 0;
    fill_memory(memory, &zero, sizeof zero, stream);
}

/// A block reads nothing while it waits for earlier tiles, so it first asks for the tile this far ahead. That
/// keeps the memory busy, with 4 to 8 MiB under way in an H100's cache.
inline job_member prefetch_lead(double tiles_per_multiprocessor, const stream_state& stream) {
    const auto multiprocessors = static_cast<double>(limits_for(stream.context).multiprocessors);
    return {"lead", static_cast<std::int64_t>(tiles_per_multiprocessor * multiprocessors)};
}

/// The zeroed memory through which the tiles of one launch pass on their totals. A lone tile needs none.
class tile_chain {
public:
    tile_chain(std::int64_t tiles, std::int64_t statuses, std::size_t value_bytes, stream_state& stream)
        : status_bytes_((value_bytes + 3) / 4 * 8),
          groups_start_(header + static_cast<std::size_t>(statuses) * status_bytes_),
          memory_(allocate_storage(
              stream.context,
              tiles > 1 ? groups_start_ + static_cast<std::size_t>(statuses / 32 + 1) * status_bytes_ : 0,
              stream)) {
        clear(whole(memory_), stream);
    }

    job_member claimed() const { return {"unsigned* claimed", whole(memory_), use::write}; }
    job_member statuses() const { return {"void* statuses", part_of(whole(memory_), header, 0), use::write}; }
    job_member group_statuses() const {
        return {"void* group_statuses", part_of(whole(memory_), groups_start_, 0), use::write};
    }

private:
    /// Keeps the busy counter out of the statuses' cache lines.
    static constexpr std::size_t header = 128;

    std::size_t status_bytes_;
    std::size_t groups_start_;
    storage_ptr memory_;
};

/// A number that a kernel writes straight to the host.
class reported_number {
public:
    reported_number(std::string_view operation, context_state& where) : where_(where) {
        refuse_unless_host_may_read(operation);
        memory_ = allocate_pinned_storage(where, sizeof(std::int64_t));
        std::memset(address_of(memory_.get()), 0, sizeof(std::int64_t));
    }

    region place() const { return whole(memory_); }
    node_ptr as_array() const { return make_leaf({memory_, {}}, dtype::i64, {}, 1, &where_); }

    /// Waits for the kernel. It is 0 if nothing was written.
    std::int64_t read() const {
        std::int64_t number = 0;
        await_on_host(memory_.get(), use::write);
        std::memcpy(&number, address_of(memory_.get()), sizeof number);
        return number;
    }

private:
    context_state& where_;
    storage_ptr memory_;
};

/// Calls `work(code)` in stream order, as the host device's launch.
template <class Work, class Accesses = std::initializer_list<access>>
void launch_on_host(const program& code, const Accesses& besides, stream_state& stream, Work work) {
    std::vector<access> accesses;
    list_accesses(code, accesses);
    accesses.insert(accesses.end(), besides.begin(), besides.end());
    launch_on_host(stream, accesses, work, code);
}

/// Computes a program's outputs on the host, a block at a time.
class host_values {
public:
    explicit host_values(const program& code) : code_(code) { evaluator_.prepare(code); }

    /// Calls `visit(first, count)` for each block of those points, while `of` gives its values.
    template <class Visit>
    void for_each_block(std::int64_t first, std::int64_t count, Visit visit) {
        const std::int64_t block = block_evaluator::rows_per_block(code_);
        for (const std::int64_t end = first + count; first < end; first += block) {
            evaluator_.evaluate(first, std::min(block, end - first));
            visit(first, std::min(block, end - first));
        }
    }
    template <class Visit>
    void for_each_block(Visit visit) {
        for_each_block(0, code_.kept_size() * code_.reduced_size(), visit);
    }

    template <class T = std::byte>
    const T* of(std::size_t output) const {
        return reinterpret_cast<const T*>(evaluator_.values_of(code_.outputs[output].source));
    }

private:
    const program& code_;
    block_evaluator evaluator_;
};

} // namespace kiln::detail
