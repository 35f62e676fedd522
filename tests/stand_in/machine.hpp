#pragma once

#include "access_history.hpp"
#include "cards.hpp"
#include "grid.hpp"

namespace stand_in {

/// The memory and work of two GPUs. Work runs as soon as it is queued, and is then checked against every
/// order in which a real device might have run it.
class machine {
public:
    static constexpr int devices = 2;

    work_order order;
    address_space memory;

    void finish(const vector_clock& point) {
        order.finish(point);
        transfers_.settle_finished(order);
    }

    void free(std::uintptr_t address, bool is_pinned) {
        const allocation* owner = memory.find(address);
        if (!owner || owner->bytes.first != address || (owner->place == allocation::pinned) != is_pinned)
            violation("freeing memory that was not allocated in that way");
        history_.free(owner->bytes);
        memory.free(owner->bytes);
    }

    void disown(std::uintptr_t address) {
        const allocation* owner = memory.find(address);
        if (!owner || memory.covers(address)) violation("unregistering memory that was not registered");
        history_.free(owner->bytes);
        memory.disown(address);
    }

    /// For work whose single accesses cannot be seen.
    void touch_all(const byte_range& bytes, use intent, const char* name, stream_number stream) {
        access(bytes, intent, order.queue(stream, name));
    }

    void copy(const byte_range& target, const byte_range& source, stream_number stream) {
        const work current = order.queue(stream, "a copy");
        if (target.size == 0) return;
        if (target.overlaps(source)) violation("a copy's source and target overlap");
        const allocation* from = access(source, use::read, current);
        const allocation* to = access(target, use::write, current);
        if (from && from->place == allocation::pinned) transfers_.watch(source, current);
        if (!to || to->place == allocation::pinned)
            transfers_.hold_back(target, source.data(), current);
        else if (!is_dry_run())
            std::memcpy(target.data(), source.data(), target.size);
    }

    template <class Word>
    void fill(std::uintptr_t address, Word value, std::size_t count, stream_number stream) {
        const work current = order.queue(stream, "a fill");
        if (count == 0) return;
        if (address % sizeof value != 0) violation("a fill is misaligned");
        if (!access({address, count * sizeof value}, use::write, current))
            violation("a fill of pageable memory");
        std::fill_n(reinterpret_cast<Word*>(address), count, value);
    }

    kernel_fault launch(const grid& launched, const char* name, int device, stream_number stream) {
        const work current = order.queue(stream, name);
        if (is_dry_run()) return {};
        footprint touched{memory, transfers_, device};
        kernel_fault fault = run(launched, touched);
        touched.add_unreported_writes();
        touched.for_each_run([&](const byte_range& bytes, use intent, bool is_pinned) {
            history_.check(bytes, intent, current);
            if (is_pinned && intent == use::write) transfers_.forget(bytes);
            // A host that polls learns of the kernel's progress where the driver cannot see it.
            if (is_pinned && touched.signals_host) return;
            history_.add(bytes, intent, current);
            if (!is_pinned) return;
            if (intent == use::read) return transfers_.watch(bytes, current);
            transfers_.hold_back(bytes, bytes.data(), current);
            touched.restore(bytes);
        });
        return fault;
    }

private:
    /// Returns null for pageable memory.
    const allocation* access(const byte_range& bytes, use intent, const work& current) {
        const allocation* owner = memory.find(bytes.first);
        if (owner || memory.covers(bytes.first)) {
            if (!owner)
                violation("use after free: " + current.describe() + " uses memory that is not allocated");
            if (bytes.end() > owner->bytes.end()) violation(current.describe() + " overruns its allocation");
            history_.check(bytes, intent, current);
            history_.add(bytes, intent, current);
        }
        transfers_.settle_before(bytes, intent);
        return owner;
    }

    access_history history_{order};
    host_transfers transfers_;
};

} // namespace stand_in
