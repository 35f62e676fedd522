#pragma once

// Whole programs, written as a NumPy user would write them. The problems and most sizes follow NPBench
// (Ziogas and others, 2021). programs.py has the same ones for NumPy, CuPy and JAX.

#include <kiln/kiln.hpp>

#include <chrono>
#include <optional>

namespace programs {

using namespace kiln;
using arr = gpu_array<double>;
using i64 = std::int64_t;

inline const slice mid{1, -1}, lo{{}, -2}, hi{2, {}}, head{{}, -1}, tail{1, {}};

/// Values in [0, 1) from a closed formula.
template <class T = double>
gpu_array<T> noise(const shape& extents, int seed) {
    i64 count = 1;
    for (const i64 extent : extents) count *= extent;
    const auto i = arange<i64>(count);
    return gpu_array<T>{reshape(
        astype<T>(((i % 10007 + 3) * (i % 9973 + 7 * seed + 1) + 31 * seed) % 1013 / 1013.0), extents)};
}

/// Times a program from `start` to `finish`, and opens a batch_scope between them if asked to.
class watch {
public:
    bool is_small = false;
    bool is_batched = true;

    double milliseconds = 0;
    double checksum = 0;
    std::uint64_t launches = 0;
    std::uint64_t compiles = 0;

    int pick(int full_size, int small_size) const { return is_small ? small_size : full_size; }

    void start() {
        context::current().synchronize();
        before_ = stats();
        began_ = std::chrono::steady_clock::now();
        if (is_batched) batch_.emplace();
    }

    template <array_like... A>
    void finish(const A&... results) {
        context::current().synchronize();
        batch_.reset();
        milliseconds =
            std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began_).count();
        launches = stats().launches - before_.launches;
        compiles = stats().compiles - before_.compiles;
        checksum = (checksum_of(ravel(astype<double>(results))) + ...);
    }

private:
    static double checksum_of(const expr<double>& x) {
        return sum((abs(x) + 0.5 * x) * (1 + arange<i64>(x.size()) % 7)).item();
    }

    std::optional<batch_scope> batch_;
    std::chrono::steady_clock::time_point began_;
    statistics before_;
};

struct program {
    std::string_view name;
    void (*run)(watch&);
    /// NumPy's, at the small size.
    double small_checksum;
};

std::vector<program> algebra_programs();
std::vector<program> grid_programs();
std::vector<program> loop_programs();
std::vector<program> bulk_programs();
std::vector<program> dynamics_programs();

} // namespace programs
