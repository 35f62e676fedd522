#pragma once

#include <kiln/exec/cuda/kernel/schedule.hpp>

#include <optional>

namespace kiln::detail::families::elementwise {

class schedule final : public detail::schedule {
public:
    /// Suits any program without reductions or rows.
    static std::optional<schedule> choose(const program& code, const schedule_limits& limits);

    void list_geometry(argument_list& list, bool runs_backwards) const override {
        list.numbers({{"size", size_}, {"runs_backwards", runs_backwards}});
    }
    inline kernel_source write(const program& code) const override;
    bool runs_backwards(bool is_end_cached) const override { return is_end_cached; }

private:
    explicit schedule(const program& code) : detail::schedule("elementwise", code), size_(code.kept_size()) {}

    std::int64_t size_;
};

} // namespace kiln::detail::families::elementwise
