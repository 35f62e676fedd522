#pragma once

#include <kiln/exec/cuda/schedule.hpp>
#include <kiln/exec/cuda/signature.hpp>
#include <kiln/jit/kernel_cache.hpp>

namespace kiln::detail {

/// The kernels that one thread has used, so that a warm launch writes no source and takes no shared lock.
class kernel_table {
public:
    /// `variant` holds whatever else decides the source that `write` gives.
    template <class Write>
    const loaded_kernel& find(context_state& where, const program& code, const kernel_form& form,
                              std::string_view variant, Write write) {
        signature_.restart(code, where);
        signature_.add_bytes_of(form);
        signature_.add(variant);
        key_ = signature_.text();
        if (const auto known = kernels_.find(key_); known != kernels_.end()) return *known->second;
        const loaded_kernel& kernel = kernel_cache::of(where).get(write());
        kernels_.emplace(key_, &kernel);
        return kernel;
    }

private:
    signature signature_;
    std::string key_;
    std::unordered_map<std::string, const loaded_kernel*> kernels_;
};

} // namespace kiln::detail
