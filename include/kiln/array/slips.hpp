#pragma once

#include <kiln/ops/operand.hpp>

#include <array>
#include <initializer_list>
#include <span>
#include <vector>

// Overloads that exist to refuse a NumPy user's slip, with a sentence in the first line of the error.
//
// To `requires` and the type traits, a call of one is as invalid as it was without it, which a static_assert
// in a body would not give. Each must also lose to any other overload that is viable, a user's included. So
// it is a template, each argument reaches it through a converting constructor, and a member is volatile.
//
// No constructor or implicit conversion is refused, since even a deleted one makes overloads ambiguous. No
// member gets a new name such as `T` or `sum`, which would hide that name in users' derived classes.

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a declaration.
#if defined(__NVCC__)
// It ignores the attribute below and garbles a sentence in a template argument, but names the declaring line.
#define KILN_ADVICE(sentence) int = 0
#define KILN_REFUSED(sentence, ...) __VA_ARGS__ = delete;
#elif defined(__clang__)
// Of a deleted function, it would print only the name.
#define KILN_ADVICE(sentence) int = 0
#define KILN_REFUSED(sentence, ...)                                                                          \
    __attribute__((unavailable("kiln: " sentence))) __VA_ARGS__ { __builtin_unreachable(); }
#else
// To g++ an unavailable function is valid in `requires`. It prints a deleted function's template arguments.
#define KILN_ADVICE(sentence) kiln::detail::advice = (kiln::detail::advice{"kiln: " sentence})
#define KILN_REFUSED(sentence, ...) __VA_ARGS__ = delete;
#endif

#define KILN_REFUSE(sentence, ...)                                                                           \
    template <KILN_ADVICE(sentence)>                                                                         \
    KILN_REFUSED(sentence, __VA_ARGS__)

/// For a call that names a type, or a conversion to one.
#define KILN_REFUSE_FOR(parameter, sentence, ...)                                                            \
    template <parameter, KILN_ADVICE(sentence)>                                                              \
    KILN_REFUSED(sentence, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

// These cannot be inherited: each class has its own members of the same names.
#define KILN_REFUSE_OTHER_SUBSCRIPTS                                                                         \
    KILN_REFUSE("a subscript is an integer, as in a(int(x)), a slice{start, stop}, kiln::all, or an array, " \
                "as in a(to_gpu({0, 2}))",                                                                   \
                void operator()(detail::anything, KILN_MORE_ARGUMENTS) const volatile)

#define KILN_REFUSE_HOST_VALUES(...)                                                                         \
    KILN_REFUSE("these values are on the host; upload them with to_gpu(values) or to_gpu({1, 2, 3})",        \
                __VA_ARGS__)

#define KILN_REFUSE_CONST_TARGET(...)                                                                        \
    KILN_REFUSE("the target is const; drop the const, or write to a copy, as in auto b = eval(a)",           \
                __VA_ARGS__)

// A pack would be deduced, and so match better than others' parameters. An ellipsis takes no braces.
#define KILN_MORE_ARGUMENTS detail::anything = {}, detail::anything = {}, detail::anything = {}, ...

namespace kiln::detail {

struct advice {
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): compilers print this as text.
    char text[160];
};

struct anything {
    anything() = default;
    anything(const auto&) {}
    anything(std::initializer_list<anything>) {}
};

struct any_array {
    template <class T>
    any_array(const array_base<T>&) {}
};

struct any_operand {
    any_operand(const operand auto&) {}
};

/// Operators try this on all sorts of types, some incomplete, so it names containers and asks no concept.
struct host_container {
    template <class T, class Allocator>
    host_container(const std::vector<T, Allocator>&) {}
    template <class T, std::size_t Size>
    host_container(const std::array<T, Size>&) {}
    template <class T, std::size_t Size>
    host_container(std::span<T, Size>) {}
    host_container(std::initializer_list<anything>) {}
};

template <class X>
concept plain_number = std::is_arithmetic_v<X> && !std::same_as<X, bool>;

// Argument-dependent lookup finds this namespace's swap, which hides no other.
namespace slips {

/// What arrays, views and expressions all refuse.
struct refuses_slips {
    KILN_REFUSE("subscripts go in parentheses; write a(i, j) for a[i, j], and a(slice{1, 3}) for a[1:3]",
                void operator[](anything) const volatile)

    KILN_REFUSE("an array is not one truth value; write any_of(a > 0).item(), all_of(a > 0).item() or, "
                "for one element, (a > 0).item()",
                explicit operator bool() const volatile)

    KILN_REFUSE_FOR(plain_number Number, "an array is not a number; read its one element with a.item()",
                    explicit operator Number() const volatile)
};

KILN_REFUSE("swap takes two arrays of one type; to exchange the elements of views, write "
            "kiln::tie(v, w).assign(w, v)",
            void swap(any_array, any_array))

} // namespace slips
} // namespace kiln::detail
