#pragma once

#include <kiln/interop/linalg/lapack.hpp>
#include <kiln/interop/linalg/statuses.hpp>

namespace kiln::detail {

/// LAPACK's routines, in place, on each matrix of packed, column-major stacks.
template <class T>
class host_routines {
public:
    static constexpr bool is_on_gpu = false;

    explicit host_routines(const stack_statuses& statuses) : statuses_(statuses) {}

    static constexpr dtype pivot_type() { return dtype::i32; }

    void lu(const node_ptr& a, const node_ptr& pivots) const {
        const int n = rows(a);
        for_each_matrix({a, pivots}, [&](std::int64_t i) {
            lapack_.lu[type](&n, &n, item_at(*a, i), &n, item_at(*pivots, i), statuses_.at(i));
        });
    }

    void lu_solve(const node_ptr& a, const node_ptr& pivots, const node_ptr& x, bool) const {
        const int n = rows(a), sides = columns(x);
        for_each_matrix({a, pivots, x}, [&](std::int64_t i) {
            int ignored = 0;
            lapack_.lu_solve[type]("N", &n, &sides, item_at(*a, i), &n, item_at(*pivots, i), item_at(*x, i),
                                   &n, &ignored, 1);
        });
    }

    void upper_solve(const node_ptr& a, const node_ptr& x) const {
        const int n = rows(a), sides = columns(x);
        for_each_matrix({a, x}, [&](std::int64_t i) {
            lapack_.triangular_solve[type]("U", "N", "N", &n, &sides, item_at(*a, i), &n, item_at(*x, i), &n,
                                           statuses_.at(i), 1, 1, 1);
        });
    }

    void cholesky(const node_ptr& a) const {
        const int n = rows(a);
        for_each_matrix({a}, [&](std::int64_t i) {
            lapack_.cholesky[type]("L", &n, item_at(*a, i), &n, statuses_.at(i), 1);
        });
    }

    void eigh(const node_ptr& a, const node_ptr& values, bool has_vectors) const {
        const int n = rows(a);
        const std::int64_t side = n;
        workspace<real_t<T>> reals{
            sized(complex_number<T> ? 1 + 5 * side + 2 * side * side * has_vectors : 1)};
        workspace<int> integers{sized(3 + 5 * side)};
        with_workspace({a, values}, (2 * side * has_vectors + 6) * side,
                       [&](std::int64_t i, T* work, const int* size) {
                           const auto finish = [&](auto... more) {
                               call(lapack_.eigh, has_vectors ? "V" : "N", "L", &n, item_at(*a, i), &n,
                                    item_at(*values, i), work, size, more..., integers.data(), &integers.size,
                                    statuses_.at(i), one_letter, one_letter);
                           };
                           complex_number<T> ? finish(reals.data(), &reals.size) : finish();
                       });
    }

    /// The matrices are not wide. With u and vh empty, it finds the values alone.
    void svd(const node_ptr& a, const node_ptr& u, const node_ptr& s, const node_ptr& vh) const {
        const int m = rows(a), n = columns(a);
        const std::int64_t side = n;
        const bool has_vectors = u->size > 0;
        const char* job = !has_vectors ? "N" : columns(u) == n ? "S" : "A";
        // LAPACK's bound. It holds the square of the short side alone once a QR factorisation comes first.
        const std::int64_t long_side = m >= 2 * side ? side : m;
        workspace<real_t<T>> reals{sized(
            complex_number<T> ? 7 * side + has_vectors * side * std::max(5 * side, 2 * (long_side + side))
                              : 1)};
        workspace<int> integers{sized(8 * side)};
        with_workspace({a, u, s, vh}, (4 * side * has_vectors + 7) * side + m,
                       [&](std::int64_t i, T* work, const int* size) {
                           const auto finish = [&](auto... more) {
                               call(lapack_.svd, job, &m, &n, item_at(*a, i), &m, item_at(*s, i),
                                    has_vectors ? item_at(*u, i) : work, &m,
                                    has_vectors ? item_at(*vh, i) : work, &n, work, size, more...,
                                    integers.data(), statuses_.at(i), one_letter);
                           };
                           complex_number<T> ? finish(reals.data()) : finish();
                       });
    }

    void qr(const node_ptr& a, const node_ptr& taus) const {
        const int m = rows(a), n = columns(a);
        with_workspace({a, taus}, n, [&](std::int64_t i, T* work, const int* size) {
            lapack_.qr[type](&m, &n, item_at(*a, i), &m, item_at(*taus, i), work, size, statuses_.at(i));
        });
    }

    void form_q(const node_ptr& q, const node_ptr& taus) const {
        const int m = rows(q), n = columns(q), reflections = sized(taus->extents[1]);
        with_workspace({q, taus}, n, [&](std::int64_t i, T* work, const int* size) {
            lapack_.form_q[type](&m, &n, &reflections, item_at(*q, i), &m, item_at(*taus, i), work, size,
                                 statuses_.at(i));
        });
    }

private:
    static constexpr dtype type = dtype_of<T>;
    static constexpr std::size_t one_letter = 1;

    template <class Element>
    struct workspace {
        int size;
        std::vector<Element> elements = std::vector<Element>(static_cast<std::size_t>(size));

        Element* data() { return elements.data(); }
    };

    int sized(std::int64_t count) const { return as_library_int(statuses_.operation, count); }
    int rows(const node_ptr& matrices) const { return sized(matrices->extents[1]); }
    int columns(const node_ptr& matrices) const { return sized(matrices->extents[2]); }

    template <class... Arguments>
    static void call(const routine_by_type<void()>& routine, Arguments... arguments) {
        reinterpret_cast<void (*)(Arguments...)>(routine[type])(arguments...);
    }

    void for_each_matrix(std::initializer_list<node_ptr> written, callback<std::int64_t> run) const {
        std::vector<access> accesses{{storage_of(*statuses_.codes), use::write}};
        for (const node_ptr& each : written) accesses.push_back({storage_of(*each), use::write});
        submit(stream_for(statuses_.where), accesses,
               [&] {
                   for (std::int64_t i = 0; i < statuses_.count; ++i) run(i);
               },
               {statuses_.operation});
    }

    /// Given a size of -1, a routine says what it wants. It counts that in an int, so a size that would
    /// overflow is refused beforehand, by an estimate.
    void with_workspace(std::initializer_list<node_ptr> written, std::int64_t estimate,
                        callback<std::int64_t, T*, const int*> run) const {
        sized(estimate);
        std::optional<workspace<T>> work;
        for_each_matrix(written, [&](std::int64_t i) {
            if (!work) {
                const int asking = -1;
                T wanted{};
                run(i, &wanted, &asking);
                // A float may have rounded the count down.
                work = {sized(std::llround(static_cast<double>(std::real(wanted)) * (1 + 1e-6)))};
            }
            run(i, work->data(), &work->size);
        });
    }

    const stack_statuses& statuses_;
    const lapack_library& lapack_ = lapack_library::opened();
};

} // namespace kiln::detail
