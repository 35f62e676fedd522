#pragma once

#include <kiln/core/config.hpp>
#include <kiln/exec/cuda/launcher.hpp>
#include <kiln/exec/cuda/recipe.hpp>

namespace kiln::detail {

/// Launches algorithms' kernels for one thread.
class recipe_launcher {
public:
    /// A program with no outputs stands for none.
    void run(const recipe& algorithm, const kernel_form& form, const program& code, stream_state& stream) {
        if (algorithm.blocks > std::numeric_limits<std::int32_t>::max()) {
            throw unsupported(
                fmt::format("{} needs {} blocks, and CUDA allows 2^31 - 1; work in smaller pieces",
                            algorithm.name, algorithm.blocks));
        }
        const bool is_fed = !code.outputs.empty();
        signature_.restart(code, stream.context);
        const loaded_kernel& kernel =
            kernels_.find(stream.context, signature_, form, variant_of(algorithm), [&] {
                return is_fed ? source_writer{code, form}.write(algorithm) : write_alone(algorithm, form);
            });

        if (is_fed) arguments_.pack(code, {form}, {});
        list_accesses(code, accesses_);
        job_.clear();
        for (const job_member& each : algorithm.job) {
            job_.push_back(each.bits);
            accesses_.push_back(each.touches);
        }
        std::array<void*, 2> parameters{job_.data(), arguments_.data()};
        const launch_shape size{{static_cast<unsigned>(algorithm.blocks), 1, 1},
                                {static_cast<unsigned>(form.threads), 1, 1}};
        launch(stream, kernel, size, parameters.data(), accesses_);
    }

private:
    std::string_view variant_of(const recipe& algorithm) {
        const auto add = [&](auto number) {
            variant_.append(reinterpret_cast<const char*>(&number), sizeof number);
        };
        variant_ = algorithm.name;
        variant_ += '\0';
        for (const recipe::constant& each : algorithm.constants) add(each.value);
        for (const recipe::alias& each : algorithm.types) add(each.type);
        if (algorithm.combine) add(algorithm.combine->fingerprint);
        return variant_;
    }

    signature signature_;
    kernel_table kernels_;
    std::string variant_;
    kernel_arguments arguments_;
    std::vector<std::int64_t> job_;
    std::vector<access> accesses_;
};

KILN_API schedule_limits limits_for(const context_state& where) {
    return per_thread<launcher>::get().limits_for(where);
}

KILN_API void launch(const recipe& algorithm, const kernel_form& form, stream_state& stream) {
    launch(algorithm, form, program{}, stream);
}

KILN_API void launch(const recipe& algorithm, const kernel_form& form, const program& code,
                     stream_state& stream) {
    per_thread<recipe_launcher>::get().run(algorithm, form, code, stream);
}

} // namespace kiln::detail
