#pragma once

#include <kiln/algorithm/rewriter.hpp>
#include <kiln/exec/evaluate.hpp>

namespace kiln::detail {

/// Computes the reductions and other stages beneath some values now, so that several passes share them.
inline void settle(std::span<node_ptr> values) {
    rewriter settled{[](const node_ptr& part) {
        if (part->arity == 0) return part;
        if (!part->as<node::address>()) return evaluate(part);
        return part->operands[0]->arity == 0
                   ? part
                   : make_address(evaluate(node_ptr::share(part->operands[0]->operands[0])));
    }};
    std::vector<node_ptr> originals(values.begin(), values.end());
    std::transform(originals.begin(), originals.end(), values.begin(), std::ref(settled));
}

} // namespace kiln::detail
