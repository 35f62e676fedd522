#pragma once

// What every test includes. It serves Catch2 2 and 3.

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <kiln/kiln.hpp>

#include <cstdlib>
#include <string>
#include <vector>

namespace testing {

/// The message of the Error that `action` throws.
template <class Error, class Action>
std::string message_of(Action action) {
    try {
        action();
    } catch (const Error& thrown) {
        return thrown.what();
    }
    return "nothing was thrown";
}

inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

template <class Action>
std::uint64_t launches_in(Action action) {
    kiln::batch_scope{}.flush();
    const std::uint64_t before = kiln::stats().launches;
    action();
    kiln::batch_scope{}.flush();
    return kiln::stats().launches - before;
}

inline bool is_always_batched() {
    const char* setting = std::getenv("KILN_BATCH");
    return setting && std::string_view{setting} == "1";
}

/// 0, 1, 2, ... in that shape, made on the host.
template <class T = int>
kiln::gpu_array<T> counting(const kiln::shape& extents) {
    std::size_t size = 1;
    for (const std::int64_t extent : extents) size *= static_cast<std::size_t>(extent);
    std::vector<T> values(size);
    for (std::size_t i = 0; i < size; ++i) values[i] = static_cast<T>(i);
    return kiln::to_gpu(values, extents);
}

template <class T, class A>
inline constexpr bool holds = std::same_as<typename std::remove_cvref_t<A>::value_type, T>;

} // namespace testing

/// The statement throws that type of error, with that text in its message.
#define CHECK_REFUSED(error_type, text, ...)                                                                 \
    do {                                                                                                     \
        const std::string refusal =                                                                          \
            testing::message_of<error_type>([&] { static_cast<void>(__VA_ARGS__); });                        \
        INFO(refusal);                                                                                       \
        CHECK(testing::contains(refusal, text));                                                             \
    } while (false)

/// For a count of launches, compiles or pool bytes, and for an error that a batch defers.
#define CHECK_UNBATCHED(...)                                                                                 \
    do {                                                                                                     \
        if (!testing::is_always_batched()) {                                                                 \
            CHECK(__VA_ARGS__);                                                                              \
        } else if (!(__VA_ARGS__)) {                                                                         \
            WARN("skipped under KILN_BATCH=1: " #__VA_ARGS__);                                               \
        }                                                                                                    \
    } while (false)

/// The array's elements, in row-major order, are these.
#define CHECK_ELEMENTS(array, ...)                                                                           \
    do {                                                                                                     \
        const auto actual = (array).to_vector();                                                             \
        CHECK(actual == std::remove_const_t<decltype(actual)>{__VA_ARGS__});                                 \
    } while (false)
