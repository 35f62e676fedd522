#pragma once

#include <kiln/exec/cuda/schedule.hpp>
#include <kiln/exec/cuda/signature.hpp>
#include <kiln/jit/kernel_cache.hpp>

namespace kiln::detail {

/// The kernels that one thread has used, so that a warm launch writes no source and takes no shared lock.
class kernel_table {
public:
    /// `key` has been started with the program, and `variant` holds whatever else decides the source that
    /// `write` gives.
    template <class Write>
    const loaded_kernel& find(context_state& where, signature& key, const kernel_form& form,
                              std::string_view variant, Write write) {
        key.drop_details();
        key.add_bytes_of(form);
        key.add(variant);
        if (const auto known = kernels_.find(key.text()); known != kernels_.end()) return *known->second;
        const loaded_kernel& kernel = kernel_cache::of(where).get(write());
        kernels_.emplace(key.text(), &kernel);
        return kernel;
    }

private:
    std::map<std::string, const loaded_kernel*, std::less<>> kernels_;
};

} // namespace kiln::detail
