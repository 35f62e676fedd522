#pragma once

#include <kiln/plan/node_data.hpp>

#include <vector>

namespace kiln::detail {

inline constexpr operation bundle_operation{.name = "bundle",
                                            .result = dtype::boolean,
                                            .arity = max_arity,
                                            .parameters = {},
                                            .fingerprint = 1,
                                            .device = {},
                                            .host = nullptr,
                                            .cost = cost{0},
                                            .kind = operation_kind::bundle};

/// Its shape is that to which the values broadcast. There is at least one.
inline node_ptr make_bundle(std::string_view operation, std::vector<node_ptr> values) {
    // The user should hear of the function, and not of a bundle.
    broadcast_of(operation, {}, values);
    context_state* owner = nullptr;
    for (const node_ptr& each : values) owner = common_context(operation, owner, each->context);
    do {
        std::vector<node_ptr> groups;
        for (std::span rest{values}; !rest.empty();) {
            const std::span group = rest.first(std::min(rest.size(), max_arity));
            groups.push_back(make_call(bundle_operation, group));
            rest = rest.subspan(group.size());
        }
        values = std::move(groups);
    } while (values.size() > 1);
    return values[0];
}

/// Appends a node's operands, with each bundle's values in its place.
inline void list_operands(const node& parent, std::vector<node*>& list) {
    for (node* each : parent.inputs()) each->is_bundle() ? list_operands(*each, list) : list.push_back(each);
}

} // namespace kiln::detail
