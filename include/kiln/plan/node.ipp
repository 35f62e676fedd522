#pragma once

#include <kiln/core/config.hpp>
#include <kiln/plan/node_data.hpp>
#include <kiln/runtime/order/stream_state.hpp>
#include <kiln/runtime/watch/write_log.hpp>

#include <cstring>

namespace kiln::detail {

KILN_API void retain(definition_owner* shared) noexcept { shared->references.add(); }

KILN_API void release(definition_owner* shared) noexcept {
    if (shared->references.drop()) delete shared;
}

KILN_API void retain(node* shared) noexcept { shared->references.add(); }

// An expression may be deeper than the stack, so this walks down and back up through the dying nodes' own
// operand slots.
KILN_API void release(node* shared) noexcept {
    if (!shared->references.drop()) return;
    node* parent = nullptr;
    for (node* dying = shared; dying;) {
        if (dying->arity > 0) {
            node*& slot = dying->operands[--dying->arity];
            if (!slot->references.drop()) continue;
            node* child = std::exchange(slot, parent);
            parent = std::exchange(dying, child);
        } else {
            dying->role = node::reshape{};
            recycler<node>::give(dying);
            dying = parent;
            if (dying) parent = dying->operands[dying->arity];
        }
    }
}

KILN_API const shape& shape_of(const node& value) noexcept { return value.extents; }

KILN_API std::int64_t size_of(const node& value) noexcept { return value.size; }

KILN_API dtype type_in(const node& value) noexcept { return value.type; }

KILN_API context context_of(const node& value) {
    return value.context ? context{*value.context} : context::current();
}

KILN_API bool is_in_memory(const node& value) noexcept {
    const auto* elements = value.as<node::leaf>();
    return elements && !elements->is_counter;
}

KILN_API bool is_contiguous(const node& value) noexcept { return is_in_memory(value) && value.is_flat; }

KILN_API strides strides_of(const node& array) {
    return std::span{array.as<node::leaf>()->place.strides.values.data(), array.extents.size()};
}

KILN_API region region_of(const node& array) noexcept {
    if (array.size == 0) return {};
    const node::leaf& elements = *array.as<node::leaf>();
    const std::size_t width = bytes_of(array.type);
    return {elements.memory.get(),
            address_of(elements.memory.get()) + static_cast<std::size_t>(elements.place.offset) * width,
            static_cast<std::size_t>(array.size) * width};
}

KILN_API const node_ptr& empty_node(dtype type) {
    static const auto* const empties = [] {
        auto* made = new std::array<node_ptr, dtype_count>;
        for (std::size_t i = 0; i < dtype_count; ++i) {
            (*made)[i] = make_leaf({{}, row_major({0})}, static_cast<dtype>(i), {0}, 0, nullptr);
        }
        return made;
    }();
    return (*empties)[static_cast<std::size_t>(type)];
}

template <auto Allocate>
node_ptr allocate_array(std::string_view operation, dtype type, const shape& extents, const context& owner) {
    const std::int64_t size = checked_size(operation, extents);
    context_state& state = state_of(owner);
    storage_ptr memory = Allocate(state, checked_bytes(operation, size, bytes_of(type)), stream_for(state));
    return make_leaf({std::move(memory), row_major(extents)}, type, extents, size, &state);
}

KILN_API node_ptr make_array(std::string_view operation, dtype type, const shape& extents,
                             const context& owner) {
    return allocate_array<allocate_storage>(operation, type, extents, owner);
}

KILN_API node_ptr make_empty(std::string_view operation, dtype type, const shape& extents,
                             const context& owner) {
    return allocate_array<allocate_own_storage>(operation, type, extents, owner);
}

KILN_API node_ptr make_scalar(dtype type, const void* value) {
    scalar_value held{type, {}};
    std::memcpy(held.bytes.data(), value, bytes_of(type));
    return make_node(held, type, {}, 1);
}

KILN_API node_ptr make_counter(std::string_view operation, const shape& extents) {
    // The strides of too large a shape would overflow.
    checked_size(operation, extents);
    return make_counter(operation, extents, row_major(extents));
}

KILN_API node_ptr make_counter(std::string_view operation, const shape& extents, const layout& place) {
    return make_leaf({{}, place, true}, dtype::i64, extents, checked_size(operation, extents), nullptr);
}

KILN_API void note_birth(node& made) { made.birth = {users_line(), write_log::shared().now()}; }

KILN_API node_ptr marked_live(const node_ptr& value) {
    if (!is_watching(stale_check) || value->arity == 0) return value;
    node_ptr marked = without_operands(*value);
    for (node* each : value->inputs()) attach("live", *marked, node_ptr::share(each));
    marked->birth.is_live = true;
    return marked;
}

KILN_API shape broadcast_of(std::string_view operation, shape extents, std::span<const node_ptr> values) {
    for (const node_ptr& each : values) extents = broadcast(operation, extents, each->extents);
    checked_size(operation, extents);
    return extents;
}

KILN_API node_ptr make_call(const operation& function, std::span<node_ptr> operands) {
    node_ptr made = make_node(node::call{&function, ref<definition_owner>::share(function.owner)},
                              function.result, operands[0]->extents, operands[0]->size);
    for (const node_ptr& operand : operands.subspan(1)) {
        if (operand->extents.empty() || operand->extents == made->extents) continue;
        made->extents = broadcast(function.name, made->extents, operand->extents);
        made->size = checked_size(function.name, made->extents);
    }
    made->is_plain = function.kind != operation_kind::bundle;
    for (node_ptr& operand : operands) {
        made->is_flat =
            made->is_flat && operand->is_flat && (operand->size == made->size || operand->size == 1);
        attach(function.name, *made, std::move(operand));
    }
    return made;
}

KILN_API node_ptr make_reduction(const reduction& function, node_ptr operand,
                                 const reduction_request& request) {
    const shape& source = operand->extents;
    const auto [over, extents] = reduced_shape(function.name, source, request);
    for (int axis = 0; axis < source.rank() && function.needs_elements; ++axis) {
        if (over.contains(axis) && source[axis] == 0) {
            throw shape_error(
                fmt::format("{}: axis {} of shape {} is empty, so there is no answer; check the size first",
                            function.name, axis, to_string(source)));
        }
    }
    node_ptr made =
        make_node(node::reduce{&function, over, request.option, ref<definition_owner>::share(function.owner)},
                  function.result, extents, checked_size(function.name, extents));
    attach(function.name, *made, std::move(operand));
    return made;
}

} // namespace kiln::detail
