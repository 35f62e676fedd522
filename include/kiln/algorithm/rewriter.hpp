#pragma once

#include <kiln/exec/evaluate.hpp>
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
        // The new calls will not remember the writes so far.
        if (is_watching(stale_check)) check_for_stale(*source);
        return remade(source);
    }

private:
    node_ptr remade(const node_ptr& source) {
        if (const auto known = done_.find(source.get()); known != done_.end()) return known->second;
        const auto* called = source->as<node::call>();
        if (!called || source->height > deepest_rewritten) return done_[source.get()] = replace_(source);

        std::array<node_ptr, max_arity> operands;
        for (std::size_t i = 0; i < source->arity; ++i)
            operands[i] = remade(node_ptr::share(source->operands[i]));
        node_ptr made = make_call(*called->function, {operands.data(), source->arity});
        made->birth.is_live = source->birth.is_live;
        return done_[source.get()] = std::move(made);
    }

    Replace replace_;
    std::unordered_map<const node*, node_ptr> done_;
};

} // namespace kiln::detail
