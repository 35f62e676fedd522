#pragma once

#include <kiln/core/per_thread.hpp>
#include <kiln/runtime/order/tracing.hpp>

namespace kiln::detail {

/// A copy that has been asked for, and is not made until it is used or its elements could change.
class pending_read {
public:
    virtual void complete() = 0;

    /// Until it is complete or gone, this thread's next write completes it first.
    static void add(const std::shared_ptr<pending_read>& waiting) {
        list& all = per_thread<list>::get();
        std::erase_if(all, [](const auto& each) { return each.expired(); });
        all.push_back(waiting);
        has_any = true;
    }

    static void complete_all() {
        if (has_any) [[unlikely]]
            complete_listed();
    }

protected:
    ~pending_read() = default;

private:
    using list = std::vector<std::weak_ptr<pending_read>>;

    [[gnu::cold]] static void complete_listed() {
        // Completing one writes, and so comes back here.
        for (list& all = per_thread<list>::get(); !all.empty();) {
            const std::shared_ptr<pending_read> next = all.back().lock();
            all.pop_back();
            if (next) next->complete();
        }
        has_any = false;
    }

    static inline thread_local bool has_any = false;
};

/// For whatever a user can change an array with.
inline void before_writing(std::string_view operation, const storage* target) {
    refuse_write_while_tracing(operation, target);
    pending_read::complete_all();
}

} // namespace kiln::detail
