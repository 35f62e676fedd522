#pragma once

#include <kiln/algorithm/take.hpp>
#include <kiln/array/copy.hpp>
#include <kiln/interop/library/cuda_type.hpp>
#include <kiln/interop/library/lease.hpp>
#include <kiln/interop/linalg/cublas.hpp>
#include <kiln/interop/linalg/cusolver.hpp>
#include <kiln/interop/linalg/statuses.hpp>

namespace kiln::detail {

/// What host_routines does, by cuSOLVER and cuBLAS: in one batched call where they have one, unless each
/// matrix alone fills the GPU.
template <class T>
class gpu_routines {
public:
    static constexpr bool is_on_gpu = true;

    gpu_routines(const stack_statuses& statuses, bool is_batched)
        : statuses_(statuses), stream_(stream_for(statuses.where)), is_batched_(is_batched) {}

    dtype pivot_type() const { return is_batched_ ? dtype::i32 : dtype::i64; }

    void lu(const node_ptr& a, const node_ptr& pivots) const {
        const int n = rows(a);
        if (is_batched_) {
            const node_ptr of_a = addresses_in(a);
            return with_cublas({a, of_a, pivots}, [&](const cublas_library& cublas, void* handle) {
                return cublas.batched_lu[type](handle, n, first_element(*of_a), n, first_element(*pivots),
                                               statuses_.at(0), count());
            });
        }
        for_each_matrix(
            {a, pivots},
            [&](session& on, auto... sizes) {
                return on.call(on.cusolver.measure_lu, n, n, number, item_at(*a, 0), n, number, sizes...);
            },
            [&](session& on, std::int64_t i) {
                return on.call_with_workspace(on.cusolver.lu, std::tuple{statuses_.at(i)}, n, n, number,
                                              item_at(*a, i), n, item_at(*pivots, i), number);
            });
    }

    void lu_solve(const node_ptr& a, const node_ptr& pivots, const node_ptr& x, bool is_identity) const {
        const int n = rows(a), sides = columns(x);
        // cuSOLVER makes the swaps one after another, which with many sides takes as long as the rest.
        if (!is_batched_ && sides >= 64) {
            gpu_view<T>{x}.assign(kiln::take_along_axis(expr<T>{x}, row_order(pivots), 1, index_mode::clamp));
            triangular_solve(a, x, lower, true);
            return upper_solve(a, x);
        }
        const node_ptr ignored = statuses_.new_stack(dtype::i32, {});
        int* const ignored_status = static_cast<int*>(item_at(*ignored, 0));
        if (is_batched_) {
            const node_ptr of_a = addresses_in(a), of_x = addresses_in(x);
            return with_cublas({a, of_a, pivots, x, of_x, ignored}, [&](const cublas_library& cublas,
                                                                        void* handle) {
                int status_on_host = 0;
                return is_identity
                           ? cublas.batched_inverse[type](handle, n, first_element(*of_a), n,
                                                          first_element(*pivots), first_element(*of_x), n,
                                                          ignored_status, count())
                           : cublas.batched_lu_solve[type](handle, cublas_library::as_is, n, sides,
                                                           first_element(*of_a), n, first_element(*pivots),
                                                           first_element(*of_x), n, &status_on_host, count());
            });
        }
        for_each_matrix({a, pivots, x, ignored}, needs_no_workspace, [&](session& on, std::int64_t i) {
            return on.call(on.cusolver.lu_solve, cublas_library::as_is, n, sides, number, item_at(*a, i), n,
                           item_at(*pivots, i), number, item_at(*x, i), n, ignored_status);
        });
    }

    void upper_solve(const node_ptr& a, const node_ptr& x) const { triangular_solve(a, x, upper, false); }

    void cholesky(const node_ptr& a) const {
        const int n = rows(a);
        if (!is_batched_) {
            return for_each_matrix({a}, &cusolver_library::cholesky, [&](std::int64_t i) {
                return std::tuple{lower, n, number, item_at(*a, i), n, number};
            });
        }
        const node_ptr of_a = addresses_in(a);
        for_each_turn(1, {a, of_a}, needs_no_workspace, [&](session& on, std::int64_t) {
            return on.cusolver.batched_cholesky[type](on.handle, lower, n, first_element(*of_a), n,
                                                      statuses_.at(0), count());
        });
    }

    void eigh(const node_ptr& a, const node_ptr& values, bool has_vectors) const {
        const std::int64_t n = rows(a);
        const auto arguments = [&](std::int64_t i) {
            return std::tuple{int{has_vectors},    lower, n, number, item_at(*a, i), n, real_number,
                              item_at(*values, i), number};
        };
        if (!is_batched_) return for_each_matrix({a, values}, &cusolver_library::eigh, arguments);
        // Its workspace takes a quarter of a megabyte or more for each matrix, and is indexed by an int.
        const std::int64_t piece = std::clamp<std::int64_t>((1 << 26) / (n * n), 1, std::min(count(), 4096));
        for_each_turn(
            ceil_div(count(), piece), {a, values},
            [&](session& on, auto... sizes) {
                return std::apply(
                    [&](auto... own) {
                        return on.call(on.cusolver.measure_batched_eigh, own..., sizes..., piece);
                    },
                    arguments(0));
            },
            [&](session& on, std::int64_t turn) {
                const std::tuple last{statuses_.at(turn * piece), std::min(piece, count() - turn * piece)};
                return std::apply(
                    [&](auto... own) {
                        return on.call_with_workspace(on.cusolver.batched_eigh, last, own...);
                    },
                    arguments(turn * piece));
            });
    }

    void svd(const node_ptr& a, const node_ptr& u, const node_ptr& s, const node_ptr& vh) const {
        const int m = rows(a), n = columns(a);
        const auto job = static_cast<signed char>(u->size == 0 ? 'N' : columns(u) == n ? 'S' : 'A');
        for_each_matrix({a, u, s, vh}, &cusolver_library::svd, [&](std::int64_t i) {
            const auto vectors = [&](const node_ptr& in) { return u->size == 0 ? nullptr : item_at(*in, i); };
            return std::tuple{job,    job,         m,
                              n,      number,      item_at(*a, i),
                              m,      real_number, item_at(*s, i),
                              number, vectors(u),  m,
                              number, vectors(vh), n,
                              number};
        });
    }

    /// Several times as quick as `svd`, but it gives V rather than its adjoint. Returns false if it had to
    /// perturb a matrix that was nearly singular.
    bool polar_svd(const node_ptr& a, const node_ptr& u, const node_ptr& s, const node_ptr& v) const {
        const int m = rows(a), n = columns(a);
        const auto with_arguments = [&](std::int64_t i, auto use) {
            return use(1, int{columns(u) == n}, m, n, number, item_at(*a, i), m, real_number, item_at(*s, i),
                       number, item_at(*u, i), m, number, item_at(*v, i), n, number);
        };
        bool is_exact = true;
        for_each_matrix(
            {a, u, s, v},
            [&](session& on, auto... sizes) {
                return with_arguments(
                    0, [&](auto... own) { return on.call(on.cusolver.measure_polar_svd, own..., sizes...); });
            },
            [&](session& on, std::int64_t i) {
                double perturbation = 0;
                const int result = !is_exact ? 0 : with_arguments(i, [&](auto... own) {
                    return on.call_with_workspace(on.cusolver.polar_svd,
                                                  std::tuple{statuses_.at(i), &perturbation}, own...);
                });
                is_exact = is_exact && result == cusolver_library::success && perturbation == 0;
                return cusolver_library::success;
            });
        return is_exact;
    }

    void qr(const node_ptr& a, const node_ptr& taus) const {
        for_each_matrix({a, taus}, &cusolver_library::qr, [&](std::int64_t i) {
            return std::tuple{rows(a), columns(a),        number, item_at(*a, i), rows(a),
                              number,  item_at(*taus, i), number};
        });
    }

    void form_q(const node_ptr& q, const node_ptr& taus) const {
        const int m = rows(q), n = columns(q), reflections = sized(taus->extents[1]);
        int elements = 0;
        for_each_matrix(
            {q, taus},
            [&](session& on, std::size_t* on_device, std::size_t*) {
                const int result = on.cusolver.measure_form_q[type](
                    on.handle, m, n, reflections, item_at(*q, 0), m, item_at(*taus, 0), &elements);
                *on_device = static_cast<std::size_t>(elements) * sizeof(T);
                return result;
            },
            [&](session& on, std::int64_t i) {
                return on.cusolver.form_q[type](on.handle, m, n, reflections, item_at(*q, i), m,
                                                item_at(*taus, i), on.on_device.address, elements,
                                                statuses_.at(i));
            });
    }

private:
    static constexpr dtype type = dtype_of<T>;
    static constexpr int number = cuda_type(type), real_number = cuda_type(real_part_of(type));
    static constexpr int lower = 0, upper = 1;
    static constexpr auto needs_no_workspace = [](auto&&...) { return cusolver_library::success; };

    /// A handle of cuSOLVER, and the workspaces of one routine.
    struct session {
        const cusolver_library& cusolver;
        cusolver_library::handle handle;
        cusolver_library::parameters parameters;
        region on_device{};
        std::vector<std::byte> on_host{};

        int call(auto function, auto... arguments) const {
            return function(handle, parameters, arguments...);
        }
        int call_with_workspace(auto function, auto last, auto... arguments) {
            return std::apply(
                [&](auto... more) {
                    return call(function, arguments..., on_device.address, on_device.bytes, on_host.data(),
                                on_host.size(), more...);
                },
                last);
        }
    };

    int sized(std::int64_t extent) const { return as_library_int(statuses_.operation, extent); }
    int count() const { return sized(statuses_.count); }
    int rows(const node_ptr& matrices) const { return sized(matrices->extents[1]); }
    int columns(const node_ptr& matrices) const { return sized(matrices->extents[2]); }

    node_ptr addresses_in(const node_ptr& matrices) const {
        const gpu_view<std::int64_t> addresses{statuses_.new_stack(dtype::i64, {})};
        addresses.assign(positions(statuses_.operation, count()) *
                             (matrices->size / count() * std::int64_t{sizeof(T)}) +
                         reinterpret_cast<std::int64_t>(first_element(*matrices)));
        return node_of(addresses);
    }

    /// Waits. Gives, as a column for each matrix, the rows that its swaps bring to each place.
    gpu_array<std::int64_t> row_order(const node_ptr& pivots) const {
        const std::vector<std::int64_t> swaps = gpu_array<std::int64_t>{pivots}.to_vector();
        const auto n = static_cast<std::size_t>(pivots->extents[1]);
        std::vector<std::int64_t> order(swaps.size());
        for (std::size_t i = 0; i < order.size(); ++i) order[i] = static_cast<std::int64_t>(i % n);
        // Pivots count from 1, and those of a matrix with NaN may be anything.
        for (std::size_t i = 0; i < order.size(); ++i)
            std::swap(order[i], order[i / n * n + std::min(static_cast<std::size_t>(swaps[i]) - 1, n - 1)]);
        gpu_array<std::int64_t> uploaded{statuses_.new_stack(dtype::i64, {pivots->extents[1], 1})};
        kiln::copy(order, uploaded);
        return uploaded;
    }

    void triangular_solve(const node_ptr& a, const node_ptr& x, int triangle, bool has_unit_diagonal) const {
        constexpr int from_left = 0;
        alignas(16) static constexpr T one = 1;
        const int n = rows(a), sides = columns(x);
        const node_ptr of_a = is_batched_ ? addresses_in(a) : a, of_x = is_batched_ ? addresses_in(x) : x;
        with_cublas({a, of_a, x, of_x}, [&](const cublas_library& cublas, void* handle) {
            const auto solve = [&](auto routine, std::int64_t i, auto... more) {
                return routine(handle, from_left, triangle, cublas_library::as_is, int{has_unit_diagonal}, n,
                               sides, &one, item_at(*of_a, i), n, item_at(*of_x, i), n, more...);
            };
            for (std::int64_t i = 0; !is_batched_ && i < count(); ++i)
                cublas.check(solve(cublas.triangular_solve[type], i), statuses_.operation);
            return is_batched_ ? solve(cublas.batched_triangular_solve[type], 0, count()) : 0;
        });
    }

    void queue(std::initializer_list<node_ptr> written, const storage_ptr& workspace, callback<> work) const {
        std::vector<access> accesses{{workspace.get(), use::write},
                                     {storage_of(*statuses_.codes), use::write}};
        for (const node_ptr& each : written) accesses.push_back({storage_of(*each), use::write});
        submit(stream_, accesses, work, {statuses_.operation});
    }

    void with_cublas(std::initializer_list<node_ptr> written, auto run) const {
        lease<cublas_handle> lent{statuses_.where};
        const storage_ptr workspace = allocate_storage(statuses_.where, lent->workspace_bytes(), stream_);
        queue(written, workspace, [&] {
            lent->cublas.check(run(lent->cublas, lent->prepared_for(stream_.handle(), whole(workspace))),
                               statuses_.operation);
        });
    }

    void for_each_turn(std::int64_t turns, std::initializer_list<node_ptr> written, auto measure,
                       auto run) const {
        lease<cusolver_handle> lent{statuses_.where};
        const active_context cuda{statuses_.where.native};
        session on{lent->cusolver, lent->handle, lent->parameters};
        on.cusolver.check(on.cusolver.set_stream(on.handle, stream_.handle()), statuses_.operation);
        std::size_t device_bytes = 0, host_bytes = 0;
        on.cusolver.check(measure(on, &device_bytes, &host_bytes), statuses_.operation);
        const storage_ptr workspace = allocate_storage(statuses_.where, device_bytes, stream_);
        on.on_device = whole(workspace);
        on.on_host.resize(host_bytes);
        queue(written, workspace, [&] {
            for (std::int64_t turn = 0; turn < turns; ++turn)
                on.cusolver.check(run(on, turn), statuses_.operation);
        });
        // The queued work may still read the workspace on the host.
        if (host_bytes > 0) await_on_host(storage_of(*statuses_.codes), use::write);
    }

    void for_each_matrix(std::initializer_list<node_ptr> written, auto measure, auto run) const {
        for_each_turn(count(), written, measure, run);
    }

    template <class... Parameters>
    void for_each_matrix(std::initializer_list<node_ptr> written,
                         cusolver_library::routine<Parameters...> cusolver_library::*routine,
                         auto arguments) const {
        for_each_turn(
            count(), written,
            [&](session& on, auto... sizes) {
                return std::apply(
                    [&](auto... own) { return on.call((on.cusolver.*routine).measure, own..., sizes...); },
                    arguments(0));
            },
            [&](session& on, std::int64_t i) {
                return std::apply(
                    [&](auto... own) {
                        return on.call_with_workspace((on.cusolver.*routine).run, std::tuple{statuses_.at(i)},
                                                      own...);
                    },
                    arguments(i));
            });
    }

    const stack_statuses& statuses_;
    stream_state& stream_;
    bool is_batched_;
};

} // namespace kiln::detail
