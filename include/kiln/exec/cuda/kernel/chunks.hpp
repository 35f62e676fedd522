#pragma once

#include <kiln/exec/cuda/kernel/kernel_writer.hpp>

// For families whose threads read a chunk of each input, and then compute its points one by one.

namespace kiln::detail {
namespace kernel_text {

inline constexpr std::string_view reading = R"(template <int count>
struct inputs {
    $input_members
};

template <int count>
__forceinline__ inputs<count> read(const arguments& args, const pack<point, count>& chunk) {
    constexpr access packed = count == width ? access::packed : strided;
    inputs<count> in;
    $loads
    return in;
}

)"sv;

inline constexpr std::string_view computing = R"(template <int count>
__forceinline__ void compute(const arguments& args, const pack<point, count>& chunk, const inputs<count>& in) {
    $output_packs
#pragma unroll
    for (int i = 0; i < count; ++i) {
        $steps
    }
    $stores
}

)"sv;

} // namespace kernel_text

inline void declare_input(kernel_writer& out, std::size_t input) {
    out.line("input_members", "pack<{}, count> x{};", out.definitions.type(out.code.inputs[input].type),
             input);
}

/// `read` loads the input at those points.
inline void write_input(kernel_writer& out, std::size_t input, std::string_view points = "chunk") {
    declare_input(out, input);
    out.line("loads", "in.x{0} = load<{1}>(args.x{0}, {2});", input, out.pattern(input), points);
}

inline std::string spelled_in_chunk(value used) {
    switch (used.from) {
    case value::list::inputs: return fmt::format("in.x{}.at[i]", used.index);
    case value::list::scalars: return fmt::format("args.s{}", used.index);
    default: return fmt::format("v{}", used.index);
    }
}

/// Each is lifted if it is reduced, and else kept and stored.
inline void write_outputs(kernel_writer& out, std::string (*spelling)(value)) {
    const program& code = out.code;
    for (std::size_t i = 0; i < code.outputs.size(); ++i) {
        const output& each = code.outputs[i];
        if (each.fold) {
            out.line("steps", "lifted.y{} = {};", i, out.lift(each, spelling));
            continue;
        }
        out.line("output_packs", "pack<{}, count> y{};", out.definitions.type(code.type_of(each.source)), i);
        out.line("steps", "y{}.at[i] = {};", i, spelling(each.source));
        out.line("stores", "store<{1}>(args.y{0}, chunk, y{0});", i, out.pattern(code.inputs.size() + i));
    }
}

/// The steps at point i of a chunk, and then the outputs.
inline void write_steps(kernel_writer& out) {
    out.set("steps", text_of_steps(out.code.steps, out.definitions, spelled_in_chunk));
    write_outputs(out, spelled_in_chunk);
}

} // namespace kiln::detail
