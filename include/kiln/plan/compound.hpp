#pragma once

#include <kiln/plan/program.hpp>

namespace kiln::detail {

/// A function that a user's lambdas have built from other operations. It has an operation for each result, so
/// that nodes and steps keep one value each. Their one operand is a bundle of the arguments.
struct compound final : definition_owner {
    /// With these, a call fits a kernel's arguments. Arrays are all the arguments but scalars and addresses.
    static constexpr std::size_t most_results = 16, most_arrays = 32, most_scalars = 200;

    enum class form : std::uint8_t {
        /// The parameters start with the state and the limit. The last block gives the next state. If there
        /// are more, the first says whether to go on, and a second of three is a quicker test that implies
        /// it. If not, the limit's place holds the number of the turn.
        loop,
        /// The first parameter chooses the first block, or else the second.
        branch,
        /// One block.
        function
    };

    struct parameter {
        dtype type;
        /// The argument is the same at all points.
        bool is_uniform;
    };

    /// Its inputs are the parameters.
    struct block {
        std::vector<step> steps;
        std::vector<value> results;
    };

    /// Where the host is to put one result.
    struct destination {
        std::size_t result;
        std::byte* values;
    };

    form is = form::function;
    std::vector<parameter> parameters;
    std::vector<block> blocks;
    std::vector<operation> results;
    std::uint64_t fingerprint = 0;
    /// In one copy of its source.
    int instructions = 0;
    bool has_users_code = false;
    bool has_inner_loop = false;
    /// Of the steps' functions.
    std::vector<ref<definition_owner>> owners;
    void (*host)(const compound& self, const void* const* arguments, std::span<const destination> wanted,
                 std::size_t count) = nullptr;

    bool has_condition() const { return is == form::loop && blocks.size() > 1; }
};

/// Which of its compound's results it gives.
inline std::size_t result_number(const operation& function) {
    return static_cast<std::size_t>(&function - function.part_of->results.data());
}

/// Whether it is, or calls, one from kiln::elementwise.
inline bool has_users_code(const operation& function) {
    return function.part_of ? function.part_of->has_users_code : function.owner != nullptr;
}

/// About how many instructions its source compiles to. A costlier operation is mostly a loop.
inline int instructions_of(const operation& function) {
    if (!function.part_of) return std::min(function.cost.instructions, 64);
    return result_number(function) == 0 ? function.part_of->instructions : 0;
}

/// Whether a step takes another result of the call that the step before it made.
inline bool continues_call(std::span<const step> steps, std::size_t index) {
    const step& next = steps[index];
    return index > 0 && next.part_of() && steps[index - 1].part_of() == next.part_of() &&
           steps[index - 1].bundled == next.bundled;
}

} // namespace kiln::detail
