#pragma once

#include <kiln/exec/accesses.hpp>
#include <kiln/exec/cuda/kernel_arguments.hpp>
#include <kiln/exec/cuda/kernel_table.hpp>
#include <kiln/exec/cuda/scheduler.hpp>
#include <kiln/exec/cuda/source_writer.hpp>
#include <kiln/jit/launch.hpp>

namespace kiln::detail {

/// Launches programs for one thread.
class launcher {
public:
    /// Replaces the device's limits on this thread.
    std::optional<schedule_limits> limits;

    schedule_limits limits_for(const context_state& where) const {
        return limits.value_or(schedule_limits::for_device(where.attributes));
    }

    void run(const program& code, stream_state& stream, bool continues_statement) {
        context_state& where = stream.context;
        const known_launch& known = find_launch(code, where);
        const schedule& plan = known.plan;
        // A kernel that starts where the one before it ended finds that part of its inputs in the cache.
        launch_details details{plan.form.family == kernel_family::elementwise
                                   ? continues_statement && !last_ran_backwards_
                                   : plan.runs_backwards};
        last_ran_backwards_ = details.runs_backwards;

        list_accesses(code, accesses_);
        if (plan.splits > 1) {
            const auto states =
                static_cast<std::size_t>(plan.blocks * (plan.form.threads / plan.lanes) * plan.form.breadth);
            details.partials = allocate_storage(where, states * state_bytes(code), stream);
            details.tickets = stream.zeroed_scratch(static_cast<std::size_t>(plan.tiles) * sizeof(unsigned));
            accesses_.push_back({details.partials.get(), use::write});
            accesses_.push_back({details.tickets.get(), use::write});
        }
        arguments_.pack(code, plan, details);
        void* parameter = arguments_.data();
        const launch_shape size{{static_cast<unsigned>(plan.blocks), 1, 1},
                                {static_cast<unsigned>(plan.form.threads), 1, 1}};
        launch(stream, *known.kernel, size, &parameter, accesses_, known.takes);
    }

private:
    struct known_launch {
        std::string key;
        schedule plan;
        const loaded_kernel* kernel = nullptr;
        duration takes{};
    };

    /// A loop's statements mostly come with the shapes that they had last time.
    const known_launch& find_launch(const program& code, context_state& where) {
        signature_.restart(code, where);
        signature_.add_geometry(code);
        if (limits) signature_.add_bytes_of(*limits);
        known_launch& known = recent_[(signature_.hash() >> 56U) % recent_.size()];
        if (known.kernel && known.key == signature_.text()) return known;

        const schedule plan = choose_schedule(code, limits_for(where));
        if (plan.blocks > std::numeric_limits<std::int32_t>::max()) {
            throw unsupported(
                fmt::format("a kernel over shape {} needs {} blocks, and CUDA allows 2^31 - 1; work in "
                            "smaller pieces",
                            to_string(code.extents), plan.blocks));
        }
        // The entry matches nothing until it is whole.
        known.kernel = nullptr;
        known.key = signature_.text();
        known.kernel = &kernels_.find(where, signature_, plan.form, {}, [&] {
            return source_writer{code, plan.form}.write();
        });
        known.plan = plan;
        known.takes = duration_of(code);
        return known;
    }

    static duration duration_of(const program& code) {
        const std::int64_t points = code.kept_size() * code.reduced_size() * code.row_length();
        return points <= (1 << 20) / (4 + std::ssize(code.steps)) ? duration::brief : duration::any;
    }

    bool last_ran_backwards_ = false;
    signature signature_;
    std::array<known_launch, 64> recent_;
    kernel_table kernels_;
    kernel_arguments arguments_;
    std::vector<access> accesses_;
};

} // namespace kiln::detail
