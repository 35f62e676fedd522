#pragma once

#include <kiln/core/format.hpp>
#include <kiln/exec/cuda/kernel/compound_text.hpp>
#include <kiln/ops/device_types.hpp>

#include <limits>
#include <set>

namespace kiln::detail {

/// Writes the types, helpers, operations and reductions that a kernel uses, each once and after what it
/// needs.
class definition_writer {
public:
    definition_writer() = default;
    /// Operations that cost so many instructions or more are called, and not inlined.
    explicit definition_writer(int least_called) : least_called_(least_called) {}

    const std::string& text() const { return text_; }
    bool has_users_code() const { return has_users_code_; }

    /// These define their argument if it is new, and return its name in the source.
    std::string type(dtype wanted) {
        const device_type& spelling = device_type_of(wanted);
        include(spelling.definition);
        return std::string(spelling.name);
    }

    std::string function(const operation& wanted) {
        if (wanted.part_of) return function(*wanted.part_of);
        std::string name = fmt::format("op_{}{}", wanted.name, suffix_of(wanted));
        if (!defined_.insert(wanted.fingerprint).second) return name;

        std::string parameters;
        for (std::size_t i = 0; i < wanted.arity; ++i) {
            parameters += fmt::format("{}{} {}", i > 0 ? ", " : "", type(wanted.parameters[i]), letter(i));
        }
        const std::string body =
            wanted.owner ? call_of_users(wanted)
                         : expand(wanted.device, describe(wanted.name, wanted.parameters[0], wanted.result));
        // The name of a user's function may hold the word.
        const bool is_expression = wanted.owner || body.find("return") == std::string::npos;
        if (wanted.cost.instructions >= least_called_) text_ += "__noinline__ ";
        text_ +=
            fill_in(is_expression ? "$R $name($parameters) { return $body; }\n\n"
                                  : "$R $name($parameters) {\n    $body\n}\n\n",
                    {{"R", type(wanted.result)}, {"name", name}, {"parameters", parameters}, {"body", body}});
        return name;
    }

    std::string function(const compound& wanted) {
        std::string name = fmt::format("op_{}_{:016x}", wanted.results[0].name, wanted.fingerprint);
        if (!defined_.insert(wanted.fingerprint).second) return name;
        const std::string own = text_of_compound(wanted, name, *this);
        text_ += own;
        return name;
    }

    std::string reducer(const reduction& wanted) {
        std::string name =
            fmt::format("{}_of_{}{}", wanted.name, name_of(wanted.parameter), suffix_of(wanted));
        if (!defined_.insert(wanted.fingerprint).second) return name;

        placeholders values = describe(wanted.name, wanted.parameter, wanted.result);
        // A reduction's bounds are those of its elements: the result may be a position.
        values["lowest"] = device_type_of(wanted.parameter).lowest;
        values["highest"] = device_type_of(wanted.parameter).highest;
        for (const char byte : wanted.identity)
            values["identity"] += fmt::format("{},", static_cast<unsigned char>(byte));
        if (wanted.uses) values["operation"] = function(*wanted.uses);
        const std::string members = expand(wanted.device, values);
        text_ += fill_in("struct $name {\n    $members\n};\n\n", {{"name", name}, {"members", members}});
        return name;
    }

private:
    static char letter(std::size_t parameter) { return static_cast<char>('a' + parameter); }

    /// Keeps apart two of the user's functions that have one name.
    template <class Definition>
    static std::string suffix_of(const Definition& wanted) {
        return wanted.owner ? fmt::format("_{:016x}", wanted.fingerprint) : "";
    }

    /// Defines the user's function. The braces in the call refuse a parameter that cannot hold its argument.
    std::string call_of_users(const operation& wanted) {
        has_users_code_ = true;
        include(&device_standard_names);
        const std::string name = fmt::format("users_{}{}", wanted.name, suffix_of(wanted));
        const std::string result = type(wanted.result);
        const bool is_narrow = wanted.result == dtype::f16 || wanted.result == dtype::bf16;
        text_ +=
            fmt::format("{} {}\n#line 1 \"{}\"\n{}\n#line 1 \"the call of {}\"\n",
                        is_narrow ? "float" : result, name, wanted.name, wanted.device.text, wanted.name);
        std::string arguments;
        for (std::size_t i = 0; i < wanted.arity; ++i)
            arguments += fmt::format("{}{{{}}}", i > 0 ? ", " : "", letter(i));
        return fmt::format("({}){}({})", result, name, arguments);
    }

    placeholders describe(std::string_view name, dtype parameter, dtype result) {
        return {{"name", std::string(name)},
                {"T", type(parameter)},
                {"R", type(result)},
                {"U", bytes_of(parameter) > 4 ? "unsigned long long" : "unsigned"},
                {"bits", std::to_string(8 * bytes_of(result))},
                {"lowest", std::string(device_type_of(result).lowest)},
                {"highest", std::string(device_type_of(result).highest)}};
    }

    std::string expand(const device_code& code, const placeholders& values) {
        include(code.helper);
        return fill_in(code.text.substr(code.text.starts_with('\n') ? 1 : 0), values);
    }

    // Helpers are told apart by their text: each shared library has its own copy of them.
    void include(const device_helper* helper) {
        if (!helper || !included_.insert(helper->text).second) return;
        for (const device_helper* needed : helper->needs) include(needed);
        text_ += fmt::format("{}\n", helper->text + 1);
    }

    int least_called_ = std::numeric_limits<int>::max();
    std::string text_;
    bool has_users_code_ = false;
    std::set<std::uint64_t> defined_;
    std::set<std::string_view> included_;
};

} // namespace kiln::detail
