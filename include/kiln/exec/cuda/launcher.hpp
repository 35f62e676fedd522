#pragma once

#include <kiln/core/hash.hpp>
#include <kiln/exec/accesses.hpp>
#include <kiln/exec/cuda/kernel_arguments.hpp>
#include <kiln/exec/cuda/kernel_table.hpp>
#include <kiln/exec/cuda/scheduler.hpp>
#include <kiln/exec/cuda/source_writer.hpp>
#include <kiln/jit/launch.hpp>

#include <cstring>

namespace kiln::detail {

/// Launches programs for one thread.
class launcher {
public:
    /// Replaces the device's limits on this thread.
    void set_limits(const std::optional<schedule_limits>& limits) {
        limits_ = limits;
        recent_programs_ = recent_statements_ = {};
    }

    schedule_limits limits_for(const context_state& where) const {
        return limits_.value_or(schedule_limits::for_device(where.attributes));
    }

    void run(const program& code, stream_state& stream, bool continues_statement) {
        context_state& where = stream.context;
        signature_.restart(code, where);
        signature_.add_geometry(code);
        known_launch& known = slot_for(recent_programs_, signature_.text());
        if (!known.matches(signature_.text(), where)) prepare(known, signature_.text(), code, where);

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
        start(known, stream);
    }

    void run(const flat_statement& statement, stream_state& stream) {
        context_state& where = stream.context;
        known_launch& known = slot_for(recent_statements_, statement.key());
        if (!known.matches(statement.key(), where)) {
            statement.lower(lowered_);
            signature_.restart(lowered_, where);
            prepare(known, statement.key(), lowered_, where);
        }
        list_accesses(statement, accesses_);
        arguments_.pack(statement, known.plan);
        start(known, stream);
    }

private:
    /// A loop's statements mostly come with the shapes that they had last time.
    struct known_launch {
        /// Null until the entry is whole.
        const context_state* context = nullptr;
        std::string key;
        const loaded_kernel* kernel = nullptr;
        duration takes{};
        schedule plan;

        bool matches(std::string_view wanted, const context_state& where) const {
            return context == &where && key == wanted;
        }
    };
    /// A prime number of them, so that every bit of a hash counts.
    using recent_launches = std::array<known_launch, 67>;

    /// Keys are whole words. std::hash would add a twentieth to a small statement's work.
    static known_launch& slot_for(recent_launches& recent, std::string_view key) {
        std::uint64_t state = hash_seed;
        for (std::size_t at = 0; at < key.size(); at += sizeof state) {
            std::uint64_t word = 0;
            std::memcpy(&word, key.data() + at, sizeof word);
            state = hash_step(state, word);
        }
        return recent[state % recent.size()];
    }

    /// The signature must have been started with the program.
    void prepare(known_launch& known, std::string_view key, const program& code, context_state& where) {
        known.context = nullptr;
        known.key = key;
        known.plan = choose_schedule(code, limits_for(where));
        if (known.plan.blocks > std::numeric_limits<std::int32_t>::max()) {
            throw unsupported(
                fmt::format("a kernel over shape {} needs {} blocks, and CUDA allows 2^31 - 1; work in "
                            "smaller pieces",
                            to_string(code.extents), known.plan.blocks));
        }
        known.kernel = &kernels_.find(where, signature_, known.plan.form, {}, [&] {
            return source_writer{code, known.plan.form}.write();
        });
        known.takes = duration_of(code);
        known.context = &where;
    }

    static duration duration_of(const program& code) {
        const std::int64_t points = code.kept_size() * code.reduced_size() * code.row_length();
        return points <= (1 << 20) / (4 + std::ssize(code.steps)) ? duration::brief : duration::any;
    }

    void start(const known_launch& known, stream_state& stream) {
        void* parameter = arguments_.data();
        const launch_shape size{{static_cast<unsigned>(known.plan.blocks), 1, 1},
                                {static_cast<unsigned>(known.plan.form.threads), 1, 1}};
        launch(stream, *known.kernel, size, &parameter, accesses_, known.takes);
    }

    std::optional<schedule_limits> limits_;
    bool last_ran_backwards_ = false;
    signature signature_;
    program lowered_;
    recent_launches recent_programs_;
    recent_launches recent_statements_;
    kernel_table kernels_;
    kernel_arguments arguments_;
    std::vector<access> accesses_;
};

} // namespace kiln::detail
