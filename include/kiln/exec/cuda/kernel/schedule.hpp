#pragma once

#include <kiln/exec/cuda/kernel/argument_list.hpp>
#include <kiln/exec/cuda/kernel/form.hpp>
#include <kiln/exec/cuda/kernel/limits.hpp>
#include <kiln/jit/kernel_source.hpp>

namespace kiln::detail {

/// How a program's points are spread over threads. Each kernel family derives its own.
class schedule {
public:
    /// Two schedules with one name and one form have the same source for one program.
    std::string_view name;
    kernel_form form;
    std::int64_t blocks = 0;
    /// The threads, of all blocks, that step through the points of one reduced result.
    std::int64_t threads_per_result = 1;

    /// In the kernel's order, in which axis i is the program's `axis_order[i]`.
    shape extents;
    per_axis<int> axis_order{{0, 1, 2, 3, 4, 5, 6, 7}};

    /// The family's own part of the form.
    virtual void list_form(form_list) const {}
    /// The family's own arguments.
    virtual void list_geometry(argument_list& list, bool runs_backwards) const = 0;
    /// Declare it inline, or g++ compiles the family into programs that cannot reach it.
    virtual kernel_source write(const program& code) const = 0;

    /// Those that a thread computes without a loop, each from its own copy of the steps.
    virtual int points_per_thread() const { return form.width * form.unroll; }

    /// Whether to start at the end of the arrays, given whether the last kernel left that in the cache.
    virtual bool runs_backwards(bool) const { return false; }

    /// Whether it takes only microseconds, although it has many points.
    virtual bool is_brief() const { return false; }

    /// For explain().
    virtual std::string summary(const program& code) const { return summary_with(code, "", ""); }

protected:
    schedule() = default;
    schedule(std::string_view family, const program& code) : name(family), extents(code.extents) {}
    schedule(const schedule&) = default;
    schedule& operator=(const schedule&) = default;
    ~schedule() = default;

    std::string summary_with(const program& code, std::string_view on_points,
                             std::string_view on_blocks) const {
        return fmt::format("over {}{}{}: {} block{} of {} threads, {}{}", to_string(code.extents), on_points,
                           code.is_reduction() ? fmt::format(", reducing {} to one", code.reduced_size())
                                               : "",
                           blocks, blocks == 1 ? "" : "s", form.threads, on_blocks,
                           form.width > 1 ? fmt::format("vectors of {}", form.width) : "strided");
    }
};

/// The members of a kernel's `arguments`. The operands are those of a program or a flat_statement.
template <std::derived_from<argument_list> List, class Operands>
void list_arguments(List& list, const schedule& plan, const Operands& operands, bool runs_backwards) {
    list.axes("axes", plan.extents);
    plan.list_geometry(list, runs_backwards);
    // A small statement is quicker if the compiler sees that it has one axis.
    constexpr bool is_flat = !std::same_as<Operands, program>;
    static constexpr std::array<int, 1> only_axis{};
    const auto order = is_flat ? only_axis : std::span{plan.axis_order.values}.first(plan.extents.size());
    operands.for_each_input([&](const array_operand& input) { list.array('x', input, order, use::read); });
    operands.for_each_target(
        [&](const array_operand& target) { list.array('y', target, order, use::write); });
    operands.for_each_scalar([&](const scalar_value& constant) { list.scalar('s', constant); });
    if constexpr (!is_flat) {
        const auto list_options = [&](char letter, const auto& owners) {
            for (std::size_t i = 0; i < owners.size(); ++i) {
                if (owners[i].fold) list.option(letter, i, owners[i].option);
            }
        };
        list_options('v', operands.steps);
        list_options('y', operands.outputs);
        for (const indirect_access& each : operands.reached) list.reaches(each);
    }
}

} // namespace kiln::detail
