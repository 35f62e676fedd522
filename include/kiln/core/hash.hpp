#pragma once

#include <cstdint>
#include <string_view>

namespace kiln::detail {

inline constexpr std::uint64_t hash_seed = 0xcbf29ce484222325;

constexpr std::uint64_t hash_step(std::uint64_t state, std::uint64_t value) {
    return (state ^ value) * 0x100000001b3;
}

/// Unlike hash_step, it lets a word's high bits reach all of the result's.
constexpr std::uint64_t mixed(std::uint64_t state, std::uint64_t word) {
    const std::uint64_t product = (state ^ word) * 0x9e3779b97f4a7c15U;
    return product ^ product >> 32U;
}

/// 64-bit FNV-1a. Unlike std::hash it is the same in every build, so it can name and check files.
constexpr std::uint64_t stable_hash(std::string_view bytes, std::uint64_t state = hash_seed) {
    for (const char byte : bytes) state = hash_step(state, static_cast<unsigned char>(byte));
    return state;
}

} // namespace kiln::detail
