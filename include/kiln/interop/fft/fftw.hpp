#pragma once

#include <kiln/interop/fft/fft_request.hpp>
#include <kiln/interop/library/opened_library.hpp>
#include <kiln/runtime/order/context_state.hpp>

namespace kiln::detail {

/// FFTW has a library for each precision. Declared here, so that no header of its is needed.
class fftw_library : opened_library {
public:
    using plan = void*;
    struct dimension {
        std::ptrdiff_t length, input_step, output_step;
    };
    /// Planning by estimate touches no array, and gives the same bits in every run.
    static constexpr unsigned by_estimate = 1U << 6U;

    explicit fftw_library(bool is_double)
        : opened_library(
              "FFTW",
              fmt::format("Debian's package libfftw3-{}3 or its like", is_double ? "double" : "single"),
              std::array<std::string, 1>{is_double ? "libfftw3.so.3" : "libfftw3f.so.3"}),
          prefix_(is_double ? "fftw_" : "fftwf_") {}

    static const fftw_library& for_type(dtype type) {
        if (real_part_of(type) == dtype::f64) {
            static const fftw_library doubles{true};
            return doubles;
        }
        static const fftw_library floats{false};
        return floats;
    }

    /// Only executing a plan is safe on several threads.
    mutable std::mutex planner;

private:
    std::string prefix_;

    template <class Function>
    Function named(const char* stem) const {
        return find<Function>((prefix_ + stem).c_str());
    }

    using real_planner = plan (*)(int rank, const dimension*, int, const dimension*, void* in, void* out,
                                  unsigned);
    using executor = void (*)(plan, void* in, void* out);

public:
    plan (*plan_complex)(int rank, const dimension*, int, const dimension*, void* in, void* out, int sign,
                         unsigned) = named<decltype(plan_complex)>("plan_guru64_dft");
    real_planner plan_from_real = named<real_planner>("plan_guru64_dft_r2c");
    real_planner plan_to_real = named<real_planner>("plan_guru64_dft_c2r");
    executor run_complex = named<executor>("execute_dft");
    executor run_from_real = named<executor>("execute_dft_r2c");
    executor run_to_real = named<executor>("execute_dft_c2r");
    void (*destroy)(plan) = named<decltype(destroy)>("destroy_plan");
};

/// The transform of one contiguous line into another. Copies share the plan.
class fftw_line_plan {
public:
    /// Both lines must start on a multiple of this, for FFTW's vector instructions.
    static constexpr std::size_t alignment = 16;

    fftw_line_plan(const context_state&, fft_kind kind, dtype precision, std::int64_t length)
        : fftw_(&fftw_library::for_type(precision)), key_(kind, precision, length) {
        const fftw_library::dimension line{length, 1, 1};
        // They only show the planner that the lines are aligned, and apart.
        alignas(64) static std::array<std::byte, 128> models;
        void *in = models.data(), *out = &models[64];
        fftw_library::plan made = nullptr;
        {
            const std::lock_guard lock{fftw_->planner};
            made = kind == fft_kind::from_real
                       ? fftw_->plan_from_real(1, &line, 0, nullptr, in, out, fftw_library::by_estimate)
                   : kind == fft_kind::to_real
                       ? fftw_->plan_to_real(1, &line, 0, nullptr, in, out, fftw_library::by_estimate)
                       : fftw_->plan_complex(1, &line, 0, nullptr, in, out,
                                             kind == fft_kind::forward ? -1 : 1, fftw_library::by_estimate);
        }
        if (!made) throw unsupported(fmt::format("fft: FFTW has no plan for {} points", length));
        plan_.reset(made, [fftw = fftw_](fftw_library::plan done) {
            const std::lock_guard lock{fftw->planner};
            fftw->destroy(done);
        });
        run_ = kind == fft_kind::from_real ? fftw_->run_from_real
               : kind == fft_kind::to_real ? fftw_->run_to_real
                                           : fftw_->run_complex;
    }

    bool serves(const context_state&, fft_kind kind, dtype precision, std::int64_t length) const {
        return key_ == std::tuple{kind, precision, length};
    }

    /// Does not scale. A transform to real numbers destroys its source.
    void run(std::byte* source, std::byte* target) const { run_(plan_.get(), source, target); }

private:
    const fftw_library* fftw_;
    std::tuple<fft_kind, dtype, std::int64_t> key_;
    std::shared_ptr<void> plan_;
    void (*run_)(fftw_library::plan, void*, void*) = nullptr;
};

} // namespace kiln::detail
