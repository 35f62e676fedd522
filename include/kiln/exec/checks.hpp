#pragma once

#include <kiln/exec/evaluate.hpp>
#include <kiln/ops/reductions.hpp>
#include <kiln/plan/overlap.hpp>
#include <kiln/runtime/transfer/copy.hpp>
#include <kiln/runtime/watch/write_log.hpp>

#include <set>

// What KILN_CHECK looks for in a statement.

namespace kiln::detail {

/// Calls `visit` once on each node of some values. It returns whether to go on to the node's operands.
inline void for_each_term(std::vector<const node*> waiting, auto visit) {
    std::set<const node*> seen;
    while (!waiting.empty()) {
        const node* next = waiting.back();
        waiting.pop_back();
        if (seen.insert(next).second && visit(*next))
            waiting.insert(waiting.end(), next->inputs().begin(), next->inputs().end());
    }
}

[[gnu::cold]] inline void warn_of_stale_terms(const std::vector<const node*>& values) {
    for_each_term(values, [](const node& term) {
        if (term.birth.is_live) return false;
        for (const node* operand : term.inputs()) {
            storage* memory = storage_of(*operand);
            if (!memory || operand->size == 0 || !term.birth.site) continue;
            const call_site* written = write_log::shared().find_since(
                memory->history, term.birth.time, [&](const write_log::part& part) {
                    return may_overlap(operand->extents, elements_of(*operand), part.extents,
                                       {part.type, false, memory, part.place});
                });
            static std::mutex mutex;
            static auto* const reported = new std::set<std::pair<const call_site*, const call_site*>>;
            const std::lock_guard lock{mutex};
            if (!written || !reported->emplace(written, users_line()).second) continue;
            fmt::print(stderr,
                       "kiln: {}: this evaluates an expression from {}, but an array in it has been written "
                       "since, at {}. It reads the new elements; eval it before the write to keep the old, "
                       "or mark it with .live()\n",
                       users_line()->text(), term.birth.site->text(), written->text());
        }
        return true;
    });
}

[[gnu::cold]] inline void log_writes(std::span<const assignment> statement,
                                     const std::vector<const node*>& values) {
    for (const assignment& each : statement) {
        if (const storage* memory = storage_of(*each.target); memory && each.target->size > 0)
            write_log::shared().note(memory->history, {{each.target->extents, elements_of(*each.target).place,
                                                        each.target->type}});
    }
    for_each_term(values, [](const node& term) {
        const auto* address = term.as<node::address>();
        if (const storage* memory =
                address && address->intent == use::write ? storage_of(*term.operands[0]) : nullptr)
            write_log::shared().note(memory->history, std::nullopt);
        return true;
    });
}

/// Looks for NaN, with statements of its own.
class nan_search {
public:
    /// Whether the current statement is to be checked. A graph's and a lambda's cannot wait.
    static bool is_wanted() {
        return is_watching(nan_check) && !is_searching && !active_recorder && !active_tracing;
    }

    /// In the arrays and the scalars beneath the values.
    static bool finds_any_beneath(const std::vector<const node*>& values) {
        bool is_found = false;
        for_each_term(values, [&](const node& term) {
            const auto* constant = term.as<scalar_value>();
            const operation* test = is_found ? nullptr : test_for(term.type);
            if (test && constant) {
                const void* bytes = constant->bytes.data();
                test->host(*test, &bytes, &is_found, 1);
            } else if (test && is_in_memory(term)) {
                is_found = first_in(term).has_value();
            }
            return !is_found;
        });
        return is_found;
    }

    /// Its position in row-major order.
    static std::optional<std::int64_t> first_in(const node& array) {
        const operation* test = test_for(array.type);
        if (!test || array.size == 0) return std::nullopt;
        struct restore {
            ~restore() { is_searching = false; }
        } const at_exit;
        is_searching = true;
        node_ptr operand = node_ptr::share(const_cast<node*>(&array));
        const node_ptr flags = make_call(*test, {&operand, 1});
        const auto reduced = [&]<class T>(const reduction& function, T result) {
            const node_ptr stored = evaluate(make_reduction(function, flags, {}));
            copy_memory(region_of(*stored), host_region(&result, sizeof result), sizeof result,
                        host_side::any_and_finished);
            return result;
        };
        if (!reduced(reduction_for<reductions::any_of<bool>>, false)) return std::nullopt;
        return reduced(reduction_for<reductions::argmax<bool>>, std::int64_t{});
    }

    [[noreturn]] static void report(std::string_view maker, const shape& extents, std::int64_t position) {
        shape index = extents;
        for (int axis = extents.rank() - 1; axis >= 0; position /= extents[axis--])
            index[axis] = position % extents[axis];
        throw value_error(fmt::format(
            "KILN_CHECK=nan: {}: {} makes a NaN from inputs that have none, first at element {} of shape {}",
            users_line()->text(), maker, to_string(index), to_string(extents)));
    }

private:
    struct holds_nan {
        static constexpr definition is{
            "holds_nan",
            type_rule::promoted,
            cost{1},
            {.real = "(float)a != (float)a", .complex = "a.re != a.re || a.im != a.im"}};
        template <class T>
        static bool host(T a) {
            if constexpr (complex_number<T>)
                return std::isnan(a.real()) || std::isnan(a.imag());
            else
                return std::isnan(static_cast<double>(a));
        }
    };

    static const operation* test_for(dtype type) {
        for (const operation* each : {&operation_for<holds_nan, half>, &operation_for<holds_nan, bfloat16>,
                                      &operation_for<holds_nan, float>, &operation_for<holds_nan, double>,
                                      &operation_for<holds_nan, std::complex<float>>,
                                      &operation_for<holds_nan, std::complex<double>>}) {
            if (each->parameters[0] == type) return each;
        }
        return nullptr;
    }

    static inline thread_local bool is_searching = false;
};

/// Calls `run`, which runs or queues the statement, with the checks that are on.
[[gnu::cold]] inline void run_checked(std::span<const assignment> statement, bool are_new, callback<> run) {
    const watched_call call;
    // Another thread may just have ended the last profile.
    if (!current_call) return run();
    std::vector<const node*> values;
    for (const assignment& each : statement) values.push_back(each.value);
    if (is_watching(stale_check)) {
        warn_of_stale_terms(values);
        log_writes(are_new ? statement.first(0) : statement, values);
    }
    // The inputs may be overwritten.
    const bool seeks_nan = nan_search::is_wanted() && (are_new || !nan_search::finds_any_beneath(values));
    {
        struct restore {
            bool outer = std::exchange(current_call->notes_own_writes, true);
            ~restore() { current_call->notes_own_writes = outer; }
        } const at_exit;
        run();
    }
    for (std::size_t i = 0; seeks_nan && i < statement.size(); ++i) {
        const std::optional<std::int64_t> first = nan_search::first_in(*statement[i].target);
        if (first && !(are_new && nan_search::finds_any_beneath(values)))
            nan_search::report("this statement", statement[i].target->extents, *first);
    }
}

} // namespace kiln::detail
