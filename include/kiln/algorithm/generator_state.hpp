#pragma once

#include <kiln/plan/node.hpp>

#include <array>
#include <memory>

namespace kiln::detail {

/// Where a generator stands.
struct draw_place {
    std::uint64_t seed;
    std::uint64_t subsequence;
    std::uint64_t position = 0;

    bool operator==(const draw_place&) const = default;
};

/// A generator's place, as a value. Once a graph has recorded a draw from it, the two share the place, and
/// each launch moves it on.
class generator_state {
public:
    explicit generator_state(const draw_place& start) noexcept;
    generator_state(const generator_state& other) noexcept;
    generator_state(generator_state&& other) noexcept;
    generator_state& operator=(const generator_state& other) noexcept;
    generator_state& operator=(generator_state&& other) noexcept;
    ~generator_state() = default;

    /// While a graph is recorded, as it will be in the first launch.
    draw_place now() const noexcept;
    void advance(std::uint64_t blocks) noexcept;

    /// The place's three words for a draw, each a uint64 with one element.
    std::array<node_ptr, 3> words(std::string_view operation);

    bool operator==(const generator_state& other) const noexcept { return now() == other.now(); }

private:
    class replay;

    /// Whether the graph that is being recorded, if any, will find it at another place in each launch.
    bool is_replayed() const noexcept;
    replay& recorded_replay();

    draw_place own_;
    /// If there is one, it counts instead.
    std::shared_ptr<draw_place> shared_;
    /// The numbers of the recordings in which it got its place from a seed, and from an older generator.
    std::uint64_t seeded_in_ = 0;
    std::uint64_t copied_in_ = 0;
};

/// In a loop's body, a draw would give the same numbers at every turn.
void refuse_draw_while_tracing(std::string_view operation);

} // namespace kiln::detail
