#pragma once

#include "kernel_interface.hpp"

#include <sstream>
#include <vector>

namespace stand_in {

/// CUDA source rewritten for g++. It goes by the text, so a variable's declaration must start its own line,
/// and kernels must be outside namespaces and headers.
class translation {
public:
    std::string text;
    /// The symbols, as PTX would list them.
    std::string listing{image_header::listing_start};

    /// Only a user's module gets variables and the rarer built-ins.
    translation(const std::string& source, const std::string& file_name,
                const std::vector<std::string>& templates) {
        const bool is_users = file_name != "kernel.cu";
        text = std::string{"#include <module_exports.hpp>\n"} +
               (is_users ? "#include <user_built_ins.hpp>\n" : "") + "namespace device {\n#line 1 \"" +
               file_name + "\"\n";
        std::istringstream lines{source};
        for (std::string line; std::getline(lines, line);) {
            if (is_users) note_variable(line);
            text += rewritten(line) + '\n';
        }
        for (std::size_t at = 0; (at = source.find("__global__", at)) != std::string::npos; ++at) {
            const std::size_t start = source.find_last_of(";}", at) + 1;
            if (!contains(source.substr(start, at - start), "template <"))
                export_kernel(kernel_name_after(source, at), cluster_blocks_after(source, at));
        }
        for (std::size_t i = 0; i < templates.size(); ++i) {
            text += "constexpr auto " + symbol_of_template(i) + " = " + templates[i] + ";\n";
            export_kernel(symbol_of_template(i));
        }
        text += R"(extern "C" __attribute__((visibility("default"))) const ::stand_in::variable_entry )"
                "stand_in_variables[]{" +
                variables_ + "{}};\n}\n";
    }

    static std::string symbol_of_template(std::size_t index) { return "instance_" + std::to_string(index); }

private:
    static bool contains(std::string_view whole, std::string_view part) {
        return whole.find(part) != std::string_view::npos;
    }

    /// The name before the first parenthesis from `position` on that is not an attribute's.
    static std::string kernel_name_after(const std::string& source, std::size_t position) {
        for (;;) {
            const std::size_t end = source.find('(', position);
            const std::size_t start = source.find_last_of(" \n)", end) + 1;
            std::string name = source.substr(start, end - start);
            if (!name.ends_with("__")) return name;
            position = end + 1;
            for (int depth = 1; depth > 0; ++position)
                depth += static_cast<int>(source.at(position) == '(') -
                         static_cast<int>(source.at(position) == ')');
        }
    }

    /// As an expression. The attribute must be on the line where the kernel starts.
    static std::string cluster_blocks_after(const std::string& source, std::size_t position) {
        const std::size_t attribute = source.find("__cluster_dims__(", position);
        if (attribute >= source.find('\n', position)) return "1";
        const std::size_t start = source.find('(', attribute) + 1;
        return source.substr(start, source.find(',', start) - start);
    }

    static std::string rewritten(const std::string& line) {
        if (contains(line, "asm(") || contains(line, "asm volatile")) return {};
        constexpr std::string_view dynamic = "extern __shared__ ";
        if (!contains(line, dynamic)) return line;
        const std::size_t type = line.find(dynamic) + dynamic.size();
        const std::size_t end = line.find("[]", type);
        const std::size_t name = line.rfind(' ', end);
        const std::string pointer = line.substr(type, name - type) + '*';
        return pointer + line.substr(name, end - name) + " = (" + pointer + ")dynamic_shared_memory;";
    }

    void note_variable(const std::string& line) {
        const std::size_t start = std::min(line.find_first_not_of(' '), line.size());
        std::string head = line.substr(start, line.find_first_of("[=;") - start);
        const bool is_constant = head.starts_with("__constant__ ");
        if ((!is_constant && !head.starts_with("__device__ ")) || contains(head, "(")) return;
        head.erase(head.find_last_not_of(' ') + 1);
        const std::string name = head.substr(head.rfind(' ') + 1);
        variables_ +=
            "{\"" + name + "\", &" + name + ", sizeof " + name + (is_constant ? ", true}, " : ", false}, ");
        listing += (is_constant ? ".const .b8 " : ".global .b8 ") + name + ";\n";
    }

    void export_kernel(const std::string& name, const std::string& cluster_blocks = "1") {
        text += "STAND_IN_EXPORT(" + name + ", " + cluster_blocks + ") STAND_IN_EXPORT_PARAMETERS(" + name +
                ")\n";
        listing += ".entry " + name + "(\n";
    }

    std::string variables_;
};

} // namespace stand_in
