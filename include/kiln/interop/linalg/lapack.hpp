#pragma once

#include <kiln/interop/library/opened_library.hpp>

// The host's libraries, through the Fortran interface that all of them have. It takes everything by address,
// and after that the length of each string.

namespace kiln::detail {

class fortran_library : public opened_library {
protected:
    using letter = const char*;
    using number = const int*;
    using length = std::size_t;

    /// OpenBLAS comes first, since the file of the general name may be the slow reference.
    fortran_library(std::string_view title, std::string general_name)
        : opened_library(title, "OpenBLAS (Debian's package libopenblas0) or another BLAS and LAPACK",
                         std::array<std::string, 2>{"libopenblas.so.0", std::move(general_name)}) {}

    template <class Routine>
    Routine named(std::string_view stem, std::string_view complex_stem = {}) const {
        return find_by_type<Routine>("", "sdcz", stem, complex_stem);
    }
};

struct blas_library : fortran_library {
    blas_library() : fortran_library("BLAS", "libblas.so.3") {}

    routine_by_type<void(letter, letter, number m, number n, number k, const void* alpha, const void* a,
                         number, const void* b, number, const void* beta, void* c, number, length, length)>
        multiply = named<decltype(multiply)>("gemm_");
    routine_by_type<void(letter, number m, number n, const void* alpha, const void* a, number, const void* x,
                         number step, const void* beta, void* y, number, length)>
        multiply_vector = named<decltype(multiply_vector)>("gemv_");

    static const blas_library& opened() {
        static const blas_library library;
        return library;
    }
};

struct lapack_library : fortran_library {
    lapack_library() : fortran_library("LAPACK", "liblapack.so.3") {}

    routine_by_type<void(number m, number n, void* a, number, void* pivots, int* status)> lu =
        named<decltype(lu)>("getrf_");
    routine_by_type<void(letter, number n, number sides, void* a, number, void* pivots, void* b, number,
                         int* status, length)>
        lu_solve = named<decltype(lu_solve)>("getrs_");
    routine_by_type<void(letter triangle, letter, letter diagonal, number n, number sides, void* a, number,
                         void* b, number, int* status, length, length, length)>
        triangular_solve = named<decltype(triangular_solve)>("trtrs_");
    routine_by_type<void(letter triangle, number n, void* a, number, int* status, length)> cholesky =
        named<decltype(cholesky)>("potrf_");
    routine_by_type<void(number m, number n, void* a, number, void* taus, void* work, number, int* status)>
        qr = named<decltype(qr)>("geqrf_");
    routine_by_type<void(number m, number n, number k, void* a, number, void* taus, void* work, number,
                         int* status)>
        form_q = named<decltype(form_q)>("orgqr_", "ungqr_");

    /// Their complex forms take a further workspace, so the callers cast them.
    routine_by_type<void()> eigh = named<decltype(eigh)>("syevd_", "heevd_");
    routine_by_type<void()> svd = named<decltype(svd)>("gesdd_");

    static const lapack_library& opened() {
        static const lapack_library library;
        return library;
    }
};

} // namespace kiln::detail
