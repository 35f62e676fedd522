#pragma once

#include <kiln/core/ref.hpp>
#include <kiln/runtime/device/context.hpp>
#include <kiln/runtime/stream/event.hpp>

#include <cstddef>
#include <string_view>

namespace kiln::detail {

class stream_state;

/// Shared memory, from a pool or from elsewhere, with the work that last wrote and read it. Zero bytes need
/// none: the handle is null.
struct storage;
void retain(storage* shared) noexcept;
void release(storage* shared) noexcept;
using storage_ptr = ref<storage>;

enum class use : std::uint8_t { read, write };

/// What may be done through a pointer to T.
template <class T>
inline constexpr use use_of = std::is_const_v<T> ? use::read : use::write;

/// Shares a storage, and keeps it at its address, for those who have noted that. ipc::share would move it.
class fixed_storage {
public:
    explicit fixed_storage(storage* memory) noexcept;
    fixed_storage(fixed_storage&&) noexcept = default;
    ~fixed_storage();

    storage* get() const noexcept { return memory_.get(); }

private:
    storage_ptr memory_;
};

/// The bytes of `count` elements. Refuses a negative count and one that overflows.
std::size_t checked_bytes(std::string_view operation, std::int64_t count, std::size_t element_bytes);

/// Device memory, preferably a block that `stream` can use without waiting. In a graph it may be that of a
/// dead temporary, so the caller must write it before reading it.
storage_ptr allocate_storage(context_state& owner, std::size_t bytes, const stream_state& stream);
/// The same, for memory that the user may fill between a graph's launches.
storage_ptr allocate_own_storage(context_state& owner, std::size_t bytes, const stream_state& stream);
storage_ptr allocate_pinned_storage(context_state& owner, std::size_t bytes);

/// Device memory that the working stream may use at once, even through a raw pointer.
storage_ptr allocate_ready_storage(context_state& owner, std::size_t bytes);

std::byte* address_of(const storage* memory) noexcept;

/// Blocks until the host may read or write the memory.
void await_on_host(storage* memory, use intent);

/// Contiguous bytes. `owner` is null for the user's own host memory.
struct region {
    storage* owner = nullptr;
    std::byte* address = nullptr;
    std::size_t bytes = 0;
};

region whole(const storage_ptr& memory) noexcept;

/// Repeats a pattern through device memory, on `stream` or else on the working stream.
void fill_memory(const region& target, const void* pattern, std::size_t pattern_bytes, stream_state& stream);
void fill_memory(const region& target, const void* pattern, std::size_t pattern_bytes);

} // namespace kiln::detail
