#pragma once

#include <kiln/runtime/stream/deferred_error.hpp>
#include <kiln/runtime/stream/kept_graph.hpp>

namespace kiln::detail {

/// A stream's launches that a batch holds back, so that chains which repeat can go to the driver as kept
/// graphs. The stream's open fence guards it. Launching neither allocates device memory nor compiles, so
/// whoever needs that fence may do it, under any lock.
class launch_queue {
public:
    static constexpr std::size_t longest_chain = 64;

    explicit launch_queue(const native_context& context) : context_(context) {}

    /// The first failure, until a batch takes it.
    error_ptr unclaimed_error;

    bool is_empty() const noexcept { return is_empty_.load(std::memory_order_acquire); }
    bool is_full() const noexcept { return launches_.size() >= longest_chain + context_length; }

    void add(held_launch launch, std::span<const argument_word> first,
             std::span<const argument_word> second) {
        launch.first_words = static_cast<std::uint32_t>(first.size());
        launch.words = static_cast<std::uint32_t>(first.size() + second.size());
        // The driver also reads the padding that may end a parameter.
        if (const std::size_t needed = word_count_ + launch.words + 1; words_.size() < needed)
            words_.resize(2 * needed);
        launches_.push_back(launch);
        std::ranges::copy(second, std::ranges::copy(first, &words_[word_count_]).out);
        word_count_ += launch.words;
        is_empty_.store(false, std::memory_order_release);
    }

    /// A launch that fails does not stop the others.
    error_ptr launch_first_chain(CUstream stream) noexcept { return launch(best_cut(), stream); }
    error_ptr launch_all(CUstream stream) noexcept { return launch(launches_.size(), stream); }

private:
    static constexpr std::size_t shortest_chain = 3;
    /// The kernels after a cut that decide whether it is made there.
    static constexpr std::size_t context_length = 4;

    /// Cuts before the kernels whose hash is lowest. In a loop of any length, the cuts therefore come back to
    /// the same places, and the same chains recur.
    std::size_t best_cut() const {
        std::size_t best = longest_chain;
        std::uint64_t lowest = std::numeric_limits<std::uint64_t>::max(), before = 0;
        for (std::size_t cut = longest_chain / 2 - 1; cut <= longest_chain; ++cut) {
            std::uint64_t hash = hash_seed;
            for (const held_launch& each : std::span{launches_}.subspan(cut, context_length))
                hash = hash_step(hash, reinterpret_cast<std::uintptr_t>(each.kernel));
            // Within a run of one kernel all places look alike, so cuts there would drift through the loop.
            if (std::exchange(before, hash) == hash || cut < longest_chain / 2 || hash > lowest) continue;
            lowest = hash;
            best = cut;
        }
        return best;
    }

    /// Returns the first failure.
    std::exception_ptr start(std::span<const held_launch> chain, CUstream stream) noexcept try {
        const active_context cuda{context_};
        if (chain.size() >= shortest_chain &&
            graphs_.for_chain(context_, chain).launch(chain, words_.data(), stream))
            return nullptr;
        std::exception_ptr failure;
        argument_word* next = words_.data();
        for (const held_launch& each : chain) {
            try {
                each.with_call(std::exchange(next, next + each.words), [&](const kernel_launch& call) {
                    call.start(*context_.driver, stream, each.overlaps);
                });
            } catch (const cuda_error&) {
                if (!failure) failure = std::current_exception();
            }
        }
        return failure;
    } catch (...) {
        return std::current_exception();
    }

    error_ptr launch(std::size_t count, CUstream stream) noexcept {
        const auto chain = std::span{launches_}.first(count);
        const std::exception_ptr cause = start(chain, stream);
        error_ptr failure = cause ? std::make_shared<deferred_error>(cause) : nullptr;
        argument_word* next = words_.data();
        for (const held_launch& each : chain) next += each.words;
        word_count_ = static_cast<std::size_t>(std::copy(next, words_.data() + word_count_, words_.data()) -
                                               words_.data());
        launches_.erase(launches_.begin(), launches_.begin() + std::ssize(chain));
        is_empty_.store(launches_.empty(), std::memory_order_release);
        if (!unclaimed_error) unclaimed_error = failure;
        return failure;
    }

    const native_context& context_;
    std::vector<held_launch> launches_;
    std::vector<argument_word> words_;
    std::size_t word_count_ = 0;
    std::atomic<bool> is_empty_{true};
    kept_graphs graphs_;
};

} // namespace kiln::detail
