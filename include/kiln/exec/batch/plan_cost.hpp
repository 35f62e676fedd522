#pragma once

#include <kiln/exec/dry_run.hpp>

#include <map>

namespace kiln::detail {

/// Estimates how long statements would take, as the bytes that a GPU moves in that time.
class plan_cost final : memoryless_executor {
public:
    explicit plan_cost(const schedule_limits& limits) : memoryless_executor(limits) {}

    double of(std::span<const assignment> statement, bool are_new) {
        total_ = 0;
        rewrite_and_plan(statement, are_new);
        return total_;
    }

private:
    static constexpr double instructions_per_byte = 10;

    void note(const program& kernel, const schedule&) override {
        // Of one array's views, the cache serves all but the largest. A temporary has only its offset to
        // show.
        std::map<std::pair<const storage*, std::int64_t>, std::int64_t> read;
        for (const array_operand& input : kernel.inputs) {
            std::int64_t& largest = read[{input.memory, input.memory ? 0 : input.place.offset >> 43U}];
            largest = std::max(largest, kernel.footprint(input));
        }
        double bytes = 0;
        for (const auto& [array, largest] : read) bytes += static_cast<double>(largest);
        kernel.for_each_target(
            [&](const array_operand& target) { bytes += static_cast<double>(kernel.footprint(target)); });
        const double instructions =
            static_cast<double>(kernel.points()) * static_cast<double>(instructions_in(kernel));
        total_ += double{bytes_per_launch} + std::max(bytes, instructions / instructions_per_byte);
    }

    double total_ = 0;
};

} // namespace kiln::detail
