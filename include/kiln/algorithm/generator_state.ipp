#pragma once

#include <kiln/algorithm/generator_state.hpp>
#include <kiln/array/creation.hpp>
#include <kiln/core/config.hpp>
#include <kiln/runtime/graph/recorder.hpp>

namespace kiln::detail {

/// A graph's draws from one generator. They read the place at which the launch began from an array.
class generator_state::replay final : public launch_prologue {
public:
    explicit replay(const generator_state& original) : launch_prologue(original.shared_.get()), source_({}) {
        source_.shared_ = original.shared_;
        source_.seeded_in_ = original.seeded_in_;
    }

    /// By each launch.
    std::uint64_t blocks_used = 0;

    std::array<node_ptr, 3> words() {
        if (start_.size() == 0) start_ = empty<word>({3});
        return {node_of(start_(0)), node_of(start_(1)), node_of(start_(2) + blocks_used)};
    }

    /// A body that only skips ahead does so once, like any other work of the host's.
    void end_recording() override {
        if (start_.size() == 0) source_.shared_->position += std::exchange(blocks_used, 0);
    }

    /// A statement writes the array, so that an enclosing graph can record this too.
    void run() override {
        if (start_.size() > 0) {
            const auto [seed, subsequence, position] = source_.words("graph::launch");
            const auto index = positions("graph::launch", {3});
            start_.assign(where(index == 0, expr<word>{seed},
                                where(index == 1, expr<word>{subsequence}, expr<word>{position})));
        }
        source_.advance(blocks_used);
    }

private:
    using word = std::uint64_t;

    generator_state source_;
    gpu_array<word> start_;
};

inline std::uint64_t recording_number() noexcept { return active_recorder ? active_recorder->number : 0; }

KILN_API generator_state::generator_state(const draw_place& start) noexcept
    : own_(start), seeded_in_(recording_number()) {}

KILN_API generator_state::generator_state(const generator_state& other) noexcept
    : own_(other.now()), seeded_in_(other.seeded_in_),
      copied_in_(other.is_replayed() ? recording_number() : 0) {}

KILN_API generator_state::generator_state(generator_state&& other) noexcept
    : own_(other.shared_ ? *other.shared_ : other.own_), shared_(std::move(other.shared_)),
      seeded_in_(other.seeded_in_), copied_in_(other.copied_in_) {
    other.own_ = own_;
}

KILN_API generator_state& generator_state::operator=(const generator_state& other) noexcept {
    if (this == &other) return *this;
    const generator_state given{other};
    if (active_recorder && active_recorder->prologue_for(shared_.get())) {
        active_recorder->object(
            std::make_exception_ptr(unsupported{"graph::record: the body assigns to a generator after using "
                                                "it, and the launches would not; assign between launches"}));
    }
    (shared_ ? *shared_ : own_) = given.own_;
    seeded_in_ = given.seeded_in_;
    copied_in_ = given.copied_in_;
    return *this;
}

KILN_API generator_state& generator_state::operator=(generator_state&& other) noexcept {
    if (this == &other || !other.shared_ || active_recorder) return *this = other;
    other.own_ = *other.shared_;
    shared_ = std::move(other.shared_);
    seeded_in_ = other.seeded_in_;
    return *this;
}

KILN_API bool generator_state::is_replayed() const noexcept {
    return active_recorder && seeded_in_ != active_recorder->number;
}

KILN_API generator_state::replay& generator_state::recorded_replay() {
    if (!shared_) shared_ = std::make_shared<draw_place>(own_);
    launch_prologue* known = active_recorder->prologue_for(shared_.get());
    if (!known)
        known = active_recorder->recorded->prologues.emplace_back(std::make_unique<replay>(*this)).get();
    return static_cast<replay&>(*known);
}

KILN_API draw_place generator_state::now() const noexcept {
    if (!shared_) return own_;
    draw_place place = *shared_;
    if (const launch_prologue* known =
            active_recorder ? active_recorder->prologue_for(shared_.get()) : nullptr)
        place.position += static_cast<const replay*>(known)->blocks_used;
    return place;
}

KILN_API void generator_state::advance(std::uint64_t blocks) noexcept {
    (is_replayed() ? recorded_replay().blocks_used : shared_ ? shared_->position : own_.position) += blocks;
}

KILN_API std::array<node_ptr, 3> generator_state::words(std::string_view operation) {
    if (!is_replayed()) {
        const draw_place place = now();
        return {make_scalar(dtype::u64, &place.seed), make_scalar(dtype::u64, &place.subsequence),
                make_scalar(dtype::u64, &place.position)};
    }
    if (copied_in_ == active_recorder->number) {
        throw unsupported(
            fmt::format("{}: a graph is being recorded, and its launches would not copy the generator "
                        "again; draw from the original, by reference",
                        operation));
    }
    return recorded_replay().words();
}

KILN_API void refuse_draw_while_tracing(std::string_view operation) {
    if (!active_tracing || !active_tracing->repeats) return;
    active_tracing->refuse(operation,
                           "draws random numbers, which would be the same at every turn; draw {turns, n} "
                           "of them beforehand, which stores nothing, and take(draws, i, 0, kiln::clamp)");
}

} // namespace kiln::detail
