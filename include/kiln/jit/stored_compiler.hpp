#pragma once

#include <kiln/jit/compiler.hpp>
#include <kiln/jit/disk_cache.hpp>

namespace kiln::detail {

/// A key on disk is this, followed by a recipe: all else that decides what a compile gives.
inline std::string key_head(const compiler& nvrtc) {
    return fmt::format("nvrtc {}\ntarget {}\n", nvrtc.build(), nvrtc.target());
}

/// NVRTC behind the disk cache. Where there is no NVRTC, it serves what any NVRTC has left there for this
/// GPU.
class stored_compiler {
public:
    [[gnu::cold]] stored_compiler(int architecture, int driver_major) {
        try {
            heads_ = {key_head(nvrtc_.emplace(architecture, driver_major))};
        } catch (const compile_error& missing) {
            why_missing_ = missing.what();
            heads_ = disk_.key_starts(2);
            std::erase_if(heads_, [&](const std::string& head) { return !runs_on(head, architecture); });
        }
    }

    /// Calls `load` with each stored image for the recipe, until one is accepted. Returns whether one was.
    template <class Load>
    bool load_stored(const std::string& recipe, Load load) const {
        for (const std::string& head : heads_) {
            const std::optional<std::string> stored = disk_.find(head + recipe);
            if (!stored) continue;
            try {
                load(*stored);
                ++counters.disk_hits;
                return true;
            } catch (const cuda_error&) {
                // An image that the driver refuses is a miss like any other.
            }
        }
        return false;
    }

    bool has_stored(const std::string& recipe) const {
        return std::any_of(heads_.begin(), heads_.end(),
                           [&](const std::string& head) { return disk_.find(head + recipe).has_value(); });
    }

    /// `wanted` names what the cache lacks.
    const compiler& nvrtc(std::string_view wanted) const {
        if (nvrtc_) return *nvrtc_;
        throw compile_error(fmt::format("{} is not in the kernel cache, and {}", wanted, why_missing_));
    }

    /// Empty if there is none.
    std::string nvrtc_path() const { return nvrtc_ ? nvrtc_->library().path() : ""; }

    void store(const std::string& recipe, std::string_view image) {
        disk_.store(heads_.front() + recipe, image);
    }

    void log(std::string_view name, std::string_view what, std::string_view source) const {
        if (!is_logged("kernels")) return;
        fmt::print(stderr, "kiln: {} for {}: {}\n{}\n", name, nvrtc_ ? nvrtc_->target() : "this GPU", what,
                   source);
    }

private:
    static bool runs_on(std::string_view head, int architecture) {
        const std::string_view target = head.substr(head.find('\n') + 1);
        const std::string_view number = target.substr(target.find('_') + 1);
        int built_for = 0;
        std::from_chars(number.data(), number.data() + number.size(), built_for);
        return target.starts_with("target compute_") ? built_for <= architecture
                                                     : cubin_runs_on(built_for, architecture);
    }

    std::optional<compiler> nvrtc_;
    std::string why_missing_;
    disk_cache disk_{disk_cache::folder_from_environment(), disk_cache::max_bytes_from_environment()};
    std::vector<std::string> heads_;
};

} // namespace kiln::detail
