#pragma once

#include "violation.hpp"

#include <array>
#include <string_view>

namespace stand_in {

struct card {
    std::string_view name;
    /// 90 for compute capability 9.0.
    int architecture;
    int multiprocessors;
    int threads_per_multiprocessor;
    int shared_kibibytes_per_multiprocessor;
    int shared_kibibytes_per_block;
    int l2_mebibytes;
    /// That its threads can start while its memory moves a byte.
    int instructions_per_byte;
    /// 0 without clusters.
    int largest_cluster = 0;
    bool is_integrated = false;
};

// clang-format off
inline constexpr std::array cards{
    // An H100 with few multiprocessors, so that small arrays fill it.
    card{"small",   90,  4,   2048, 228, 227, 50, 10, 8},
    card{"h100",    90,  132, 2048, 228, 227, 50, 10, 8},
    card{"h200",    90,  132, 2048, 228, 227, 60, 7,  8},
    card{"v100",    70,  80,  2048, 96,  96,  6,  17},
    card{"t4",      75,  40,  1024, 64,  64,  4,  25},
    card{"a100",    80,  108, 2048, 164, 163, 40, 10},
    card{"rtx4090", 89,  128, 1536, 100, 99,  72, 41},
    card{"rtx5090", 120, 170, 1536, 100, 99,  96, 29, 8},
    // An H100's smallest slice. NVIDIA says only that its clusters may be smaller, so that figure is made up.
    card{"mig",     90,  16,  2048, 228, 227, 6,  10, 4},
    card{"orin",    87,  16,  1536, 164, 163, 4,  13, 0, true}};
// clang-format on

/// With STAND_IN_DRY_RUN set, kernels and copies into device memory do nothing, so that a program can run at
/// full size. Only its trace is of use.
inline bool is_dry_run() {
    static const bool is_asked_for = std::getenv("STAND_IN_DRY_RUN") != nullptr;
    return is_asked_for;
}

/// The card that STAND_IN_CARD names.
inline const card& posed_card() {
    const char* given = std::getenv("STAND_IN_CARD");
    const std::string_view wanted = given ? given : is_dry_run() ? "h100" : "small";
    for (const card& each : cards) {
        if (each.name == wanted) return each;
    }
    violation("STAND_IN_CARD names no card");
}

} // namespace stand_in
