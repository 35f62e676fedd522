#pragma once

#include <kiln/core/dtype.hpp>

#include <array>
#include <cstdint>
#include <string_view>

namespace kiln::detail {

inline constexpr std::size_t max_arity = 8;

/// Holds an operation or a reduction that was defined at run time. Nodes and programs keep it alive.
struct definition_owner;
void retain(definition_owner* shared) noexcept;
void release(definition_owner* shared) noexcept;

/// A piece of CUDA source that is written into the kernels that need it.
struct device_helper {
    const char* text;
    std::array<const device_helper*, 4> needs{};
};

/// CUDA source with these placeholders: `$T` is the first parameter's type and `$R` the result's; `$U` is an
/// unsigned type in which arithmetic on $T wraps; `$bits`, `$lowest` and `$highest` describe $R, but a
/// reduction's bounds are those of $T; `$name` is the operation's name.
struct device_code {
    constexpr device_code() = default;
    // The library would count the letters one by one, at a noticeable cost in compile time.
    constexpr device_code(const char* source) : text(source, __builtin_strlen(source)) {}
    constexpr device_code(const char* source, const device_helper& needed) : device_code(source) {
        helper = &needed;
    }

    std::string_view text;
    const device_helper* helper = nullptr;
};

/// About how many instructions a GPU spends on one call, with ordinary operands of 4 bytes.
struct cost {
    constexpr explicit cost(int count) : instructions(count) {}

    /// The calls that this one counts for, where a limit is on the length of a formula. Nearly all count
    /// for 1.
    constexpr int weight() const { return 1 + instructions / 128; }

    int instructions;
};

/// What a planner or a schedule may rely on, beyond a result that depends on the operands alone.
enum class operation_kind : std::uint8_t {
    general,
    /// It is `a / b`, correctly rounded for real numbers.
    division,
    /// The calls at an aligned run of a counter's values have most of their work in common.
    shares_work,
    /// `a + b`, `a - b`, `a * b`, `a && b` and `a ? b : c`.
    addition,
    subtraction,
    multiplication,
    conjunction,
    selection,
    /// `a * a`.
    square,
    /// The operand as another type.
    conversion,
    /// Index a is brought into [0, b) as the index_mode of that name says.
    wrapped_index,
    clamped_index,
    reflected_index,
    symmetric_index,
    /// Whether index a is in [0, b).
    range_test,
    /// The element at offset b from address a.
    gather,
    /// Only gathers its operands, so that a node can have any number. It is never stored, and is no step.
    bundle,
    /// A result of a compound that holds a loop, whose time has no useful bound.
    loop
};

struct compound;

/// An elementwise function for one list of parameter types.
struct operation {
    std::string_view name;
    dtype result;
    std::size_t arity;
    std::array<dtype, max_arity> parameters;
    /// Identifies the operation in every process, which its address does not.
    std::uint64_t fingerprint;
    /// An expression of `a`, `b`, `c` and so on, or statements that return. In a user's function it is the
    /// parameter list and body.
    device_code device;
    void (*host)(const operation& self, const void* const* operands, void* results, std::size_t count);
    /// A user's function is taken to be as costly as a sine.
    detail::cost cost{25};
    operation_kind kind = operation_kind::general;
    definition_owner* owner = nullptr;
    /// If it is one result of that. The compound then has the parameters and the code.
    const compound* part_of = nullptr;
};

/// A reduction for one element type. It lifts each element to a state, combines states in any order, and
/// finishes the last one.
struct reduction {
    static constexpr std::size_t max_state_bytes = 32;
    /// The most elements that one call of `host_fold` takes.
    static constexpr std::size_t max_folded = 1024;

    std::string_view name;
    dtype parameter;
    dtype result;
    std::uint64_t fingerprint;
    /// `lift` also takes the element's row-major position among the reduced axes.
    bool takes_position;
    bool needs_elements;
    /// On the host. The device's state is no larger.
    std::size_t state_bytes;
    /// The members of a struct: `state`, `identity`, `lift`, `combine` and `finish`.
    device_code device;
    /// An operation that the device code calls, if any. It is `$operation` there.
    const operation* uses;

    void (*host_fold)(const reduction& self, const void* values, const std::int64_t* positions,
                      std::size_t count, void* state);
    /// These two work on `count` states side by side. With `starts`, the states hold nothing yet.
    void (*host_accumulate)(const reduction& self, const void* values, const std::int64_t* positions,
                            std::size_t count, void* states, bool starts);
    void (*host_combine)(const reduction& self, void* states, const void* others, std::size_t count);
    void (*host_finish)(const reduction& self, const void* state, std::int64_t count, double option,
                        void* result);
    /// The same as four calls of `host_accumulate`, on values `pitch` elements apart. Null unless it is
    /// quicker.
    void (*host_accumulate_four)(const void* values, std::int64_t pitch, std::size_t count, void* states,
                                 bool starts) = nullptr;
    /// Whether some elements could change a state. Null unless asking is far quicker than folding them.
    bool (*host_may_change)(const void* state, const void* values, std::size_t count) = nullptr;
    /// The bytes of a user's identity. They are `$identity` in the device code.
    std::string_view identity{};
    /// The device code also has `combine_lifted<count>(states)`, which is quicker than combining them in
    /// pairs.
    bool combines_lifted = false;
    definition_owner* owner = nullptr;
};

} // namespace kiln::detail
