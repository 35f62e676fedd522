#pragma once

#include <kiln/runtime/stream/fence.hpp>

#include <list>
#include <memory>

namespace kiln::detail {

/// The owners of dropped foreign memory that queued work still uses. Dropping a view must not wait, so they
/// stay here until a later call finds their work done.
class lingering_owners {
public:
    static void keep(std::shared_ptr<const void> owner, fence_set pending) {
        if (has_finished(pending)) return;
        lingering_owners& all = instance();
        const std::lock_guard lock{all.mutex_};
        all.entries_.push_back({std::move(owner), std::move(pending)});
        is_any_kept_.store(true, std::memory_order_release);
    }

    static void release_finished() { release(false); }

    /// Stops at the first that is still in use, so that a host far ahead of the device polls little.
    static void release_oldest() { release(true); }

private:
    struct entry {
        std::shared_ptr<const void> owner;
        fence_set pending;
    };

    static lingering_owners& instance() {
        static auto& all = *new lingering_owners;
        return all;
    }

    static bool has_finished(fence_set& pending) {
        try {
            pending.drop_finished();
            return pending.empty();
        } catch (const cuda_error& failure) {
            // Nothing runs in a context that is lost or shut down.
            return failure.code() == CUDA_ERROR_DEINITIALIZED || cuda_driver::ruins_context(failure.code());
        }
    }

    static void release(bool stops_early) {
        if (!is_any_kept_.load(std::memory_order_acquire) || cuda_driver::instance()->is_forked()) return;
        // Declared before the lock, so that the owners' destructors run without it.
        std::list<entry> finished;
        lingering_owners& all = instance();
        const std::lock_guard lock{all.mutex_};
        for (auto next = all.entries_.begin(); next != all.entries_.end();) {
            const auto each = next++;
            if (has_finished(each->pending))
                finished.splice(finished.end(), all.entries_, each);
            else if (stops_early)
                break;
        }
        is_any_kept_.store(!all.entries_.empty(), std::memory_order_release);
    }

    static inline std::atomic<bool> is_any_kept_{false};
    std::mutex mutex_;
    std::list<entry> entries_;
};

} // namespace kiln::detail
