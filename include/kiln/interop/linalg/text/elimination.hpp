#pragma once

#include <string_view>

// Kernels for stacks in which each lane takes whole rows.

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view elimination =
    R"(// Makes the first columns upper triangular, with LAPACK's pivots. Returns whether it swapped an odd number of rows.
__forceinline__ bool eliminate(const team& own, const matrix& a) {
    bool is_odd = false;
    for (int k = 0; k + 1 < a.rows; ++k) {
        int pivot = k;
        real_t largest = magnitude(a(k, k));
        for (int i = k + 1; i < a.rows; ++i) {
            const real_t size = magnitude(a(i, k));
            if (size > largest) largest = size, pivot = i;
        }
        is_odd ^= pivot != k;
        own.wait();
        for (int j = k + own.lane; j < a.columns; j += lanes) {
            const number upper = a(k, j), lower = a(pivot, j);
            a(k, j) = lower, a(pivot, j) = upper;
        }
        own.wait();
        for (int i = k + 1 + own.lane; i < a.rows && largest != 0; i += lanes) {
            const number factor = -(a(i, k) / a(k, k));
            update(k + 1, a.columns, 1, [&](int j) { return add_product(a(i, j), factor, a(k, j)); },
                   [&](int j, number value) { a(i, j) = value; });
        }
        own.wait();
    }
    return is_odd;
}

// Solves for the columns that follow the triangle, in place. Returns whether a pivot is 0.
__forceinline__ bool substitute(const team& own, const matrix& a) {
    bool is_singular = false;
    for (int j = a.rows + own.lane; j < a.columns; j += lanes) {
        for (int i = a.rows - 1; i >= 0; --i) {
            number rest = a(i, j);
            for (int k = i + 1; k < a.rows; ++k) rest = add_product(rest, -a(i, k), a(k, j));
            a(i, j) = rest / a(i, i);
        }
    }
    for (int i = own.lane; i < a.rows; i += lanes) is_singular |= magnitude(a(i, i)) == 0;
    return own.any(is_singular);
}

)"sv;

/// The variant is 0 for a general matrix, 1 for an upper triangular one, and 2 to invert.
inline constexpr std::string_view solving = R"(__forceinline__ int work(const job_t& job, team own) {
    const matrix a = own.take(own.rows, own.rows), b = own.take(own.rows, own.sides);
    const matrix both{a.first, a.rows, a.columns + b.columns, a.pitch};
    own.load(a, matrices_of(job));
    if constexpr (variant == 2) own.make_identity(b);
    else if constexpr (fixed_sides != 0) own.load(b, {job.b, job.b_to_next, job.b_down, job.b_across});
    if constexpr (variant != 1) eliminate(own, both);
    const bool is_singular = substitute(own, both);
    if constexpr (fixed_sides != 0) own.store(job.x, b);
    return is_singular;
}
)"sv;

inline constexpr std::string_view signed_pivots = R"(__forceinline__ int work(const job_t& job, team own) {
    const matrix a = own.take(own.rows, own.rows);
    own.load(a, matrices_of(job));
    if (eliminate(own, a) && own.lane == 0) a(0, 0) = -a(0, 0);
    own.store(job.x, a.rows, 1, a, [](const matrix& u, int i, int) { return u(i, i); });
    return 0;
}
)"sv;

inline constexpr std::string_view cholesky =
    R"(// The diagonal holds its squares until it is stored, so that no lane writes what another still reads.
__forceinline__ int work(const job_t& job, team own) {
    const matrix a = own.take(own.rows, own.rows);
    own.load(a, matrices_of(job));
    bool is_definite = true, is_sound = true;
    for (int j = 0; j < a.rows; ++j) {
        for (int i = j + own.lane; i < a.rows; i += lanes) {
            number rest = a(i, j);
            is_sound &= is_finite(rest);
            for (int k = 0; k < j; ++k) rest = add_product(rest, -a(i, k), conjugate(a(j, k)));
            a(i, j) = rest;
        }
        own.wait();
        const real_t square = re(a(j, j)), root = sqrt(square);
        is_definite &= square > 0;
        for (int i = j + 1 + own.lane; i < a.rows; i += lanes) a(i, j) = of(re(a(i, j)) / root, im(a(i, j)) / root);
        own.wait();
    }
    own.store(job.x, a.rows, a.rows, a, [](const matrix& l, int i, int j) { return i > j ? l(i, j) : of(i == j ? sqrt(re(l(i, i))) : 0); });
    return own.any(!is_sound) ? not_finite : !is_definite;
}
)"sv;

} // namespace kiln::detail::kernel_text
