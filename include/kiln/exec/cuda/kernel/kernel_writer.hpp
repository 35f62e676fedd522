#pragma once

#include <kiln/exec/cuda/kernel/argument_writer.hpp>
#include <kiln/exec/cuda/kernel/code_size.hpp>
#include <kiln/exec/cuda/kernel/schedule.hpp>
#include <kiln/exec/cuda/kernel/text.hpp>

namespace kiln::detail {

inline kernel_source generated_source(const std::string& name, std::string_view settings,
                                      const definition_writer& definitions, const std::string& body) {
    // Without contraction each operation rounds as it does alone, so fusing never changes a value.
    kernel_source source{name,
                         fmt::format("{}{}{}", settings, definitions.text(), body),
                         {"--std=c++17", "--device-as-default-execution-space", "--fmad=false"}};
    // This hides textures and the runtime's types, which only the user's functions could want.
    if (!definitions.has_users_code()) source.options.emplace_back("--minimal");
    return source;
}

/// Gathers the generated pieces of one kernel, by the name of the placeholder that each fills. In them inputs
/// are x0, x1, ..., scalars s0, steps v0 and outputs y0. It starts with the form and the arguments, and a
/// family's writer adds the rest.
class kernel_writer {
public:
    const program& code;
    const kernel_form& form;
    definition_writer definitions;

    kernel_writer(const program& whole, const schedule& plan)
        : code(whole), form(plan.form), definitions(least_cost_called(whole, plan.points_per_thread())) {
        set_form(plan);
        argument_writer members{form, definitions};
        list_arguments(members, plan, code, false);
        set("argument_members", members.text());
        for (const char* may_stay_empty : {"input_members", "loads", "more_attributes", "before_wait"})
            set(may_stay_empty, "");
    }

    void set(std::string_view part, const auto& text) { parts_[part] = fmt::to_string(text); }

    /// With the parts so far.
    std::string filled(std::string_view text) const { return fill_in(text, parts_); }

    template <class... Arguments>
    void line(std::string_view part, fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
        (parts_[part] += fmt::format(pattern, std::forward<Arguments>(arguments)...)) += '\n';
    }

    std::string_view pattern(std::size_t array) const {
        constexpr std::array<std::string_view, 5> names{"strided", "packed", "repeated", "", "packed"};
        return names.at(static_cast<std::size_t>(form.patterns[array]));
    }

    /// The source of one input's value at a point.
    std::string element_at(std::size_t input, std::string_view point) const {
        return fmt::format("{}args.x{}[{}]", code.inputs[input].is_counter ? "" : "*", input, point);
    }

    template <class Spell>
    std::string call(const step& each, Spell spell) {
        return fmt::format("{}({}){}", definitions.function(*each.function), listed(each.used(), spell),
                           each.part_of() ? fmt::format(".r{}", result_number(*each.function)) : "");
    }

    template <class Spell>
    std::string lift(const output& each, Spell spell) {
        const std::array operands{each.source, each.position};
        return fmt::format("{}::lift({})", definitions.reducer(*each.fold),
                           listed({operands.data(), each.takes_position() ? 2U : 1U}, spell));
    }

    /// Says what the kernel computes, for profilers and error messages.
    std::string kernel_name(std::string_view suffix = {}) const {
        std::vector<std::string_view> words;
        const auto add = [&](std::string_view word) {
            if (std::find(words.begin(), words.end(), word) == words.end()) words.push_back(word);
        };
        for (const step& each : code.steps) {
            if (words.size() < 6) add(each.name());
        }
        for (const output& each : code.outputs) {
            if (each.fold) add(each.fold->name);
        }
        if (!suffix.empty()) words.push_back(suffix);
        if (words.empty()) add(code.inputs.empty() ? "fill" : "copy");
        std::string name = "kiln";
        for (const std::string_view word : words) name += fmt::format("_{}", word);
        return name;
    }

    /// What every kernel starts with, and then these pieces of text, filled in.
    std::string body(std::initializer_list<std::string_view> pieces) {
        set("kernel_name", kernel_name());
        set("bounds",
            form.resident_blocks > 0 ? fmt::format("threads, {}", form.resident_blocks) : "threads");
        set("kernel_head", fill_in(kernel_text::kernel_head, parts_));

        std::string outline{kernel_text::indexing};
        bool has_counter = false;
        program::for_each_array(code, [&](const array_operand& array) { has_counter |= array.is_counter; });
        if (has_counter) outline += kernel_text::counter;
        if (std::find(form.patterns.begin(), form.patterns.end(), access_pattern::aligned) !=
            form.patterns.end())
            outline += kernel_text::aligned_counter;
        for (const std::string_view piece : pieces) outline += piece;
        return fill_in(outline, parts_);
    }

    kernel_source source(const std::string& name, const std::string& whole_body) const {
        return generated_source(name, fill_in(kernel_text::settings, parts_), definitions, whole_body);
    }

    kernel_source finish(std::initializer_list<std::string_view> pieces) {
        return source(kernel_name(), body(pieces));
    }

private:
    void set_form(const schedule& plan) {
        const auto add = [&](std::string_view part, setting given) {
            parts_[part] = !given.is_truth    ? std::to_string(given.value)
                           : given.value != 0 ? "true"
                                              : "false";
        };
        add("rank", code.extents.rank());
        add("kept_rank", code.kept_rank());
        add("threads", form.threads);
        add("resident_blocks", form.resident_blocks);
        add("width", form.width);
        add("unroll", form.unroll);
        add("chunks_stay_in_rows", form.chunks_stay_in_rows);
        add("spares_cache", form.spares_cache);
        parts_["index_type"] = form.has_wide_indices ? "long long" : "int";
        parts_["multiply_high"] = form.has_wide_indices ? "__umul64hi" : "__umulhi";
        plan.list_form(add);
    }

    placeholders parts_;
};

} // namespace kiln::detail
