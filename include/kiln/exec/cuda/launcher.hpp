#pragma once

#include <kiln/core/hash.hpp>
#include <kiln/exec/cuda/families/recipes/family.hpp>
#include <kiln/exec/cuda/kernel/argument_packer.hpp>
#include <kiln/exec/cuda/kernel_table.hpp>
#include <kiln/exec/cuda/scheduler.hpp>
#include <kiln/jit/launch.hpp>
#include <kiln/plan/flat_statement.hpp>
#include <kiln/plan/traffic.hpp>

#include <cstring>

namespace kiln::detail {

/// Launches one thread's generated kernels: those of statements, and the algorithms' recipes.
class launcher {
public:
    /// Takes down the launches of statements while it is set.
    transcript* notes = nullptr;

    void set_limits(const std::optional<schedule_limits>& limits) {
        limits_ = limits;
        for (recent_launches* recent : {&recent_programs_, &recent_statements_}) {
            for (known_launch& each : *recent) each.context = nullptr;
        }
    }

    const std::optional<schedule_limits>& given_limits() const { return limits_; }

    schedule_limits limits_for(const context_state& where) const {
        return limits_.value_or(schedule_limits::for_device(where));
    }

    void run(const program& code, stream_state& stream, bool continues_statement,
             callback<> before_compiling) {
        context_state& where = stream.context;
        signature_.restart(code, where);
        signature_.add_geometry(code);
        known_launch& known = slot_for(recent_programs_, signature_.text());
        if (!known.matches(signature_.text(), where))
            prepare(known, signature_.text(), code, where, before_compiling);

        const schedule& plan = common_part(*known.plan);
        // A kernel that starts where the one before it ended finds that part of its inputs in the cache.
        last_ran_backwards_ = plan.runs_backwards(continues_statement && !last_ran_backwards_);
        accesses_.clear();
        start(*known.kernel, plan, code, stream,
              {.runs_backwards = last_ran_backwards_, .takes = known.takes});
    }

    /// The program is not collapsed.
    bool run_if_stencil(const program& whole, stream_state& stream, bool continues_statement,
                        callback<> before_compiling) {
        const auto plan = families::stencil::schedule::choose(whole, stencil_, limits_for(stream.context));
        if (!plan) return false;
        signature_.restart(stencil_.code, stream.context);
        const loaded_kernel& kernel = kernel_for(stencil_.code, *plan, stream.context, before_compiling);
        last_ran_backwards_ = plan->runs_backwards(continues_statement && !last_ran_backwards_);
        accesses_.clear();
        start(kernel, *plan, stencil_.code, stream, {.runs_backwards = last_ran_backwards_});
        return true;
    }

    void run(const flat_statement& statement, stream_state& stream, callback<> before_compiling) {
        context_state& where = stream.context;
        known_launch& known = slot_for(recent_statements_, statement.key());
        if (!known.matches(statement.key(), where)) {
            statement.lower(lowered_);
            signature_.restart(lowered_, where);
            prepare(known, statement.key(), lowered_, where, before_compiling);
        }
        accesses_.clear();
        start(*known.kernel, common_part(*known.plan), statement, stream, {.takes = known.takes});
    }

    /// A program with no outputs stands for none.
    void run(const recipe& algorithm, const kernel_form& form, const program& code, stream_state& stream) {
        const families::recipes::schedule plan{algorithm, form, code};
        signature_.restart(code, stream.context);
        const loaded_kernel& kernel = kernel_for(code, plan, stream.context, [] {});
        accesses_.assign(algorithm.reached.begin(), algorithm.reached.end());
        argument_packer job{stream, accesses_, form.has_wide_indices};
        plan.list_job(job);
        start(kernel, plan, code, stream, {.job = job.words()});
    }

private:
    struct launch_details {
        bool runs_backwards = false;
        duration takes = duration::any;
        /// A recipe's first parameter.
        std::span<argument_word> job{};
    };

    /// A loop's statements mostly come with the shapes that they had last time.
    struct known_launch {
        /// Null until the entry is whole.
        const context_state* context = nullptr;
        std::string key;
        const loaded_kernel* kernel = nullptr;
        duration takes{};
        std::optional<any_schedule> plan;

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

    /// These two need the signature to have been started with the program.
    void prepare(known_launch& known, std::string_view key, const program& code, context_state& where,
                 callback<> before_compiling) {
        known.context = nullptr;
        known.key = key;
        known.kernel =
            &kernel_for(code, common_part(known.plan.emplace(choose_schedule(code, limits_for(where)))),
                        where, before_compiling);
        known.takes = common_part(*known.plan).is_brief() ? duration::brief : duration_of(code);
        known.context = &where;
    }

    const loaded_kernel& kernel_for(const program& code, const schedule& plan, context_state& where,
                                    callback<> before_compiling) {
        if (plan.blocks > std::numeric_limits<std::int32_t>::max()) {
            throw unsupported(fmt::format(
                "the {} kernel{} needs {} blocks, and CUDA allows 2^31 - 1; work in smaller pieces",
                plan.name, code.outputs.empty() ? "" : " over shape " + to_string(code.extents),
                plan.blocks));
        }
        return kernels_.find(where, signature_, code, plan, before_compiling);
    }

    static duration duration_of(const program& code) {
        return code.points() <= (1 << 23) / (4 + std::ssize(code.steps)) ? duration::brief : duration::any;
    }

    /// The arguments add to `accesses_`.
    template <class Operands>
    void start(const loaded_kernel& kernel, const schedule& plan, const Operands& operands,
               stream_state& stream, const launch_details& details) {
        if (notes) notes->launches.emplace_back();
        argument_packer arguments{stream, accesses_, plan.form.has_wide_indices, notes};
        list_arguments(arguments, plan, operands, details.runs_backwards);
        const launch_shape size{{static_cast<unsigned>(plan.blocks), 1, 1},
                                {static_cast<unsigned>(plan.form.threads), 1, 1}};
        if (notes) {
            notes->finish_launch(kernel, size, details.takes, arguments.words(), accesses_);
            notes->has_looked_closely = notes->has_looked_closely || plan.form.width > 1;
        }
        if constexpr (std::same_as<Operands, program>) {
            if (is_watching() && !active_recorder && details.job.empty())
                bytes_of_next_work = traffic_of(operands);
        }
        if (details.job.empty())
            launch_generated(stream, kernel, size, arguments.words(), {}, accesses_, details.takes);
        else
            launch_generated(stream, kernel, size, details.job, arguments.words(), accesses_, details.takes);
    }

    std::optional<schedule_limits> limits_;
    bool last_ran_backwards_ = false;
    signature signature_;
    program lowered_;
    families::stencil::neighbourhood stencil_;
    recent_launches recent_programs_;
    recent_launches recent_statements_;
    kernel_table kernels_;
    std::vector<access> accesses_;
};

} // namespace kiln::detail
