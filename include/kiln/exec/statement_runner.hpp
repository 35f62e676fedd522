#pragma once

#include <kiln/exec/cuda/cluster_probe.hpp>
#include <kiln/exec/cuda/launcher.hpp>
#include <kiln/exec/feed.hpp>
#include <kiln/exec/host/accesses.hpp>
#include <kiln/exec/host/contraction_pieces.hpp>
#include <kiln/exec/host/interpreter.hpp>
#include <kiln/exec/look_ahead.hpp>
#include <kiln/plan/traffic.hpp>

namespace kiln::detail {

/// Runs statements, one at a time.
class statement_runner final : executor {
public:
    /// With the launcher of the thread that calls it, unless it is given another.
    explicit statement_runner(launcher* own = nullptr) : own_launcher_(own) {}

    /// `compile_ahead` takes the place of the statement's own look at the kernels that it will need.
    void run(std::span<const assignment> statement, bool are_new, context_state& where,
             const callback<>* compile_ahead = nullptr) {
        begin(where);
        compile_ahead_ = compile_ahead;
        const bool is_small = statement.size() == 1 && statement[0].value->size < survey::large_size;
        if (!is_small || !run_if_flat(statement, are_new)) rewrite_and_run(statement, are_new);
    }

    void feed(std::span<const node_ptr> values, const shape& extents, axis_set walked, context_state& where,
              program_consumer consume) {
        begin(where);
        const clean_up at_exit{simplifier_};
        if (survey::finds_chance(values, *this)) values = simplifier_.rewrite(values, folds());
        planner_.feed(values, extents, walked, *this, [&](const program& code) { consume(code, *stream_); });
    }

    /// Whether the last statement has launched anything.
    bool has_launched() const { return has_launched_; }

    /// For callers to build a statement in without allocating.
    std::vector<assignment> statement_buffer;

private:
    struct clean_up {
        simplifier& held;
        ~clean_up() { held.clear(); }
    };

    launcher& kernels() const { return own_launcher_ ? *own_launcher_ : per_thread<launcher>::get(); }

    void begin(context_state& where) {
        has_launched_ = false;
        stream_ = &stream_for(where);
        to_look_ahead_in_ = {};
        compile_ahead_ = nullptr;
    }

    bool run_if_flat(std::span<const assignment> statement, bool are_new) {
        // A profile wants the bytes of a program.
        if (stream_->context.is_host() || statement.size() != 1 || is_watching() ||
            !flat_.read(statement[0], are_new))
            return false;
        kernels().run(flat_, *stream_, [this] { compile_the_rest(); });
        return true;
    }

    [[gnu::noinline]] void rewrite_and_run(std::span<const assignment> statement, bool are_new) {
        if (!survey::finds_chance(statement, *this)) return plan(statement, are_new);
        if (transcript* notes = kernels().notes) notes->has_looked_closely = true;
        const clean_up at_exit{simplifier_};
        statement = simplifier_.rewrite(statement, folds());
        if (!run_if_flat(statement, are_new)) plan(statement, are_new);
    }

    void plan(std::span<const assignment> statement, bool are_new) {
        to_look_ahead_in_ = statement;
        are_new_ = are_new;
        planner_.run(statement, are_new, *this);
    }

    /// At a statement's first new kernel.
    [[gnu::cold]] void compile_the_rest() {
        const auto statement = std::exchange(to_look_ahead_in_, {});
        if (compile_ahead_) return (*std::exchange(compile_ahead_, nullptr))();
        if (statement.empty()) return;
        look_ahead notes{stream_->context, kernels().limits_for(stream_->context)};
        notes.add(statement, are_new_);
        notes.compile();
    }

    node_ptr temporary(dtype type, const shape& extents, std::string_view) override {
        return make_array("evaluate", type, extents, context{stream_->context});
    }

    void run(const program& kernel) override {
        if (stream_->context.is_host()) {
            // It may throw after it has written some elements.
            has_launched_ = true;
            run_on_host(kernel);
        } else {
            kernels().run(kernel, *stream_, has_launched_, [this] { compile_the_rest(); });
        }
        has_launched_ = true;
    }

    void run_routine(const node::routine& call, std::span<const node* const> operands,
                     const node& result) override {
        call.run(call, operands, result);
    }

    void run_pass(const fed_pass& pass, const program& code, std::span<const node* const> results) override {
        pass.run(code, results, *stream_);
        has_launched_ = true;
    }

    void run_on_host(const program& kernel) {
        const auto launch = [this](const program& piece) {
            list_accesses(piece, accesses_);
            if (is_watching() && !active_recorder) bytes_of_next_work = traffic_of(piece);
            launch_on_host(
                *stream_, accesses_, [](const program& code) { interpreter{code}.run(); }, piece);
        };
        const std::optional<contraction> found = contraction::in(kernel, schedule_limits{}.small_points);
        found && !kernel.spans_rows() ? contraction_pieces{kernel, *found, *this, launch}.run()
                                      : launch(kernel);
    }

    bool run_if_stencil(const program& kernel) override {
        const bool has_run =
            kernels().run_if_stencil(kernel, *stream_, has_launched_, [this] { compile_the_rest(); });
        has_launched_ = has_launched_ || has_run;
        return has_run;
    }

    std::int64_t stencil_threshold() const override {
        const context_state& where = stream_->context;
        return where.is_host() ? std::numeric_limits<std::int64_t>::max()
                               : kernels().limits_for(where).small_points;
    }

    fold_policy folds() const override {
        const context_state& where = stream_->context;
        if (!where.is_host()) return families::rows::policy_for(kernels().limits_for(where));
        fold_policy on_host = families::rows::policy_for({.largest_cluster = 1});
        on_host.is_worth_streaming = nullptr;
        return on_host;
    }

    bool narrows_folds_for(const program& code, std::int64_t longest_row) override {
        context_state& where = stream_->context;
        if (!where.is_cluster_confirmed && families::rows::may_need_cluster(code)) ask_largest_cluster(where);
        return folds().longest_row < longest_row;
    }

    launcher* own_launcher_;
    const callback<>* compile_ahead_ = nullptr;
    flat_statement flat_;
    simplifier simplifier_;
    planner planner_;
    stream_state* stream_ = nullptr;
    bool has_launched_ = false;
    std::span<const assignment> to_look_ahead_in_;
    bool are_new_ = false;
    std::vector<access> accesses_;
};

} // namespace kiln::detail
