// matmul and the transforms against NumPy, and how the libraries are opened.

#include "numpy_values.hpp"
#include "support/raw_cuda.hpp"

#include <kiln/fft.hpp>
#include <kiln/linalg.hpp>

#include <numbers>
#include <thread>

using kiln::all;
using kiln::matmul;
using kiln::newaxis;
using kiln::slice;
using namespace testing;
namespace fft = kiln::fft;
namespace linalg = kiln::linalg;

TEST_CASE("matmul follows NumPy's rules for vectors, stacks and broadcasts", "[matmul]") {
    const auto a = input("a"), b = input("b"), v = input("v"), stack = input("stack"), other = input("other");
    check_as_numpy("a@b", matmul(a, b));
    check_as_numpy("a@v", matmul(a, v));
    check_as_numpy("v@b", matmul(v, b));
    check_as_numpy("v@v", matmul(v, v));
    check_as_numpy("stack@b", matmul(stack, b));
    check_as_numpy("stack@v", matmul(stack, v));
    check_as_numpy("v@other", matmul(v, other));
    check_as_numpy("a@other", matmul(a, other));
    check_as_numpy("stack@other", matmul(stack, other));
    check_as_numpy("a@b", squeeze(matmul(reshape(a, {1, 1, 1, 1, 1, 1, 3, 4}), b)));
}

TEST_CASE("matmul copies no operand that cuBLAS can walk", "[matmul]") {
    const auto a = input("a"), b = input("b"), stack = input("stack");
    const auto launches = testing::launches_in([&] {
        check_as_numpy("b.T@a.T", matmul(transpose(b), transpose(a)));
        check_as_numpy("a@a.T", matmul(a, transpose(a)));
        check_as_numpy("column@b", matmul(b(all, 1), b));
        check_as_numpy("blocks", matmul(a(slice{1, {}}, slice{1, {}}), b(slice{0, 3}, slice{2, {}})));
        check_as_numpy("stack@stack.T", matmul(stack, moveaxis(stack, -1, -2)));
    });
    CHECK_UNBATCHED(launches == (is_on_host() ? 5 : 0));
}

TEST_CASE("matmul takes any view or expression", "[matmul]") {
    const auto a = input("a"), b = input("b");
    const slice backwards{{}, {}, -1}, even{{}, {}, 2};
    check_as_numpy("scattered", matmul(a(backwards, even), b(even, even)));
    check_as_numpy("reversed_stack@b", matmul(input("stack")(0, backwards), b));
    check_as_numpy("a@b", matmul(-a, -b));
    check_as_numpy("a@v", matmul(a, broadcast_to(input("v")(all, newaxis), {4, 2}))(all, 1));
}

TEST_CASE("matmul stores no formula whose elements are used only a few times", "[matmul]") {
    const auto a = testing::counting<double>({300, 400}), x = kiln::ones<double>({400});
    kiln::memory_pool& pool = kiln::context::current().pool();
    pool.reset_peak();
    const std::size_t before = pool.stats().in_use;
    CHECK(testing::launches_in([&] { CHECK(matmul(0.5 * a, x)(2).item() == 0.5 * 400 * 999.5); }) == 1);
    CHECK(matmul(x(slice{0, 300}) + 1, -a)(1).item() == -2 * 300 * (1 + 400 * 149.5));
    CHECK(matmul(reshape(a + 1, {2, 1, 150, 400}), kiln::ones<double>({3, 400, 2}))(1, 2, 0, 1).item() ==
          400 * 60'200.5);
    CHECK(pool.stats().peak_in_use - before < 200'000);
}

TEMPLATE_TEST_CASE("matmul rounds each sum once", "[matmul]", kiln::half, kiln::bfloat16, float) {
    const auto product = matmul(input<TestType>("a"), input<TestType>("b"));
    STATIC_REQUIRE(holds<TestType, decltype(product)>);
    CHECK(distance(product, input<TestType>("a@b")) == 0);
}

TEST_CASE("matmul promotes, and multiplies complex numbers, integers and bool", "[matmul]") {
    using single = std::complex<float>;
    check_as_numpy("c@d", matmul(input<complex>("c"), input<complex>("d")));
    check_as_numpy("a@d", matmul(input("a"), input<complex>("d")));
    CHECK(distance(matmul(input<single>("c"), input<single>("d")), input<complex>("c@d")) < 1e-5);
    CHECK_ELEMENTS(matmul(testing::counting({2, 3}), testing::counting({3, 2})), 10, 13, 28, 40);
    CHECK_ELEMENTS(matmul(kiln::to_gpu({true, true, false, false}, {2, 2}), kiln::to_gpu({true, true})), true,
                   false);
}

TEST_CASE("matmul keeps all of a float's bits unless TF32 is allowed", "[matmul]") {
    constexpr float fine = 1 + 0x1p-15F;
    const auto a = kiln::to_gpu(std::vector(16 * 16, fine), {16, 16});
    const auto b = kiln::to_gpu(std::vector(16 * 16, 1.0F), {16, 16});
    CHECK(matmul(a, b)(3, 5).item() == 16 * fine);
    // cuBLAS may decline the offer.
    const float coarse = matmul(a, b, {.allow_tf32 = true})(3, 5).item();
    CHECK((coarse == 16 || coarse == 16 * fine));
}

TEST_CASE("matmul over an empty axis gives zeros", "[matmul]") {
    CHECK_ELEMENTS(matmul(kiln::empty({2, 0}), kiln::empty({0, 2})), 0, 0, 0, 0);
    CHECK(matmul(kiln::empty({0, 3, 4}), input("b")).shape() == kiln::shape{0, 3, 5});
}

TEST_CASE("matmul refuses shapes that do not fit", "[matmul]") {
    const auto a = input("a");
    CHECK_REFUSED(kiln::shape_error,
                  "matmul: shapes (3, 4) and (3, 4) do not align; the first must have as many columns",
                  matmul(a, a));
    CHECK_REFUSED(kiln::shape_error, "use * to multiply by a single number", matmul(a, a(0, 0)));
    CHECK_REFUSED(kiln::shape_error, "matmul: shapes (2, 3) and (2,) do not broadcast",
                  matmul(input("stack"), input("other")(all, 0)));
}

TEST_CASE("complex transforms give NumPy's values, and leave their input alone", "[fft]") {
    const auto z = input<complex>("z");
    check_as_numpy("fft", fft::fft(z));
    check_as_numpy("fft_middle", fft::fft(z, {.axis = 1}));
    check_as_numpy("fft_cut", fft::fft(z, {.n = 3}));
    check_as_numpy("fft_padded", fft::fft(z, {.n = std::size_t{5}, .axis = -2}));
    check_as_numpy("fft_forward", fft::fft(z, {.norm = fft::norm::forward}));
    check_as_numpy("fft_real", fft::fft(input<float>("x")));
    check_as_numpy("ifft", fft::ifft(z));
    check_as_numpy("ifft_middle_ortho", fft::ifft(z, {.axis = 1, .norm = fft::norm::ortho}));
    check_as_numpy("ifft2", fft::ifft2(z, {.axes = {2, 0}}));
    check_as_numpy("fftn_sized", fft::fftn(z, {.s = {2, 5}}));
    check_as_numpy("ifftn_four", fft::ifftn(input<complex>("four")));
    check_as_numpy("z", z);
}

TEST_CASE("an unscaled transform of an array's first or last axes is one call of cuFFT", "[fft]") {
    const auto z = input<complex>("z");
    const auto x = input("x");
    // The host takes one axis at a time.
    CHECK(testing::launches_in([&] {
              check_as_numpy("fft_first", fft::fft(z, {.axis = 0}));
              check_as_numpy("ifft_forward", fft::ifft(z, {.norm = fft::norm::forward}));
              check_as_numpy("fft2", fft::fft2(z));
              check_as_numpy("fft2_first", fft::fft2(z, {.axes = {1, 0}}));
              check_as_numpy("fftn", fft::fftn(z));
              check_as_numpy("rfft", fft::rfft(x));
          }) == (is_on_host() ? 10 : 0));
}

TEST_CASE("real transforms give NumPy's values, and leave their input alone", "[fft]") {
    const auto x = input("x");
    check_as_numpy("rfft_single", fft::rfft(input<float>("x")));
    check_as_numpy("rfft_unaligned", fft::rfft(x(0, 1)));
    check_as_numpy("rfft_first", fft::rfft(x, {.n = 4, .axis = 0}));
    check_as_numpy("rfft2", fft::rfft2(x, {.axes = {2, 1}, .norm = fft::norm::ortho}));
    check_as_numpy("rfftn_four", fft::rfftn(input("four")));
    check_as_numpy("x", x);

    // This is the spectrum of no real signal.
    const auto z = input<complex>("z");
    check_as_numpy("irfft", fft::irfft(z));
    check_as_numpy("irfft_single", fft::irfft(input<std::complex<float>>("z")));
    check_as_numpy("irfft_odd", fft::irfft(z, {.n = 7}));
    check_as_numpy("irfft_padded", fft::irfft(z, {.n = 8, .axis = 1}));
    check_as_numpy("irfft2", fft::irfft2(z));
    check_as_numpy("irfftn", fft::irfftn(z, {.s = {3, 2, 3}, .axes = {2, 0, 1}}));
    check_as_numpy("z", z);

    STATIC_REQUIRE(holds<complex, decltype(fft::rfft(kiln::gpu_array<int>{}))>);
    STATIC_REQUIRE(holds<float, decltype(fft::irfft(kiln::gpu_array<kiln::half>{}))>);
}

TEST_CASE("transforms take an empty batch, and refuse an empty signal and bad axes", "[fft]") {
    const auto none = kiln::empty<complex>({0, 4});
    CHECK(fft::ifft(none).shape() == kiln::shape{0, 4});
    CHECK(fft::irfft(none).shape() == kiln::shape{0, 6});
    CHECK_ELEMENTS(fft::fft(none(all, 0), {.n = 2}), 0, 0);
    CHECK_REFUSED(kiln::value_error, "fft: axis 0 of shape (0, 4) would have 0 points",
                  fft::fft(none, {.axis = 0}));
    CHECK_REFUSED(kiln::value_error, "would have -2 points", fft::irfft(none, {.n = -2}));
    CHECK_REFUSED(kiln::index_error, "fft2: axis -2 is out of range for rank 1", fft::fft2(input("v")));
    CHECK_REFUSED(kiln::index_error, "fftn: axis -1 is out of range for rank 0", fft::fftn(input("v")(0)));
    CHECK_REFUSED(kiln::value_error, "appears twice", fft::fftn(none, {.axes = {1, -1}}));
    CHECK_REFUSED(kiln::value_error, "give one length for each axis", fft::fft2(none, {.s = {4}}));
}

TEST_CASE("the plan cache is bounded, and drops no plan that is still at work", "[fft]") {
    const testing::never_finishing_unasked strict;
    const auto ones = kiln::to_gpu(std::vector<complex>(40, 1));
    std::vector<kiln::gpu_array<complex>> spectra(40);
    for (std::size_t n = 1; n <= 40; ++n) spectra[n - 1] = fft::fft(ones, {.n = n});
    for (const auto& each : spectra)
        CHECK(std::abs(each(0).item() - static_cast<double>(each.size())) < 1e-12);

    void* stand_in = ::dlopen("libcufft.so.12", RTLD_NOW | RTLD_NOLOAD);
    if (void* count = stand_in ? ::dlsym(stand_in, "stand_in_live_plans") : nullptr)
        CHECK(reinterpret_cast<std::size_t (*)()>(count)() == 32);
}

TEST_CASE("library calls keep program order across streams, threads and GPUs", "[order]") {
    const auto work = [](int gpu, std::string& report) {
        const kiln::context owner{kiln::device::cuda(gpu % kiln::device::count())};
        const kiln::stream writer{owner}, reader{owner};
        const kiln::stream_scope on_writer{writer};
        // One stream writes an input before and after the other reads it.
        const auto race = [&](const char* key, auto given, auto call) {
            given = -kiln::eval(-given);
            const auto result = [&] {
                const kiln::stream_scope on_reader{reader};
                return call(given);
            }();
            given = -given;
            report += differences_from(key, result);
        };
        for (int round = 0; round < 5; ++round) {
            race("a@b", input("a"), [](const auto& a) { return matmul(a, input("b")); });
            race("a@b", input("b"), [](const auto& b) { return matmul(input("a"), b); });
            race("rfft", input("x"), [](const auto& x) { return fft::rfft(x); });
            race("eigenvalues", input<complex>("definite"),
                 [](const auto& a) { return linalg::eigh(a).eigenvalues; });
        }
    };
    // The first use reads the file, which the threads must not all do.
    recorded("a");
    std::array<std::string, 4> reports;
    std::array<std::thread, 4> threads;
    for (std::size_t i = 0; i < threads.size(); ++i)
        threads[i] = std::thread{work, static_cast<int>(i), std::ref(reports[i])};
    for (std::thread& each : threads) each.join();
    CHECK(reports == std::array<std::string, 4>{});
}

TEST_CASE("a steady loop of library calls takes all its memory from the pool", "[order]") {
    const auto a = input("a"), b = input("b");
    const auto step = [&] { fft::rfft(matmul(a, b)); };
    step();
    const std::uint64_t before = kiln::stats().driver_allocations;
    for (int i = 0; i < 10; ++i) step();
    CHECK(kiln::stats().driver_allocations == before);
}

TEST_CASE("a missing library names its package", "[no_gpu]") {
    const kiln::detail::library_names absent{"cuNONE", "libcunone", "libcunone.so.1", "libcunone.so.2"};
    CHECK_REFUSED(
        kiln::unsupported,
        "cuNONE was not found. Install NVIDIA's package libcunone, or add the folder of libcunone.so.2",
        kiln::detail::nvidia_library{absent, 13});
    CHECK_REFUSED(kiln::unsupported, "the folder of libcunone.so.1",
                  kiln::detail::nvidia_library{absent, 12});
}

TEST_CASE("graphs and batches take matmul", "[matmul]") {
    const auto step = kiln::to_gpu({1.0, 1.0, 1.0, 0.0}, {2, 2});
    auto fibonacci = kiln::eye(2);
    const auto two_steps = [&] { fibonacci.assign(matmul(matmul(fibonacci, step), step)); };
    const kiln::graph g = kiln::graph::record(two_steps);
    CHECK_ELEMENTS(fibonacci, 1, 0, 0, 1);
    g.launch();
    g.launch();
    CHECK_ELEMENTS(fibonacci, 5, 3, 3, 2);
    const kiln::batch_scope batch;
    two_steps();
    CHECK_ELEMENTS(fibonacci, 13, 8, 8, 5);
}

TEST_CASE("graphs and batches take FFTs, and a graph keeps its plans", "[fft]") {
    auto signal = kiln::to_gpu({1.0, 0.0, 0.0, 0.0});
    const auto delay = kiln::to_gpu({0.0, 2.0, 0.0, 0.0});
    const auto convolve = [&] { signal.assign(fft::irfft(fft::rfft(signal) * fft::rfft(delay))); };
    const kiln::graph g = kiln::graph::record(convolve);
    // So many other plans push these out of the cache.
    for (std::int64_t length = 5; length < 40; ++length) fft::rfft(kiln::ones({length}));
    g.launch();
    g.launch();
    {
        const kiln::batch_scope batch;
        convolve();
    }
    CHECK(allclose(signal, kiln::to_gpu({0.0, 0.0, 0.0, 8.0})));
}

TEST_CASE("a stack of tiny products is one of kiln's own kernels", "[matmul]") {
    const auto a = counting<float>({300, 2, 2});
    CHECK(launches_in([&] { CHECK_ELEMENTS(matmul(a, a)(1), 46, 55, 66, 79); }) == 1);
}

TEST_CASE("Hermitian transforms, frequencies and shifts are NumPy's", "[fft]") {
    const auto z = input<complex>("z");
    const auto x = input("x");
    check_as_numpy("hfft", fft::hfft(z));
    check_as_numpy("hfft_odd_forward", fft::hfft(z, {.n = 5, .axis = 1, .norm = fft::norm::forward}));
    check_as_numpy("ihfft", fft::ihfft(x));
    check_as_numpy("ihfft_ortho", fft::ihfft(x, {.n = 4, .axis = 0, .norm = fft::norm::ortho}));
    check_as_numpy("fftshift", fft::fftshift(x));
    check_as_numpy("ifftshift_last", fft::ifftshift(x, -1));
    CHECK_ELEMENTS(fft::fftfreq(4, 0.5), 0, 0.5, -1, -0.5);
    CHECK_ELEMENTS(fft::fftfreq<float>(5, 0.2), 0, 1, 2, -2, -1);
    CHECK_ELEMENTS(fft::rfftfreq(5, 0.2), 0, 1, 2);
    CHECK(fft::fftshift(kiln::empty({0, 3})).shape() == kiln::shape{0, 3});
    CHECK(fft::fftshift(x(0, 0, 0)).item() == x(0, 0, 0).item());
    CHECK_REFUSED(kiln::value_error, "fftfreq: there are 0 points", fft::fftfreq(0));
    CHECK_REFUSED(kiln::value_error, "rfftfreq: the spacing is 0", fft::rfftfreq(4, 0));
    CHECK_REFUSED(kiln::index_error, "fftshift: axis 3 is out of range", fft::fftshift(x, 3));
}

TEST_CASE("a plane wave transforms to one peak, whatever its extents", "[fft][broad]") {
    const auto [rows, columns] = GENERATE(std::pair{37, 50}, std::pair{640, 515}, std::pair{5, 70'001});
    const auto angle =
        2 * std::numbers::pi *
        (2.0 * kiln::arange(rows)(all, newaxis) / rows + 7.0 * kiln::arange(columns) / columns);
    const kiln::gpu_array<float> wave = astype<float>(cos(angle));
    auto spectrum = fft::rfft2(wave, {.norm = fft::norm::forward});
    CHECK(max(abs(fft::irfft2(spectrum, {.s = {rows, columns}, .norm = fft::norm::forward}) - wave)).item() <
          1e-5);
    CHECK(max(abs(fft::fft2(wave, {.norm = fft::norm::forward})(all, slice{0, columns / 2 + 1}) - spectrum))
              .item() < 1e-6);
    spectrum(2, 7) -= 0.5F;
    CHECK(max(abs(spectrum)).item() < 1e-6);
}

// Its test puts empty files of their names first on the library path.
TEST_CASE("without the host's libraries, matmul still works and the rest name their packages", "[.without]") {
    check_as_numpy("a@b", matmul(input("a"), input("b")));
    CHECK_REFUSED(kiln::unsupported, "LAPACK was not found. Install OpenBLAS (Debian's package libopenblas0)",
                  linalg::inv(kiln::eye(2)));
    CHECK_REFUSED(kiln::unsupported, "libfftw3-double3", fft::rfft(kiln::eye(2)));
    CHECK_REFUSED(kiln::unsupported, "libfftw3-single3", fft::rfft(kiln::eye<float>(2)));
}

#ifdef KILN_HAS_MATH_LIBRARIES

TEST_CASE("a library's failure is given in words", "[nvidia]") {
    const kiln::detail::cufft_library cufft{CUDA_VERSION / 1000};
    const kiln::detail::cusolver_library cusolver{CUDA_VERSION / 1000};
    CHECK_REFUSED(kiln::cuda_error, "fft: cuFFT failed with status 16 (not supported)",
                  cufft.check(CUFFT_NOT_SUPPORTED, "fft"));
    CHECK_REFUSED(kiln::out_of_memory, "(allocation failed)", cufft.check(CUFFT_ALLOC_FAILED, "fft"));
    CHECK_REFUSED(kiln::cuda_error, "(not supported)", cusolver.check(CUSOLVER_STATUS_NOT_SUPPORTED, "svd"));
    CHECK_REFUSED(kiln::cuda_error, "cuSOLVER failed with status 31",
                  cusolver.check(CUSOLVER_STATUS_INVALID_WORKSPACE, "svd"));
}

TEST_CASE("kiln's numbers for cuBLAS are those of its header", "[nvidia]") {
    using own = kiln::detail::cublas_library;
    using kiln::detail::dtype;
    CHECK(std::vector<int>{own::success, own::allocation_failed, own::as_is, own::transposed, own::in_float,
                           own::in_double, own::in_tf32, own::default_algorithm,
                           own::no_narrow_partial_sums} ==
          std::vector<int>{CUBLAS_STATUS_SUCCESS, CUBLAS_STATUS_ALLOC_FAILED, CUBLAS_OP_N, CUBLAS_OP_T,
                           CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_64F, CUBLAS_COMPUTE_32F_FAST_TF32,
                           CUBLAS_GEMM_DEFAULT, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION});
    std::vector<int> types;
    for (const dtype type : {dtype::f16, dtype::bf16, dtype::f32, dtype::f64, dtype::c64, dtype::c128})
        types.push_back(kiln::detail::cuda_type(type));
    CHECK(types == std::vector<int>{CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F});
}

TEST_CASE("NVIDIA's libraries have every function that kiln looks up", "[nvidia]") {
    constexpr int newest = CUDA_VERSION / 1000;
    CHECK(kiln::detail::cublas_library{newest}.status_name(CUBLAS_STATUS_ALLOC_FAILED) ==
          std::string{"CUBLAS_STATUS_ALLOC_FAILED"});
    CHECK_NOTHROW(kiln::detail::cusolver_library{newest});
    CHECK_NOTHROW(kiln::detail::cufft_library{newest});
}

#endif
