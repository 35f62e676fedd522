#pragma once

#include <kiln/plan/node_data.hpp>

#include <unordered_map>

namespace kiln::detail {

/// Bounds a rewriter's recursion. A deeper expression is replaced as a whole.
inline constexpr std::int64_t deepest_rewritten = 64;

/// Makes the same calls as some expressions do, on `replace(node)` in place of each node beneath them that is
/// not a call. What the expressions share stays shared.
template <class Replace>
class rewriter {
public:
    explicit rewriter(Replace replace) : replace_(replace) {}

    node_ptr operator()(const node_ptr& source) {
        if (const auto known = done_.find(source.get()); known != done_.end()) return known->second;
        const auto* called = source->as<node::call>();
        if (!called || source->height > deepest_rewritten) return done_[source.get()] = replace_(source);

        std::array<node_ptr, max_arity> operands;
        for (std::size_t i = 0; i < source->arity; ++i)
            operands[i] = (*this)(node_ptr::share(source->operands[i]));
        return done_[source.get()] = make_call(*called->function, {operands.data(), source->arity});
    }

private:
    Replace replace_;
    std::unordered_map<const node*, node_ptr> done_;
};

} // namespace kiln::detail
