#pragma once

#include <kiln/core/dtype.hpp>
#include <kiln/core/layout.hpp>
#include <kiln/runtime/device/watching.hpp>

#include <map>
#include <mutex>
#include <vector>

namespace kiln::detail {

struct storage;

/// The latest writes to each storage, for KILN_CHECK=stale.
class write_log {
public:
    struct part {
        shape extents;
        layout place;
        dtype type;

        bool operator==(const part& other) const {
            return extents == other.extents && place.offset == other.place.offset && type == other.type &&
                   place.strides.values == other.place.strides.values;
        }
    };

    struct write {
        std::uint64_t time;
        const call_site* site;
        /// Nothing stands for the whole storage.
        std::optional<part> elements;
    };

    static write_log& shared() {
        static auto* const only = new write_log;
        return *only;
    }

    /// Greater than the time of every write so far, and no greater than that of any later one.
    std::uint64_t now() const { return clock_; }

    void note(const storage* target, const std::optional<part>& elements) {
        const call_site* site = users_line();
        const std::lock_guard lock{mutex_};
        std::vector<write>& known = writes_[target];
        std::erase_if(known, [&](const write& each) { return !elements || each.elements == elements; });
        if (known.size() == most_parts) known.erase(known.begin());
        known.push_back({clock_++, site, elements});
    }

    /// The line of the latest write since that time of which `matters` holds, or null.
    const call_site* find_since(const storage* target, std::uint64_t time, auto matters) {
        const std::lock_guard lock{mutex_};
        const std::vector<write>& known = writes_[target];
        for (auto each = known.rbegin(); each != known.rend() && each->time >= time; ++each) {
            if (!each->elements || matters(*each->elements)) return each->site;
        }
        return nullptr;
    }

private:
    static constexpr std::size_t most_parts = 64;

    std::atomic<std::uint64_t> clock_{1};
    std::mutex mutex_;
    /// An address may come to serve another storage, whose expressions are all younger than these writes.
    std::map<const storage*, std::vector<write>> writes_;
};

} // namespace kiln::detail
