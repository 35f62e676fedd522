#pragma once

#include <kiln/runtime/order/submit.hpp>

#include <deque>
#include <map>

namespace kiln::detail {

/// The device memory that was allocated during a recording, and that the graph holds. Once nothing else does,
/// a later temporary may have it. It stays the same storage, so the graph's edges order the two uses.
class recorded_temporaries {
public:
    void add(storage& held) {
        by_size_[held.bytes].push_back(&held);
        bytes_ += held.bytes;
    }

    /// Null if there is none of that size, or up to an eighth more.
    storage_ptr take_dead(const context_state& where, std::size_t bytes) {
        if (bytes == 0 || bytes_ + bytes <= bytes_never_reused) return {};
        int looks_left = most_looks;
        for (auto next = by_size_.lower_bound(bytes);
             next != by_size_.end() && next->first <= bytes + bytes / 8; ++next) {
            std::deque<storage*>& alike = next->second;
            for (std::size_t i = 0; i < alike.size(); ++i) {
                if (looks_left-- == 0) return {};
                storage* oldest = alike.emplace_back(alike.front());
                alike.pop_front();
                if (oldest->references.count() > 1 || oldest->context->device != where.device) continue;
                oldest->bytes = bytes;
                return storage_ptr::share(oldest);
            }
        }
        return {};
    }

private:
    /// Reuse puts independent work in a row, so small graphs do without.
    static constexpr std::size_t bytes_never_reused = std::size_t{4} << 20U;
    /// Keeps a recording with many live arrays from taking quadratic time. The next search goes on from
    /// there.
    static constexpr int most_looks = 64;

    std::map<std::size_t, std::deque<storage*>> by_size_;
    std::size_t bytes_ = 0;
};

} // namespace kiln::detail
