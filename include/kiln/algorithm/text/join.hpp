#pragma once

#include <string_view>

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view join = R"(struct piece {
    long long first_block;
    const void* source;
    void* target;
    long long size, row_length, row_stride, stride, is_in_vectors;
};

template <class Unit>
__forceinline__ void copy_tile(const piece& own, long long target_pitch) {
    const unsigned first = (blockIdx.x - own.first_block) * threads * held + threadIdx.x, length = own.row_length;
    Unit values[held];
#pragma unroll
    for (unsigned k = 0, at = first; k < held; ++k, at += threads) {
        if (at < own.size) values[k] = ((const Unit*)own.source)[at / length * own.row_stride + at % length * own.stride];
    }
#pragma unroll
    for (unsigned k = 0, at = first; k < held; ++k, at += threads) {
        if (at < own.size) ((Unit*)own.target)[at / length * target_pitch + at % length] = values[k];
    }
}

$kernel_head
    const piece* own = (const piece*)job.pieces;
    for (long long left = job.count; left > 1; left -= left / 2) {
        if (own[left / 2].first_block <= blockIdx.x) own += left / 2;
    }
    const piece copied = *own;
    if (copied.is_in_vectors) copy_tile<uint4>(copied, job.target_pitch / (16 / sizeof(value_t)));
    else copy_tile<value_t>(copied, job.target_pitch);
}
)"sv;

} // namespace kiln::detail::kernel_text
