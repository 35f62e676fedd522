#pragma once

#include <kiln/algorithm/lambda/bundles.hpp>
#include <kiln/algorithm/lambda/quick_tests.hpp>
#include <kiln/exec/host/compound_runner.hpp>
#include <kiln/rewrite/equal_terms.hpp>
#include <kiln/runtime/order/tracing.hpp>

#include <unordered_map>

namespace kiln::detail {

/// Makes a compound of what lambdas have returned. The nodes that belong inside become its steps, and those
/// that they use become its arguments.
class compound_builder {
public:
    /// For each parameter. Null for a variable that the caller will supply.
    std::vector<node_ptr> arguments;

    compound_builder(const tracing& trace, compound::form is) : trace_(trace) { made_->is = is; }

    void add_parameter(const node_ptr& argument) { add_parameter(argument->type, argument); }

    /// Returns what stands for the parameter in a lambda.
    node_ptr add_variable(dtype type, const shape& extents, node_ptr argument) {
        node_ptr made = make_node(node::variable{}, type, extents, checked_size(trace_.name, extents));
        made->traced_in = trace_.number;
        made->context = argument ? argument->context : nullptr;
        parameters_[made.get()] = add_parameter(type, std::move(argument));
        return held_.emplace_back(std::move(made));
    }

    /// `is_inside` is asked of each node that the steps use, and must hold for all that need a variable.
    void add_block(std::span<const node_ptr> results, std::predicate<const node&> auto is_inside) {
        compound::block& part = made_->blocks.emplace_back();
        steps_.clear();
        calls_.clear();
        for (const node_ptr& root : results) {
            held_.push_back(root);
            for (std::vector<node*> work{root.get()}; !work.empty();) {
                node& next = *work.back();
                if (next.traced_in > trace_.number || (next.traced_in != 0 && !tracing::find(next.traced_in)))
                    refuse_traced_value(trace_.name, next.traced_in);
                if (!find(next) && !is_inside(next)) capture(next);
                if (find(next) || try_step(next, work)) work.pop_back();
            }
            part.results.push_back(*find(*root));
        }
    }

    /// The results have the types of the last block's.
    ref<definition_owner> finish() {
        compound& whole = *made_;
        check_limits();
        if (auto sufficient = whole.has_condition() ? sufficient_for(whole.blocks[0]) : std::nullopt)
            whole.blocks.insert(whole.blocks.begin() + 1, std::move(*sufficient));
        std::uint64_t state = mixed(stable_hash(trace_.name), whole.blocks.size());
        for (const compound::parameter& each : whole.parameters)
            state = stable_hash(name_of(each.type), state);
        const auto add_values = [&](std::span<const value> values) {
            for (const value each : values)
                state = mixed(state, 2U * each.index + (each.from == value::list::steps ? 1U : 0U));
        };
        for (const compound::block& part : whole.blocks) {
            for (const step& each : part.steps) {
                state = mixed(state, each.fingerprint());
                add_values(each.used());
            }
            add_values(part.results);
            state = mixed(state, part.results.size());
        }
        whole.fingerprint = state;
        whole.host = &compound_runner::run;
        for (const value each : whole.blocks.back().results) add_result(each);
        return ref<definition_owner>::adopt(made_.release());
    }

private:
    /// Beyond these, equal scalars share a parameter, so the kernel depends on which are equal.
    static constexpr std::size_t separate_scalars = 128;

    value add_parameter(dtype type, node_ptr argument) {
        const bool is_uniform = argument && (argument->as<scalar_value>() || argument->as<node::address>());
        made_->parameters.push_back({type, is_uniform});
        uniform_count_ += is_uniform ? 1 : 0;
        arguments.push_back(std::move(argument));
        return {value::list::inputs, static_cast<std::uint32_t>(arguments.size() - 1)};
    }

    const value* find(const node& term) const {
        for (const auto* known : {&steps_, &parameters_}) {
            if (const auto found = known->find(&term); found != known->end()) return &found->second;
        }
        return nullptr;
    }

    void capture(node& term) {
        if (const auto* constant = term.as<scalar_value>()) {
            const auto same = std::ranges::find_if(scalars_, [&](const node* other) {
                return other->type == term.type && other->as<scalar_value>()->bytes == constant->bytes;
            });
            if (same != scalars_.end() && uniform_count_ >= separate_scalars)
                return void(parameters_.emplace(&term, parameters_.at(*same)));
            scalars_.push_back(&term);
        } else if (const node* same = term.as<node::leaf>() ? views_.first_like(term) : &term;
                   same != &term) {
            return void(parameters_.emplace(&term, parameters_.at(same)));
        }
        parameters_[&term] = add_parameter(term.type, node_ptr::share(&term));
        check_limits();
    }

    void check_limits() const {
        const auto require = [&](std::size_t count, std::size_t most, std::string_view what) {
            if (count > most) {
                trace_.refuse(trace_.name,
                              fmt::format("uses more than {} {}; take values from a table, or write "
                                          "repeated steps as a for_loop",
                                          most, what));
            }
        };
        require(uniform_count_, compound::most_scalars, "different scalars and tables");
        require(arguments.size() - uniform_count_, compound::most_arrays, "arrays, with its state");
    }

    /// False if it has added operands to the work instead.
    bool try_step(node& term, std::vector<node*>& work) {
        const auto* called = term.as<node::call>();
        if (!called && !only_broadcasts(term)) refuse_role(term);
        std::vector<node*> operands;
        list_operands(term, operands);
        const operation* function = called ? called->function : nullptr;
        const auto* inner = operands[0]->traced_in == trace_.number ? operands[0]->as<node::call>() : nullptr;
        if (const operation* test = called && inner ? exact_test_for(*function, *inner->function) : nullptr) {
            function = test;
            operands[0] = operands[0]->operands[0];
        }

        std::vector<value> used;
        for (node* each : operands) {
            if (const value* known = find(*each)) used.push_back(*known);
        }
        if (used.size() < operands.size()) {
            work.insert(work.end(), operands.rbegin(), operands.rend());
            return false;
        }
        steps_[&term] = !function           ? used[0]
                        : function->part_of ? add_compound(*function, *term.operands[0], used)
                                            : add_call(*function, used);
        return true;
    }

    value add_step(step made) {
        const operation& function = *made.function;
        made_->instructions += instructions_of(function);
        made_->has_users_code = made_->has_users_code || has_users_code(function);
        made_->has_inner_loop = made_->has_inner_loop || function.kind == operation_kind::loop;
        if (function.owner) made_->owners.push_back(ref<definition_owner>::share(function.owner));
        std::vector<step>& steps = made_->blocks.back().steps;
        steps.push_back(std::move(made));
        return {value::list::steps, static_cast<std::uint32_t>(steps.size() - 1)};
    }

    value add_call(const operation& function, std::span<const value> used) {
        step made{&function};
        std::ranges::copy(used, made.arguments.begin());
        return add_step(std::move(made));
    }

    /// As in a program, its results stay together.
    value add_compound(const operation& wanted, const node& bundle, const std::vector<value>& used) {
        const auto [call, is_new] = calls_.try_emplace(&bundle, made_->blocks.back().steps.size());
        for (std::size_t i = 0; is_new && i < wanted.part_of->results.size(); ++i)
            add_step({.function = &wanted.part_of->results[i], .bundled = used});
        return {value::list::steps, static_cast<std::uint32_t>(call->second + result_number(wanted))};
    }

    void add_result(value source) {
        compound& whole = *made_;
        const bool loops = whole.is == compound::form::loop || whole.has_inner_loop;
        whole.results.push_back({.name = trace_.name,
                                 .result = source.from == value::list::inputs
                                               ? whole.parameters[source.index].type
                                               : whole.blocks.back().steps[source.index].type(),
                                 .arity = 1,
                                 .parameters = {},
                                 .fingerprint = mixed(whole.fingerprint, whole.results.size()),
                                 .device = {},
                                 .host = nullptr,
                                 // A loop is taken to make a few dozen turns.
                                 .cost = cost{whole.instructions * (loops ? 32 : 1)},
                                 .kind = loops ? operation_kind::loop : operation_kind::general,
                                 .owner = &whole,
                                 .part_of = &whole});
    }

    /// Whether a view leaves each element where broadcasting would put it.
    static bool only_broadcasts(const node& term) {
        const auto* view = term.as<window>();
        if (!view && !term.as<node::reshape>()) return false;
        const shape& source = term.operands[0]->extents;
        for (int axis = 0; axis < source.rank(); ++axis) {
            if (source[axis] == 1) continue;
            const int place = axis + term.extents.rank() - source.rank();
            if (place < 0 || term.extents[place] != source[axis]) return false;
            if (view && source[axis] > 1 && view->source[axis] != window::source_axis{0, 1, place})
                return false;
        }
        return true;
    }

    [[noreturn]] void refuse_role(const node& term) const {
        const bool reduces = term.as<node::reduce>() || term.as<node::fed>() || term.as<node::routine>();
        trace_.refuse(
            trace_.name,
            fmt::format("{} its state, but runs for each element alone; make each value that it needs a "
                        "part of the state, or write a C++ loop over whole arrays",
                        reduces ? "reduces over" : "slices, reshapes or takes from"));
    }

    const tracing& trace_;
    std::unique_ptr<compound> made_ = std::make_unique<compound>();
    /// Keep the addresses below from being used again.
    std::vector<node_ptr> held_;
    std::unordered_map<const node*, value> parameters_;
    std::vector<const node*> scalars_;
    equal_terms views_;
    std::size_t uniform_count_ = 0;
    /// These two are of the present block. A bundle gives the first step of its call.
    std::unordered_map<const node*, value> steps_;
    std::unordered_map<const node*, std::size_t> calls_;
};

} // namespace kiln::detail
