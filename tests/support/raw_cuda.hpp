#pragma once

// What a program does with CUDA behind kiln's back. On the host device, plain memory stands for it.

#include "stand_in/controls.hpp"

#include <kiln/runtime.hpp>
#include <kiln/runtime/order/context_state.hpp>

#include <cstring>

namespace testing {

template <class T>
std::shared_ptr<T> allocate_elsewhere(std::size_t count,
                                      const kiln::context& where = kiln::context::current()) {
    const kiln::detail::memory_source source{state_of(where).native, kiln::detail::memory_kind::device};
    const std::size_t bytes =
        where.device().is_host() ? (count * sizeof(T) / 512 + 1) * 512 : count * sizeof(T);
    return {reinterpret_cast<T*>(source.allocate(bytes)),
            [source](T* unused) { source.free(reinterpret_cast<std::byte*>(unused)); }};
}

template <class T>
void copy_elsewhere(const T* from, T* to, std::size_t count, const kiln::stream& on) {
    using kiln::detail::device_address;
    if (on.context().device().is_host()) return static_cast<void>(std::memcpy(to, from, count * sizeof(T)));
    const kiln::detail::active_context cuda{state_of(on.context()).native};
    cuda->check(cuda->copy(device_address(to), device_address(from), count * sizeof(T), on.native()), "copy");
}

/// For a scope, the stand-in's work ends only when the host waits for it, so every missing wait shows.
class never_finishing_unasked {
public:
    never_finishing_unasked() {
        if (controls_) std::swap(controls_->polls_until_done, polls_);
    }
    never_finishing_unasked(const never_finishing_unasked&) = delete;
    never_finishing_unasked& operator=(const never_finishing_unasked&) = delete;
    ~never_finishing_unasked() {
        if (controls_) std::swap(controls_->polls_until_done, polls_);
    }

private:
    stand_in::controls* controls_ = stand_in::find_controls();
    std::int64_t polls_ = std::numeric_limits<std::int64_t>::max();
};

} // namespace testing
