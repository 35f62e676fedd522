#pragma once

#include <kiln/core/callback.hpp>
#include <kiln/core/dtype.hpp>
#include <kiln/runtime/memory/storage.hpp>

#include <iterator>
#include <span>
#include <type_traits>

namespace kiln {
namespace detail {

/// Whether the host may be left with a copy to or from its memory still running.
enum class host_side : std::uint8_t { any_and_finished, pinned_and_queued };

/// Checks what copy_memory would, for callers that have other work to do first.
void check_copy(const region& source, const region& target, std::size_t element_bytes, host_side mode);
event copy_memory(region source, region target, std::size_t element_bytes, host_side mode);

/// Pieces in `any` order may be asked for by several threads at once.
enum class piece_order : std::uint8_t { ascending, any };
/// Takes a piece's offset in bytes, and the host memory to fill with it.
using piece_filler = callback<std::size_t, std::span<std::byte>>;

/// Writes a new array through bounded host memory. No piece cuts an element.
void upload_pieces(const region& target, piece_order order, piece_filler fill);

template <class B>
concept tracked_buffer = requires(const B& buffer) {
    region_of(buffer);
};

template <class R>
concept host_range = requires(R& range) {
    std::size(range);
    requires std::is_trivially_copyable_v<std::remove_pointer_t<decltype(std::data(range))>>;
};

template <class B>
concept buffer = tracked_buffer<B> || host_range<B>;

/// The element type, const if the buffer cannot be written.
template <class B>
struct buffer_element {
    using type = std::conditional_t<std::is_const_v<B>, const typename B::value_type, typename B::value_type>;
};

template <host_range R>
struct buffer_element<R> {
    using type = std::remove_pointer_t<decltype(std::data(std::declval<R&>()))>;
};

template <class B>
using buffer_element_t = typename buffer_element<std::remove_reference_t<B>>::type;

inline region host_region(const void* address, std::size_t bytes) {
    return {nullptr, static_cast<std::byte*>(const_cast<void*>(address)), bytes};
}

template <buffer B>
region bytes_of_buffer(const B& data) {
    if constexpr (tracked_buffer<B>) {
        return region_of(data);
    } else {
        return host_region(std::data(data), std::size(data) * sizeof(*std::data(data)));
    }
}

template <class From, class To>
constexpr void check_copy_types() {
    // long and long long are two names for one element type.
    constexpr bool are_same_integer = integer_number<std::remove_const_t<From>> &&
                                      integer_number<std::remove_const_t<To>> && sizeof(From) == sizeof(To) &&
                                      std::is_signed_v<From> == std::is_signed_v<To>;
    static_assert(std::is_same_v<const From, const To> || are_same_integer,
                  "kiln: copy needs the same element type on both sides; convert with astype first");
    static_assert(!std::is_const_v<To>, "kiln: the target of a copy is read-only");
}

/// How copy and copy_async treat a pair of types. The array layer adds its own.
template <class Source, class Target>
struct copier;

template <buffer Source, buffer Target>
struct copier<Source, Target> {
    static event run(const Source& source, Target& target, host_side mode) {
        check_copy_types<buffer_element_t<Source>, buffer_element_t<Target>>();
        return copy_memory(bytes_of_buffer(source), bytes_of_buffer(target), sizeof(buffer_element_t<Source>),
                           mode);
    }
};

} // namespace detail

/// Each is a device_ptr, a pinned_vector, a contiguous host range, an array or a view. The source may also be
/// an expression.
template <class Source, class Target>
concept copyable_to = requires {
    sizeof(detail::copier<Source, std::remove_reference_t<Target>>);
};

/// Copies between any two places, across devices too. On return a host source may be reused and a host target
/// holds the data.
/// @throws shape_error if the counts differ.
/// @waits if the target is host memory, or the source is a plain range in pinned memory. Copies on devices
/// stay queued.
template <class Source, class Target>
requires copyable_to<Source, Target>
void copy(const Source& source, Target&& target) {
    detail::copier<Source, std::remove_reference_t<Target>>::run(source, target,
                                                                 detail::host_side::any_and_finished);
}

/// Queues a copy and returns. A host side must be a pinned_vector, or a range (such as a std::span) inside
/// one or inside a pinned_range.
/// @throws shape_error if the counts differ. @throws value_error for other host memory. @nowait
template <class Source, class Target>
requires copyable_to<Source, Target> event copy_async(const Source& source, Target&& target) {
    return detail::copier<Source, std::remove_reference_t<Target>>::run(source, target,
                                                                        detail::host_side::pinned_and_queued);
}

} // namespace kiln
