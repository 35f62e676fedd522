#pragma once

#include <kiln/algorithm/scatter.hpp>
#include <kiln/algorithm/segments/segments.hpp>
#include <kiln/algorithm/sparse/pattern.hpp>

/// Sparse matrices, their products, and conjugate gradients. @header{sparse}
namespace kiln::sparse {

/// A matrix in compressed rows. It is a value that cannot be changed, so copies share their arrays.
template <element T>
class csr_matrix {
public:
    /// The type of an entry.
    using value_type = T;

    /// Of shape (0, 0). @plain
    csr_matrix() = default;
    /// @private
    csr_matrix(detail::sparse_pattern pattern, gpu_array<T> values)
        : pattern_(std::move(pattern)), values_(node_of(values)) {
        // A first product finds where its tiles start, so that no later one, on any thread, has to.
        if (shape()[0] > 0) add_up_rows(values_, &bounds_);
    }

    /// Rows and columns. @plain
    kiln::shape shape() const { return pattern_.extents; }
    /// The stored entries, among which may be zeros. @plain
    std::int64_t entries() const { return values().size(); }

    /// @{ SciPy's indptr, indices and data. The first two are stored in 32 bits where they fit. @plain
    expr<std::int64_t> offsets() const { return detail::as_int64(pattern_.offsets); }
    expr<std::int64_t> columns() const { return detail::as_int64(pattern_.columns); }
    const expr<T>& values() const { return values_; }
    /// @}
    /// The row of each entry. @plain
    expr<std::int64_t> rows() const {
        return kiln::searchsorted(offsets()(slice{1, {}}), detail::positions("rows", entries()), side::right);
    }

    /// An array with zeros where there is no entry. @plain
    gpu_array<T> to_dense() const {
        const stream_scope on_its_device{detail::stream_of(*pattern_.offsets)};
        gpu_array<T> dense = kiln::zeros<T>(shape());
        if (entries() > 0) kiln::add_at(kiln::ravel(dense), rows() * shape()[1] + columns(), values_, clamp);
        return dense;
    }

    /// The main diagonal, as an array. @plain
    gpu_array<T> diagonal() const {
        const gpu_array<T> all_rows = add_up_rows(kiln::where(rows() == columns(), values_, false), nullptr);
        return gpu_array<T>{all_rows(slice{0, std::min(shape()[0], shape()[1])})};
    }

    /// With a vector or a matrix, which may be an expression. It gives the same bits each time.
    /// @throws shape_error unless x has a row for each column of m. @nowait
    template <array_like A>
    friend auto matmul(const csr_matrix& m, const A& x) {
        return m.times(x);
    }

private:
    template <class U>
    gpu_array<U> add_up_rows(const expr<U>& terms, detail::node_ptr* bounds) const {
        return detail::segment_totals<U>(
            astype<detail::widened<U>>(terms),
            {.operation = "matmul", .offsets = pattern_.offsets, .is_checked = true, .kept_bounds = bounds});
    }

    template <class A>
    auto times(const A& x) const {
        using U = detail::working_type_t<detail::ops::multiply, expr<T>, A>;
        using wide = detail::widened<U>;
        if (x.rank() < 1 || x.rank() > 2 || x.shape()[0] != shape()[1]) {
            throw shape_error(fmt::format(
                "matmul: shapes {} and {} do not align; a sparse matrix takes a vector or a matrix "
                "with a row for each of its columns",
                to_string(shape()), to_string(x.shape())));
        }
        // Each element of x is needed by many entries, so a formula is stored first.
        const expr<typename A::value_type> stored{is_in_memory(*node_of(x)) ? node_of(x)
                                                                            : detail::evaluate(node_of(x))};
        const expr<wide> factors = astype<wide>(x.rank() == 1 ? values_ : values_(all, newaxis));
        const expr<wide> terms =
            factors * astype<wide>(decltype(stored){detail::gather(node_of(stored), columns(), 0)});
        detail::node_ptr bounds =
            x.rank() == 1 && sizeof(wide) == sizeof(detail::widened<T>) ? bounds_ : detail::node_ptr{};
        gpu_array<wide> product = add_up_rows(terms, &bounds);
        if constexpr (detail::narrow<U>)
            return gpu_array<U>{product};
        else
            return product;
    }

    detail::sparse_pattern pattern_;
    expr<T> values_;
    detail::node_ptr bounds_;
};

/// From each entry's row, column and value, in any order. Repeated entries add up.
/// @throws shape_error unless they are vectors of one length, and the shape has two axes.
/// @throws index_error for an entry outside it. @waits to check and count the entries.
template <array_like R, array_like C, array_like V>
auto from_coo(const R& rows, const C& columns, const V& values, const shape& extents) {
    using T = detail::element_of<V>;
    const detail::sorted_entries found =
        detail::sort_entries(detail::as_indices(rows), detail::as_indices(columns), node_of(values), extents);
    return csr_matrix<T>{
        found.pattern,
        detail::segment_totals<T>(astype<detail::widened<T>>(expr<T>{found.values}),
                                  {.operation = "from_coo", .offsets = found.runs, .is_checked = true})};
}

/// From SciPy's indptr, indices and data, which it copies. A row's columns may repeat, and come in any order.
/// @throws shape_error if their lengths do not suit. @throws index_error for a column out of range.
/// @throws value_error unless the offsets ascend from 0 to the number of entries. @waits to check them.
template <array_like O, array_like C, array_like V>
auto from_csr(const O& offsets, const C& columns, const V& values, const shape& extents) {
    using T = detail::element_of<V>;
    detail::sparse_pattern pattern = detail::checked_pattern(
        detail::as_indices(offsets), detail::as_indices(columns), *node_of(values), extents);
    const stream_scope on_its_device{detail::stream_of(*pattern.offsets)};
    return csr_matrix<T>{std::move(pattern), gpu_array<T>{values}};
}

/// The elements that are not 0. @throws shape_error unless there are two axes. @waits to count them.
template <array_like A>
auto from_dense(const A& dense) {
    using T = detail::element_of<A>;
    const auto [pattern, values] = detail::nonzero_entries(astype<bool>(dense), node_of(dense));
    return csr_matrix<T>{pattern, gpu_array<T>{values}};
}

/// A new matrix. It costs a sort. @nothrow @waits as from_coo does.
template <element T>
csr_matrix<T> transpose(const csr_matrix<T>& m) {
    return sparse::from_coo(m.columns(), m.rows(), m.values(), {m.shape()[1], m.shape()[0]});
}

/// The product with the sparse matrix on the right. It transposes that each time, so for many products, do so
/// once.
/// @throws shape_error unless x is a vector or a matrix with a column for each row of m.
/// @waits as transpose does.
template <array_like A, element T>
auto matmul(const A& x, const csr_matrix<T>& m) {
    if (x.rank() < 1 || x.rank() > 2 || x.shape()[-1] != m.shape()[0]) {
        throw shape_error(fmt::format(
            "matmul: shapes {} and {} do not align; the first must be a vector or a matrix with a "
            "column for each row of the second",
            to_string(x.shape()), to_string(m.shape())));
    }
    const auto product = matmul(sparse::transpose(m), kiln::transpose(x));
    return gpu_array{kiln::transpose(product)};
}

} // namespace kiln::sparse
