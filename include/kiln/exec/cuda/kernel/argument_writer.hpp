#pragma once

#include <kiln/exec/cuda/kernel/argument_list.hpp>
#include <kiln/exec/cuda/kernel/definition_writer.hpp>
#include <kiln/exec/cuda/kernel/form.hpp>

namespace kiln::detail {

/// The declarations of a struct's members, a line each.
class argument_writer final : public argument_list {
public:
    argument_writer(const kernel_form& form, definition_writer& definitions)
        : form_(form), definitions_(definitions) {}

    const std::string& text() const { return text_; }

    void numbers(std::initializer_list<number> members) override {
        std::string names;
        for (const number& each : members) (names += names.empty() ? "" : ", ") += each.name;
        declare("long long " + names);
    }

    void table(std::string_view name, std::span<const std::int64_t> entries) override {
        declare(fmt::format("long long {}[{}]", name, entries.size()));
    }
    void axes(std::string_view name, const shape&) override { declare(fmt::format("axis {}[rank]", name)); }
    void pointer(std::string_view declaration, const region&, use) override { declare(declaration); }
    void scratch(std::string_view declaration, std::size_t) override { declare(declaration); }
    void zeroed_scratch(std::string_view declaration, std::size_t) override { declare(declaration); }

    void array(char letter, const array_operand& operand, std::span<const int>, use) {
        const bool is_aligned = form_.patterns[arrays_++] == access_pattern::aligned;
        const std::string counter = is_aligned ? "aligned_counter " : "counter ";
        declare((operand.is_counter ? counter : "array<" + definitions_.type(operand.type) + "> ") +
                next_name(letter));
    }

    void scalar(char letter, const scalar_value& constant) {
        declare(fmt::format("alignas(8) {} {}", definitions_.type(constant.type), next_name(letter)));
    }

    void option(char letter, std::size_t index, double) {
        declare(fmt::format("double option_{}{}", letter, index));
    }

    void reaches(const indirect_access&) {}

private:
    void declare(std::string_view member) { (text_ += member) += ";\n"; }

    /// x0, x1, and then y0.
    std::string next_name(char letter) {
        number_ = letter == std::exchange(letter_, letter) ? number_ + 1 : 0;
        return letter + std::to_string(number_);
    }

    const kernel_form& form_;
    definition_writer& definitions_;
    std::string text_;
    std::size_t arrays_ = 0;
    char letter_ = 0;
    int number_ = 0;
};

} // namespace kiln::detail
