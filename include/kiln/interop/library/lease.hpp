#pragma once

#include <kiln/runtime/order/context_state.hpp>

#include <list>
#include <optional>

namespace kiln::detail {

/// Sole use, for a scope, of a library's handle or plan. These are slow to make, and hold a stream and a
/// workspace, so threads cannot share one. The most recently used stay for later leases.
///
/// T is made from a context and a key, with that context active, and `serves` tells whether it suits them.
template <class T>
class lease {
public:
    static constexpr std::size_t most_idle = 32;

    template <class... Key>
    explicit lease(context_state& gpu, const Key&... key) {
        std::optional<active_context> cuda;
        if (!gpu.is_host()) cuda.emplace(gpu.native);
        if (take_idle([&](const T& each) { return each.serves(gpu, key...); })) return;
        try {
            held_.emplace_back(gpu, key...);
        } catch (const out_of_memory&) {
            // Libraries allocate beside the pool, whose cache may hold all that is left.
            gpu.public_pool.trim();
            held_.emplace_back(gpu, key...);
        }
    }
    lease(const lease&) = delete;
    lease& operator=(const lease&) = delete;
    ~lease() {
        auto& [mutex, objects] = idle();
        const std::lock_guard lock{mutex};
        objects.splice(objects.begin(), held_);
        // Destroying one may wait for the device, so it is left to die after the lock is released.
        if (objects.size() > most_idle) held_.splice(held_.end(), objects, std::prev(objects.end()));
    }

    T& operator*() { return held_.front(); }
    T* operator->() { return &held_.front(); }

private:
    struct idle_objects {
        std::mutex mutex;
        std::list<T> objects;
    };

    /// Never destroyed: at exit the libraries may be gone first.
    static idle_objects& idle() {
        static auto* const shared = new idle_objects;
        return *shared;
    }

    template <class Predicate>
    bool take_idle(Predicate suits) {
        auto& [mutex, objects] = idle();
        const std::lock_guard lock{mutex};
        const auto found = std::find_if(objects.begin(), objects.end(), suits);
        if (found != objects.end()) held_.splice(held_.end(), objects, found);
        return !held_.empty();
    }

    std::list<T> held_;
};

} // namespace kiln::detail
