#pragma once

#include <kiln/exec/batch/queued_statement.hpp>

// An error that comes from a flush must say which statement it belongs to.

namespace kiln::detail {

inline std::string outline_of(const node& term, int depth = 3) {
    const auto* called = term.as<node::call>();
    const auto* reduced = term.as<node::reduce>();
    if (term.arity == 0)
        return term.as<scalar_value>() ? "scalar"
                                       : fmt::format("{}{}", name_of(term.type), to_string(term.extents));
    if (!called && !reduced) return outline_of(*term.operands[0], depth);
    std::string operands = depth == 0 ? "..." : outline_of(*term.operands[0], depth - 1);
    for (std::size_t i = 1; i < term.arity && depth > 0; ++i)
        operands += ", " + outline_of(*term.operands[i], depth - 1);
    return fmt::format("{}({})", called ? called->function->name : reduced->function->name, operands);
}

/// The exception that is being handled, with the statements named before its message.
[[gnu::cold]] inline std::exception_ptr blamed_on(std::span<const queued_statement> statements,
                                                  std::string_view whole) {
    const queued_statement& last = statements.back();
    const auto named = [&](const error& cause) {
        const std::string which = statements.size() == 1
                                      ? fmt::format("statement {} of the {},", last.number, whole)
                                      : fmt::format("statements {} to {} of the {}, which end with",
                                                    statements.front().number, last.number, whole);
        return fmt::format("{} {} = {}: {}", which, outline_of(*last.target),
                           outline_of(*formula_builder{}.build(last)), cause.what());
    };
    try {
        throw;
    } catch (const cuda_error& cause) {
        return std::make_exception_ptr(cuda_error{named(cause), cause.code()});
    } catch (const compile_error& cause) {
        return std::make_exception_ptr(compile_error{named(cause)});
    } catch (const out_of_memory& cause) {
        return std::make_exception_ptr(out_of_memory{named(cause)});
    } catch (const unsupported& cause) {
        return std::make_exception_ptr(unsupported{named(cause)});
    } catch (...) {
        return std::current_exception();
    }
}

} // namespace kiln::detail
