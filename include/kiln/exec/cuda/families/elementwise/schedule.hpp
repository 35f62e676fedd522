#pragma once

#include <kiln/exec/cuda/kernel/schedule.hpp>

#include <optional>

namespace kiln::detail::families::elementwise {

class schedule final : public detail::schedule {
public:
    /// Suits any program without reductions or rows.
    static std::optional<schedule> choose(const program& code, const schedule_limits& limits);

    bool reads_ahead() const { return prefetched_ >= 0; }

    void list_form(form_list add) const override { add({}, prefetched_); }
    void list_geometry(argument_list& list, bool runs_backwards) const override {
        list.numbers({{"size", size_}, {"tiles", tiles_}, {"runs_backwards", runs_backwards}});
        if (reads_ahead()) list.numbers({{"lead", runs_backwards ? -lead_ : lead_}});
    }
    inline kernel_source write(const program& code) const override;
    bool runs_backwards(bool is_end_cached) const override { return is_end_cached; }

private:
    explicit schedule(const program& code) : detail::schedule("elementwise", code), size_(code.kept_size()) {}

    inline void tune(const program& code, const schedule_limits& limits);
    inline void save_instructions(const program& code, const schedule_limits& limits);

    std::int64_t size_;
    /// The whole ones. The blocks after those give each remaining point a thread.
    std::int64_t tiles_ = 0;
    /// A block fetches this input into the cache for the one that is `lead_` points further on; -1 for none.
    int prefetched_ = -1;
    std::int64_t lead_ = 0;
};

} // namespace kiln::detail::families::elementwise
