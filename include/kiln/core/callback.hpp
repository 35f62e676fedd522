#pragma once

#include <concepts>

namespace kiln::detail {

/// Refers to a function object that outlives it, so that whatever takes one is compiled only once.
template <class... Parameters>
class callback {
public:
    template <std::invocable<Parameters...> Function>
    callback(const Function& function) noexcept
        : function_(&function), call_([](const void* held, Parameters... arguments) {
              (*static_cast<const Function*>(held))(arguments...);
          }) {}

    void operator()(Parameters... arguments) const { call_(function_, arguments...); }

private:
    const void* function_;
    void (*call_)(const void*, Parameters...);
};

} // namespace kiln::detail
