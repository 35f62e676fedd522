#pragma once

#include <kiln/exec/cuda/kernel/argument_list.hpp>
#include <kiln/runtime/order/submit.hpp>

#include <optional>

namespace kiln::detail {

class definition_writer;

/// A member of the `job` that a recipe's kernel gets: a long long or a pointer.
class job_member {
public:
    job_member(std::string_view name, std::int64_t number) : declaration_(name), number_(number) {}
    job_member(std::string_view pointer, const region& memory, use intent)
        : declaration_(pointer), memory_(memory), intent_(intent) {}

    void list_in(argument_list& list) const {
        intent_ ? list.pointer(declaration_, memory_, *intent_) : list.numbers({{declaration_, number_}});
    }

private:
    /// A number's name, or a pointer's type and name.
    std::string_view declaration_;
    std::int64_t number_ = 0;
    region memory_;
    std::optional<use> intent_;
};

/// The part of a recipe that depends on the values that it works on.
class recipe_part {
public:
    /// Two parts with one fingerprint have the same text and members.
    virtual std::uint64_t fingerprint() const = 0;
    /// It comes after `job_t`, and before the recipe's own.
    virtual std::string text(definition_writer& definitions) const = 0;
    /// More members of the job.
    virtual void list_job(argument_list& list) const = 0;

protected:
    ~recipe_part() = default;
};

/// An algorithm's kernel, and the arguments of one launch. Its lists die with the full expression that makes
/// it.
struct recipe {
    struct constant {
        std::string_view name;
        std::int64_t value;
    };
    struct alias {
        std::string_view name;
        dtype type;
    };

    /// Two recipes with one name have the same text and members.
    std::string_view name;
    /// Pieces of CUDA source. `$kernel_head` opens the kernel, whose parameters are `job`, and `args` if a
    /// program feeds it.
    std::initializer_list<std::string_view> text;
    /// The text can use these, and `threads`, as constexpr values and type names.
    std::initializer_list<constant> constants{};
    std::initializer_list<alias> types{};
    /// The text calls it `combine`.
    const operation* combine = nullptr;
    const recipe_part* part = nullptr;
    std::initializer_list<job_member> job;
    std::int64_t blocks;
    /// Memory whose addresses the kernel reads from other memory.
    std::span<const access> reached{};
};

} // namespace kiln::detail
