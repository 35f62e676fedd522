#pragma once

#include <kiln/core/config.hpp>
#include <kiln/runtime/graph/recorded_copy.hpp>

#include <cstring>

namespace kiln::detail {

inline void fill_on_host(const region& target, std::span<const std::byte> pattern) {
    for (std::size_t at = 0; at < target.bytes; at += pattern.size())
        std::memcpy(target.address + at, pattern.data(), pattern.size());
}

/// Splits a fill into what the driver can do: `set(part of the target, word, bytes in a word)`, and
/// `repeat(part of the target)`, which copies from its start.
template <class Set, class Repeat>
void in_driver_fills(const region& target, std::span<const std::byte> pattern, Set set, Repeat repeat) {
    const auto part = [&](std::size_t offset, std::size_t bytes) {
        return region{target.owner, target.address + offset, bytes};
    };
    const auto word_at = [&](std::size_t offset, std::size_t width) {
        std::uint32_t word = 0;
        std::memcpy(&word, &pattern[offset], width);
        return word;
    };
    // A module's variable may be less aligned than its pattern is wide.
    const auto suits = [&](std::size_t width) {
        return pattern.size() % width == 0 && device_address(target.address) % width == 0;
    };
    for (const std::size_t width : {1U, 2U, 4U}) {
        if (suits(width) && std::equal(pattern.subspan(width).begin(), pattern.end(), pattern.begin()))
            return set(target, word_at(0, width), width);
    }
    // The driver has no wider fill: write the pattern once, then keep doubling it.
    const std::size_t width = suits(4) ? 4 : 1;
    for (std::size_t at = 0; at < pattern.size(); at += width)
        set(part(at, width), word_at(at, width), width);
    for (std::size_t filled = pattern.size(); filled < target.bytes; filled *= 2)
        repeat(part(filled, std::min(filled, target.bytes - filled)));
}

[[gnu::cold]] inline void record_fill(recorder& notes, context_state& where, const region& target,
                                      std::span<const std::byte> pattern) {
    if (where.is_host()) {
        access written{target.owner, use::write};
        return notes.add_host_step(
            where, {&written, 1}, {},
            [target, frozen = std::vector(pattern.begin(), pattern.end())] { fill_on_host(target, frozen); });
    }
    const auto set = [&](const region& part, std::uint32_t word, std::size_t width) {
        const CUDA_MEMSET_NODE_PARAMS fill{
            device_address(part.address), 0, word, static_cast<unsigned>(width), part.bytes / width, 1};
        access written{target.owner, use::write};
        notes.add_node(where, {&written, 1}, {}, [&](auto... place) {
            return where.native.driver->graph_add_fill(place..., &fill, where.native.handle);
        });
    };
    in_driver_fills(target, pattern, set, [&](const region& part) {
        record_copy(notes, where, {target.owner, target.address, part.bytes}, part);
    });
}

inline void queue_fill(stream_state& stream, const region& target, std::span<const std::byte> pattern) {
    const cuda_driver& driver = *stream.context.native.driver;
    const auto set = [&](const region& part, std::uint32_t word, std::size_t width) {
        const auto with = [&](auto function, auto narrowed) {
            driver.check(
                function(device_address(part.address), narrowed, part.bytes / width, stream.handle()),
                "filling memory");
        };
        if (width == 1) return with(driver.fill_8, static_cast<std::uint8_t>(word));
        width == 2 ? with(driver.fill_16, static_cast<std::uint16_t>(word)) : with(driver.fill_32, word);
    };
    in_driver_fills(target, pattern, set, [&](const region& part) {
        driver.check(driver.copy(device_address(part.address), device_address(target.address), part.bytes,
                                 stream.handle()),
                     "filling memory");
    });
}

KILN_API void fill_memory(const region& target, const void* pattern, std::size_t pattern_bytes,
                          stream_state& stream) {
    if (target.bytes == 0) return;
    const std::span repeated{static_cast<const std::byte*>(pattern), pattern_bytes};
    if (active_recorder) return record_fill(*active_recorder, stream.context, target, repeated);
    access written{target.owner, use::write};
    submit(
        stream, {&written, 1},
        [&] {
            stream.context.is_host() ? fill_on_host(target, repeated) : queue_fill(stream, target, repeated);
        },
        moving("fill", target.bytes));
}

KILN_API void fill_memory(const region& target, const void* pattern, std::size_t pattern_bytes) {
    before_writing("fill", target.owner);
    if (target.owner) fill_memory(target, pattern, pattern_bytes, stream_for(*target.owner->context));
}

} // namespace kiln::detail
