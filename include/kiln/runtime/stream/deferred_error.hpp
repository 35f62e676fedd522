#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <utility>

namespace kiln::detail {

/// A failure of queued work, on its way to the user: through a flush, or through the arrays that it left
/// unwritten.
class deferred_error {
public:
    explicit deferred_error(std::exception_ptr cause) noexcept : cause_(std::move(cause)) {}

    /// The user then knows that the batch is incomplete, so its arrays say no more.
    void throw_from_flush() {
        auto expected = told::nobody;
        if (told_.compare_exchange_strong(expected, told::by_flush)) std::rethrow_exception(cause_);
    }

    void throw_from_array() {
        auto expected = told::nobody;
        told_.compare_exchange_strong(expected, told::by_array);
        if (expected != told::by_flush) std::rethrow_exception(cause_);
    }

    bool is_settled() const noexcept { return told_ == told::by_flush; }

private:
    enum class told : std::uint8_t { nobody, by_array, by_flush };

    const std::exception_ptr cause_;
    std::atomic<told> told_{told::nobody};
};

using error_ptr = std::shared_ptr<deferred_error>;

} // namespace kiln::detail
