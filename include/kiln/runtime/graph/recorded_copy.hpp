#pragma once

#include <kiln/runtime/graph/recorder.hpp>

#include <cstring>

namespace kiln::detail {

/// Both sides have storage, and on a GPU neither is pageable.
[[gnu::cold]] inline void record_copy(recorder& notes, context_state& where, const region& source,
                                      const region& target) {
    const auto accesses = [&] {
        return std::array<access, 2>{{{source.owner, use::read}, {target.owner, use::write}}};
    };
    if (where.is_host()) {
        auto used = accesses();
        return notes.add_host_step(where, used, {},
                                   [=] { std::memmove(target.address, source.address, source.bytes); });
    }
    const auto type_of = [](const region& side) {
        return side.owner->kind() == memory_kind::device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    };
    // A node is a copy in three dimensions, whose rows may not be longer than 2 GiB.
    constexpr std::size_t longest_row = std::size_t{1} << 30U;
    for (std::size_t done = 0; done < source.bytes; done += longest_row) {
        CUDA_MEMCPY3D copy{};
        copy.srcMemoryType = type_of(source);
        copy.srcHost = source.address + done;
        copy.srcDevice = device_address(source.address + done);
        copy.dstMemoryType = type_of(target);
        copy.dstHost = target.address + done;
        copy.dstDevice = device_address(target.address + done);
        copy.srcPitch = copy.dstPitch = copy.WidthInBytes = std::min(longest_row, source.bytes - done);
        copy.srcHeight = copy.dstHeight = copy.Height = copy.Depth = 1;
        auto used = accesses();
        notes.add_copy(where, used, copy);
    }
}

} // namespace kiln::detail
