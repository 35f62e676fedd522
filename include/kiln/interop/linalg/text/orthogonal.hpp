#pragma once

#include <string_view>

// Kernels for stacks that reflect or rotate columns, a group of lanes to each.

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view scaling =
    R"(// The power of two that brings a number near 1, so that squares neither overflow nor vanish.
__forceinline__ real_t scale_for(real_t largest) {
    constexpr int most = sizeof(real_t) == 4 ? 120 : 1000;
    int exponent = 0;
    frexp(largest, &exponent);
    return ldexp((real_t)1, -max(-most, min(exponent, most)));
}

__forceinline__ real_t largest_part(const team& own, const matrix& a, int column, int from) {
    real_t largest = 0;
    for (int i = from + own.member; i < a.rows; i += group) largest = fmax(largest, fmax(fabs(re(a(i, column))), fabs(im(a(i, column)))));
    return own.group_max(largest);
}

__forceinline__ real_t scaled_squares(const team& own, const matrix& a, int column, int from, real_t scale) {
    real_t total = 0;
    for (int i = from + own.member; i < a.rows; i += group) total += squared(a(i, column) * scale);
    return own.group_sum(total);
}

)"sv;

inline constexpr std::string_view reflections =
    R"(// Reflection k is I - tau v v^H. As in LAPACK, v is 1 and then what lies below the diagonal in column k.
__forceinline__ void reflect(const team& own, const matrix& vs, int k, number tau, const matrix& a, int first_column) {
    for (int base = first_column; base < a.columns; base += groups) {
        const int j = base + own.group_index, from = j < a.columns ? k + 1 : a.rows;
        const number head = j < a.columns ? a(k, j) : of(0), weight = tau * (-head - own.dot(vs, k, a, j, from));
        update(from + own.member, a.rows, group, [&](int i) { return add_product(a(i, j), weight, vs(i, k)); },
               [&](int i, number value) { a(i, j) = value; });
        if constexpr (group > 1) __syncwarp();
        if (j < a.columns && own.member == 0) a(k, j) = head + weight;
    }
    own.wait();
}

// Leaves R on and above the diagonal of a, whose own numbers are real.
__forceinline__ void factorise(const team& own, const matrix& a, const matrix& taus, const matrix& q) {
    for (int k = 0; k < taus.rows; ++k) {
        const real_t scale = scale_for(largest_part(own, a, k, k)), tail = scaled_squares(own, a, k, k + 1, scale);
        const number head = a(k, k) * scale;
        const bool is_needed = tail != 0 || im(head) != 0;
        const real_t beta = -copysign(sqrt(tail + squared(head)), re(head));
        const number tau = is_needed ? of((beta - re(head)) / beta, -im(head) / beta) : of(0);
        const number factor = is_needed ? of(1) / (head - of(beta)) : of(0);
        own.wait();
        for (int i = k + 1 + own.lane; i < a.rows; i += lanes) a(i, k) = a(i, k) * scale * factor;
        if (own.lane == 0) taus(k) = tau;
        if (own.lane == 0 && is_needed) a(k, k) = of(beta / scale);
        own.wait();
        reflect(own, a, k, conjugate(tau), a, k + 1);
    }
    own.make_identity(q);
    for (int k = taus.rows - 1; k >= 0; --k) reflect(own, a, k, taus(k), q, k);
}

)"sv;

inline constexpr std::string_view qr = R"(__forceinline__ int work(const job_t& job, team own) {
    const matrix a = own.take(own.rows, own.columns), q = own.take(own.rows, own.sides), taus = own.take(min(a.rows, a.columns), 1);
    own.load(a, matrices_of(job));
    factorise(own, a, taus, q);
    own.store(job.x, q);
    own.store(job.y, q.columns, a.columns, a, [](const matrix& r, int i, int j) { return i <= j ? r(i, j) : of(0); });
    return 0;
}
)"sv;

inline constexpr std::string_view rotations =
    R"(// Makes the Hermitian matrix [alpha, gamma; conjugate(gamma), beta] diagonal, or else does nothing.
struct rotation {
    bool is_needed;
    number sine{}, half_tangent{};
    // What alpha loses and beta gains.
    real_t shift = 0;

    __forceinline__ rotation(bool needed, real_t alpha, real_t beta, number gamma) : is_needed(needed) {
        if (!is_needed) return;
        const real_t scale = 1 / fmax(fabs(beta - alpha), magnitude(gamma)), gap = (beta - alpha) * scale / 2;
        const number tangent = gamma * scale * copysign(1 / (fabs(gap) + sqrt(fma(gap, gap, squared(gamma * scale)))), gap);
        const real_t cosine = rsqrt(1 + squared(tangent));
        sine = tangent * cosine;
        half_tangent = sine * (1 / (1 + cosine));
        shift = re(conjugate(tangent) * gamma);
    }

    // By small corrections: a rounded cosine would make lengths drift.
    template <class X, class Y>
    __forceinline__ void apply(const team& own, int length, number s, number t, X x, Y y) const {
        struct pair { number x, y; };
        update(own.member, is_needed ? length : 0, group,
               [&](int i) {
                   return pair{add_product(x(i), -conjugate(s), add_product(y(i), t, x(i))),
                               add_product(y(i), s, add_product(x(i), -conjugate(t), y(i)))};
               },
               [&](int i, pair turned) { x(i) = turned.x, y(i) = turned.y; });
    }
    __forceinline__ void turn_columns(const team& own, const matrix& a, int p, int q) const {
        apply(own, a.rows, sine, half_tangent, [&](int i) -> number& { return a(i, p); }, [&](int i) -> number& { return a(i, q); });
    }
    __forceinline__ void turn_rows(const team& own, const matrix& a, int p, int q) const {
        apply(own, a.columns, conjugate(sine), conjugate(half_tangent), [&](int j) -> number& { return a(p, j); },
              [&](int j) -> number& { return a(q, j); });
    }
};

// Calls `turn(p, q, is_present, sweep)` for all pairs, as in a tournament, until none needs turning. Returns false if
// that takes too long. A finished matrix does not change while the others of its warp go on.
template <class Turn>
__forceinline__ bool sweep_pairs(const team& own, int n, Turn turn) {
    const int pairs = (n + 1) / 2, circle = 2 * pairs - 1;
    bool has_turned = false;
#pragma unroll 1
    for (int sweep = 0; sweep < 80; ++sweep) {
        has_turned = false;
#pragma unroll 1
        for (int round = 0; round < circle; ++round) {
#pragma unroll 1
            for (int base = groups == 1 ? n % 2 : 0; base < pairs; base += groups) {
                const int k = base + own.group_index;
                const int ahead = round + k - (round + k < circle ? 0 : circle), behind = k == 0 ? circle : round - k + (round < k ? circle : 0);
                const bool is_present = k < pairs && behind < n;
                // Left in this order, neighbouring groups take neighbouring columns, which lie in different banks.
                has_turned |= turn(is_present ? ahead : 0, is_present ? behind : 0, is_present, sweep);
            }
            own.wait();
        }
        if (!own.any_alongside(has_turned)) break;
    }
    return !own.any(has_turned);
}

// Scales the matrix, and returns the factor. One that is not finite becomes zeros, with a factor of 0.
__forceinline__ real_t normalise(const team& own, const matrix& a) {
    real_t largest = 0;
    bool is_sound = true;
    for (int j = 0; j < a.columns; ++j) {
        for (int i = own.lane; i < a.rows; i += lanes) is_sound &= is_finite(a(i, j));
        largest = fmax(largest, largest_part(own, a, j, 0));
    }
    const real_t scale = own.any(!is_sound) ? 0 : scale_for(largest);
    own.wait();
    for (int j = own.group_index; j < a.columns; j += groups) {
        for (int i = own.member; i < a.rows; i += group) a(i, j) = scale == 0 ? of(0) : a(i, j) * scale;
    }
    own.wait();
    return scale;
}

// Orders the values, and with them the columns of two matrices.
template <bool descends>
__forceinline__ void sort_columns(const team& own, const matrix& values, const matrix& first, const matrix& second) {
    for (int k = 0; k + 1 < values.rows; ++k) {
        int best = k;
        real_t extreme = re(values(k));
        for (int j = k + 1; j < values.rows; ++j) {
            if (descends ? re(values(j)) > extreme : re(values(j)) < extreme) extreme = re(values(j)), best = j;
        }
        own.wait();
        const auto swap = [&](number& x, number& y) {
            const number held = x;
            x = y, y = held;
        };
        if (own.lane == 0) swap(values(k), values(best));
        for (int i = own.lane; i < first.rows; i += lanes) swap(first(i, k), first(i, best));
        for (int i = own.lane; i < second.rows; i += lanes) swap(second(i, k), second(i, best));
        own.wait();
    }
}

__forceinline__ void store_values(const job_t& job, const team& own, const matrix& values) {
    own.store(job.values, values.rows, 1, values, [](const matrix& from, int i, int) { return re(from(i)); });
}

)"sv;

/// With no sides it finds the values alone.
inline constexpr std::string_view eigh = R"(__forceinline__ int work(const job_t& job, team own) {
    const int n = own.rows;
    const matrix a = own.take(n, n), v = own.take(own.sides, own.sides), values = own.take(n, 1);
    own.load(a, matrices_of(job));
    for (int j = own.group_index; j < n; j += groups) {
        for (int i = own.member; i < j; i += group) a(i, j) = conjugate(a(j, i));
    }
    own.make_identity(v);
    const real_t scale = normalise(own, a);
    const bool has_converged = sweep_pairs(own, n, [&](int p, int q, bool is_present, int) {
        const real_t alpha = re(a(p, p)), beta = re(a(q, q));
        const number gamma = a(p, q);
        const rotation turn{is_present && magnitude(gamma) > epsilon * fmax(sqrt(fabs(alpha * beta)), epsilon), alpha, beta, gamma};
        own.wait();
        turn.turn_columns(own, a, p, q);
        turn.turn_columns(own, v, p, q);
        own.wait();
        turn.turn_rows(own, a, p, q);
        if constexpr (group > 1) __syncwarp();
        if (turn.is_needed && own.member == 0) {
            a(p, p) = of(alpha - turn.shift), a(q, q) = of(beta + turn.shift);
            a(p, q) = a(q, p) = of(0);
        }
        own.wait();
        return turn.is_needed;
    });
    for (int i = own.lane; i < n; i += lanes) values(i) = of(re(a(i, i)) / scale);
    own.wait();
    sort_columns<false>(own, values, v, {});
    store_values(job, own, values);
    if constexpr (fixed_sides != 0) own.store(job.x, v);
    return scale == 0 ? not_finite : !has_converged;
}
)"sv;

/// Turns the columns until they are orthogonal. U comes from their QR factorisation, which stays orthonormal
/// where they vanish.
inline constexpr std::string_view svd = R"(__forceinline__ int work(const job_t& job, team own) {
    const int n = own.columns, turned = fixed_sides == 0 ? 0 : n;
    const matrix a = own.take(own.rows, n), u = own.take(own.rows, own.sides), v = own.take(turned, turned);
    const matrix values = own.take(n, 1), taus = own.take(n, 1);
    own.load(a, matrices_of(job));
    own.make_identity(v);
    const real_t scale = normalise(own, a);
    const bool has_converged = sweep_pairs(own, n, [&](int p, int q, bool is_present, int sweep) {
        real_t alpha = 0, beta = 0;
        number gamma = of(0);
        for (int i = own.member; i < a.rows && is_present; i += group) {
            alpha += squared(a(i, p)), beta += squared(a(i, q));
            gamma = add_product(gamma, conjugate(a(i, p)), a(i, q));
        }
        alpha = own.group_sum(alpha), beta = own.group_sum(beta);
        gamma = of(own.group_sum(re(gamma)), sizeof(number) == sizeof(real_t) ? 0 : own.group_sum(im(gamma)));
        // The bound grows, or the rounding errors of long sums could keep a pair turning.
        const bool is_oblique = magnitude(gamma) > (2 + sweep / 2) * epsilon * sqrt(alpha * beta);
        const rotation turn{is_oblique && fmin(alpha, beta) > epsilon * epsilon / 1024, alpha, beta, gamma};
        turn.turn_columns(own, a, p, q);
        turn.turn_columns(own, v, p, q);
        return turn.is_needed;
    });
    for (int base = 0; base < n; base += groups) {
        const int j = min(base + own.group_index, n - 1);
        const real_t own_scale = scale_for(largest_part(own, a, j, 0));
        const real_t length = sqrt(scaled_squares(own, a, j, 0, own_scale)) / own_scale / scale;
        if (own.member == 0 && base + own.group_index < n) values(j) = of(length);
    }
    own.wait();
    sort_columns<true>(own, values, a, v);
    store_values(job, own, values);
    if constexpr (fixed_sides != 0) {
        factorise(own, a, taus, u);
        for (int j = own.group_index; j < n; j += groups) {
            for (int i = own.member; i < u.rows && re(a(j, j)) < 0; i += group) u(i, j) = -u(i, j);
        }
        own.store(job.x, u);
        own.store(job.y, n, n, v, [](const matrix& from, int i, int j) { return conjugate(from(j, i)); });
    }
    return scale == 0 ? not_finite : !has_converged;
}
)"sv;

} // namespace kiln::detail::kernel_text
