#pragma once

#include <kiln/exec/cuda/kernel/schedule.hpp>
#include <kiln/exec/cuda/signature.hpp>
#include <kiln/jit/kernel_cache.hpp>

namespace kiln::detail {

/// Turns a signature that was started with a program into the identity of its kernel.
inline void add_form(signature& key, const schedule& plan) {
    key.drop_details();
    key.add(plan.name);
    key.add_bytes_of(plan.form);
    plan.list_form([&](std::string_view, setting given) { key.add_number(given.value); });
}

/// The kernels that one thread has used, so that a warm launch writes no source and takes no shared lock.
class kernel_table {
public:
    /// `key` has been started with the program.
    const loaded_kernel& find(context_state& where, signature& key, const program& code, const schedule& plan,
                              callback<> before_compiling) {
        add_form(key, plan);
        if (const auto known = kernels_.find(key.text()); known != kernels_.end()) return *known->second;
        const kernel_source source = plan.write(code);
        kernel_cache& shared = kernel_cache::of(where);
        const loaded_kernel* kernel = shared.find(source);
        if (!kernel) {
            before_compiling();
            kernel = &shared.get(source);
        }
        kernels_.emplace(key.text(), kernel);
        return *kernel;
    }

private:
    std::map<std::string, const loaded_kernel*, std::less<>> kernels_;
};

} // namespace kiln::detail
