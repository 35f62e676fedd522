#pragma once

#include <kiln/core/per_thread.hpp>
#include <kiln/core/window.hpp>
#include <kiln/plan/node.hpp>
#include <kiln/runtime/order/context_state.hpp>

#include <variant>

namespace kiln::detail {

struct definition_owner {
    definition_owner() = default;
    definition_owner(const definition_owner&) = delete;
    definition_owner& operator=(const definition_owner&) = delete;
    virtual ~definition_owner() = default;

    reference_count references;
};

struct scalar_value {
    dtype type;
    alignas(8) std::array<std::byte, 16> bytes;
    /// If it is an address, of that storage.
    const storage* points_into = nullptr;
    /// From 1, for a batch to find it among a launch's arguments.
    std::uint16_t label = 0;
};

struct node {
    /// Elements in memory, or with no storage at all, the numbers of a counter.
    struct leaf {
        storage_ptr memory;
        layout place;
        bool is_counter = false;
    };
    struct call {
        const operation* function;
        ref<definition_owner> owner;
    };
    struct reduce {
        const reduction* function;
        axis_set over;
        double option;
        ref<definition_owner> owner;
    };
    /// The flat operand's elements, in their order, under another shape.
    struct reshape {};
    /// The operand, written to a temporary array first.
    struct store {};
    /// Where the operand's first element is, as a uint64, for operations that reach memory at offsets they
    /// compute. The operand is an array or a store.
    struct address {
        use intent;
    };
    /// Another library's work, which gives a row-major array. Each operand is an array or a store.
    struct routine {
        std::string_view library;
        /// The operands are arrays by then, and none overlaps the result.
        void (*run)(const routine& self, std::span<const node* const> operands, const node& result);
        std::array<std::int64_t, 17> settings;

        bool operator==(const routine&) const = default;
    };
    /// One result of a fed_pass, which is the owner. The operand is a bundle.
    struct fed {
        ref<definition_owner> owner;
        std::size_t result;
    };
    /// What a lambda is called on, in place of elements.
    struct variable {};

    reference_count references;
    std::variant<reshape, store, leaf, scalar_value, call, reduce, window, address, routine, fed, variable>
        role;
    dtype type{};
    shape extents;
    std::int64_t size = 0;
    /// Null when no array is involved.
    context_state* context = nullptr;

    std::array<node*, max_arity> operands{};
    std::size_t arity = 0;
    /// The longest path to a leaf.
    std::int64_t height = 0;
    /// The number of the latest tracing that has a variable beneath it, or 0.
    std::uint64_t traced_in = 0;
    /// Every array beneath is read in row-major order or has one element, so a linear index addresses them
    /// all.
    bool is_flat = true;
    /// Only leaves, scalars and calls that take no bundle, from here down.
    bool is_plain = true;

    /// For KILN_CHECK=stale: where and when an array became one of its operands.
    struct {
        const call_site* site = nullptr;
        std::uint64_t time = 0;
        /// The user wants all beneath it to be read anew.
        bool is_live = false;
    } birth;

    template <class Role>
    const Role* as() const noexcept {
        return std::get_if<Role>(&role);
    }
    std::span<node* const> inputs() const noexcept { return {operands.data(), arity}; }

    bool is_call_of(operation_kind kind) const noexcept {
        const auto* called = as<call>();
        return called && called->function->kind == kind;
    }
    bool is_bundle() const noexcept { return is_call_of(operation_kind::bundle); }

    /// The next to lower, given a bit for each that is done; max_arity after the last. Going down the longest
    /// path first keeps few values alive at a time.
    std::size_t tallest_operand_outside(unsigned done) const noexcept {
        std::size_t best = max_arity;
        for (std::size_t i = 0; i < arity; ++i) {
            if ((done >> i & 1U) != 0) continue;
            if (best == max_arity || operands[i]->height > operands[best]->height) best = i;
        }
        return best;
    }
};

template <class Role>
node_ptr make_node(Role role, dtype type, const shape& extents, std::int64_t size) {
    node_ptr made = node_ptr::adopt(recycler<node>::take());
    made->references.restart();
    made->role.emplace<Role>(std::move(role));
    made->type = type;
    made->extents = extents;
    made->size = size;
    made->context = nullptr;
    made->arity = 0;
    made->height = 0;
    made->traced_in = 0;
    made->birth = {};
    made->is_flat = true;
    made->is_plain = std::is_same_v<Role, node::leaf> || std::is_same_v<Role, scalar_value> ||
                     std::is_same_v<Role, node::call>;
    return made;
}

inline node_ptr make_leaf(node::leaf elements, dtype type, const shape& extents, std::int64_t size,
                          context_state* owner) {
    const bool is_flat = size == 0 || is_row_major(extents, elements.place.strides);
    node_ptr made = make_node(std::move(elements), type, extents, size);
    made->context = owner;
    made->is_flat = is_flat;
    return made;
}

[[noreturn]] inline void refuse_devices(std::string_view operation, const context_state& a,
                                        const context_state& b) {
    throw value_error(
        fmt::format("{}: the operands are on different devices, {} and {}; move one with kiln::copy",
                    operation, to_string(a.device), to_string(b.device)));
}

/// The device that two parts of a statement share. Either may have none.
inline context_state* common_context(std::string_view operation, context_state* a, context_state* b) {
    if (a && b && a != b && a->device != b->device) refuse_devices(operation, *a, *b);
    return a ? a : b;
}

void note_birth(node& made);

inline void attach(std::string_view operation, node& parent, node_ptr operand) {
    if (is_watching(stale_check) && is_in_memory(*operand)) [[unlikely]]
        note_birth(parent);
    parent.context = common_context(operation, parent.context, operand->context);
    parent.height = std::max(parent.height, operand->height + 1);
    parent.traced_in = std::max(parent.traced_in, operand->traced_in);
    parent.is_plain = parent.is_plain && operand->is_plain;
    parent.operands[parent.arity++] = operand.detach();
}

/// The axes that a request reduces, and the shape that it leaves.
inline std::pair<axis_set, shape> reduced_shape(std::string_view operation, const shape& source,
                                                const reduction_request& request) {
    const axis_set over =
        request.over ? axis_set::of(operation, *request.over, source.rank()) : axis_set::first(source.rank());
    shape extents;
    for (int axis = 0; axis < source.rank(); ++axis) {
        if (!over.contains(axis) || request.keeps_axes)
            extents.push_back(over.contains(axis) ? 1 : source[axis]);
    }
    return {over, extents};
}

/// What a node takes one result of, with a bundle for its operand: a compound or a fed_pass. Else null.
inline const definition_owner* shared_work_of(const node& value) {
    if (const auto* part = value.as<node::fed>()) return part->owner.get();
    const auto* called = value.as<node::call>();
    return called && called->function->part_of ? called->owner.get() : nullptr;
}

inline std::size_t bytes_in(const node& value) {
    return static_cast<std::size_t>(value.size) * bytes_of(value.type);
}

/// Null for all but an array. An empty view of one may still have its storage.
inline storage* storage_of(const node& value) {
    const auto* array = value.as<node::leaf>();
    return array ? array->memory.get() : nullptr;
}

/// What a store stands for. A computed operand is itself the stage, so that its other uses read it too.
inline const node& stage_behind(const node& value) {
    return value.as<node::store>() && value.operands[0]->arity > 0 ? *value.operands[0] : value;
}

/// The value as a row-major temporary, made anew in each statement.
inline node_ptr make_store(const node_ptr& value) {
    node_ptr made = make_node(node::store{}, value->type, value->extents, value->size);
    attach("store", *made, value);
    return made;
}

/// A copy, for the caller to attach operands to.
inline node_ptr without_operands(const node& original) {
    node_ptr made = make_node(node::reshape{}, original.type, original.extents, original.size);
    made->role = original.role;
    made->is_flat = original.is_flat;
    made->is_plain = original.is_plain;
    return made;
}

inline node_ptr make_address(const node_ptr& array, use intent = use::read) {
    node_ptr made = make_node(node::address{intent}, dtype::u64, {}, 1);
    attach("address", *made, array);
    return made;
}

} // namespace kiln::detail
