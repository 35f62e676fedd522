#pragma once

#include <kiln/runtime/transfer/copy.hpp>

namespace kiln::detail {

/// One argument of a user's kernel.
struct kernel_argument {
    /// Null if `word` is the value.
    const void* value = nullptr;
    std::size_t bytes = sizeof word;
    /// An address or a handle.
    std::uint64_t word = 0;
    storage* memory = nullptr;
    use intent = use::read;
    bool is_strided = false;
    bool may_hold_pointer = false;

    static kernel_argument pointer_to(const region& elements, use intent, bool is_strided = false) {
        return {.word = reinterpret_cast<std::uintptr_t>(elements.address),
                .memory = elements.owner,
                .intent = intent,
                .is_strided = is_strided};
    }
};

/// Arrays, views, textures and surfaces have an `as_kernel_argument` as a friend.
template <class X>
concept passes_itself = requires(X& given) {
    as_kernel_argument(given);
};

template <class X>
concept plain_argument = std::is_trivially_copyable_v<X> && !std::is_array_v<X>;

template <class X>
kernel_argument make_kernel_argument(X& given) {
    if constexpr (passes_itself<X>) {
        return as_kernel_argument(given);
    } else if constexpr (tracked_buffer<X>) {
        return kernel_argument::pointer_to(region_of(given), use_of<X>);
    } else if constexpr (std::is_null_pointer_v<X>) {
        return {};
    } else {
        constexpr bool is_roomy_struct =
            std::is_class_v<X> && alignof(X) >= alignof(void*) && !element<std::remove_const_t<X>>;
        return {.value = &given,
                .bytes = sizeof(X), // NOLINT(bugprone-sizeof-expression): a pointer is passed as it is.
                .may_hold_pointer = std::is_pointer_v<X> || is_roomy_struct};
    }
}

} // namespace kiln::detail
