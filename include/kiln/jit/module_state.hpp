#pragma once

#include <kiln/jit/kernel_state.hpp>

namespace kiln::detail {

/// Finds a module's kernels and variables by their names in the source.
class module_state {
public:
    module_state(context_state& where, program_source source)
        : context(where), source_(std::move(source)), loaded_(loaded_module::build(where, *source_)) {}
    module_state(context_state& where, std::string_view binary) : context(where), loaded_(where, binary) {}

    context_state& context;

    static void check_name(std::string_view name) {
        if (!name.empty() && name.find_first_of(std::string_view{"\0\n\r", 3}) == std::string_view::npos)
            return;
        throw value_error("kernel_module: a name is empty, or holds a line break or a NUL character");
    }

    std::shared_ptr<kernel_state> kernel(std::string_view name) {
        const auto lock = enter();
        if (const auto known = kernels_.find(name); known != kernels_.end()) return known->second;
        check_name(name);
        const std::string symbol = symbol_of_kernel(name);

        const active_context cuda{context.native};
        CUfunction function = nullptr;
        const CUresult result = with_room(
            context, [&] { return cuda->module_function(&function, loaded_.handle, symbol.c_str()); });
        if (result == CUDA_ERROR_NOT_FOUND) refuse_name("kernel", name, loaded_.symbols.kernels);
        cuda->check(result, fmt::format("loading kernel {}", name));
        auto found = std::make_shared<kernel_state>(loaded_, loaded_kernel{function, std::string{name}});
        return kernels_.emplace(name, std::move(found)).first->second;
    }

    storage_ptr global(std::string_view name, std::size_t element_bytes) {
        const auto lock = enter();
        check_name(name);
        const std::string symbol = symbol_among(loaded_.symbols.variables, name).value_or(std::string{name});
        const active_context cuda{context.native};
        CUdeviceptr address = 0;
        std::size_t bytes = 0;
        const CUresult result = cuda->module_global(&address, &bytes, loaded_.handle, symbol.c_str());
        // The second is the driver's answer to the name of a kernel.
        if (result == CUDA_ERROR_NOT_FOUND || result == CUDA_ERROR_INVALID_VALUE)
            refuse_name("variable", name, loaded_.symbols.variables);
        cuda->check(result, fmt::format("finding variable {}", name));
        if (bytes % element_bytes != 0) {
            throw value_error(fmt::format("kernel_module: {} has {} bytes, which are no whole number of "
                                          "elements of {}; ask for the variable's own type",
                                          name, bytes, element_bytes));
        }
        storage_ptr variable = make_foreign_storage(context, memory_kind::device,
                                                    reinterpret_cast<std::byte*>(address), bytes, {});
        share_history(*variable, *loaded_.anchor);
        return variable;
    }

    std::string binary() {
        const auto lock = enter();
        return pack_module(loaded_.program);
    }

private:
    std::unique_lock<std::mutex> enter() {
        context.native.require_same_process();
        return std::unique_lock{mutex_};
    }

    static bool are_same_name(std::string a, std::string b) {
        std::erase(a, ' ');
        std::erase(b, ' ');
        return a == b;
    }

    static std::optional<std::string> symbol_among(const std::vector<std::string>& symbols,
                                                   std::string_view name) {
        std::vector<std::string> matches;
        for (const std::string& each : symbols) {
            if (each == name) return each;
            if (are_same_name(image_symbols::readable(each), std::string{name})) matches.push_back(each);
        }
        if (matches.size() > 1) {
            throw value_error(
                fmt::format("kernel_module: {} is overloaded; ask for one by its symbol, such as "
                            "{} or {}",
                            name, matches[0], matches[1]));
        }
        return matches.empty() ? std::nullopt : std::optional{matches.front()};
    }

    std::string symbol_of_kernel(std::string_view name) {
        for (const auto& [listed, symbol] : loaded_.program.symbols) {
            if (are_same_name(listed, std::string{name})) return symbol;
        }
        if (auto symbol = symbol_among(loaded_.symbols.kernels, name)) return std::move(*symbol);
        return source_ && name.ends_with('>') ? instantiate(name) : std::string{name};
    }

    /// Kernels that were found earlier keep the code from before.
    std::string instantiate(std::string_view name) {
        if (!loaded_.symbols.variables.empty()) {
            throw value_error(fmt::format("kernel_module: compiling {0} now would make a second copy of the "
                                          "module's variables; list it at the start, as {{.templates = "
                                          "{{\"{0}\"}}}}",
                                          name));
        }
        program_source extended = *source_;
        extended.templates.emplace_back(name);
        loaded_ = loaded_module::build(context, extended);
        source_ = std::move(extended);
        return loaded_.program.symbols.back().second;
    }

    [[noreturn]] void refuse_name(std::string_view what, std::string_view name,
                                  const std::vector<std::string>& symbols) const {
        std::string known;
        for (const std::string& each : symbols)
            known += (known.empty() ? "" : ", ") + image_symbols::readable(each);
        throw value_error(fmt::format("kernel_module: there is no {} named {}; {}", what, name,
                                      !loaded_.symbols.are_listed ? "in a fatbin, give the mangled name"
                                      : known.empty()             ? "the module has none"
                                                                  : "the module has " + known));
    }

    std::mutex mutex_;
    /// Nothing for a module from a binary.
    std::optional<program_source> source_;
    loaded_module loaded_;
    std::map<std::string, std::shared_ptr<kernel_state>, std::less<>> kernels_;
};

} // namespace kiln::detail
