// The overloads that refuse slips must change nothing for a program that makes none.

#include <kiln/kiln.hpp>

#include <functional>
#include <map>
#include <optional>
#include <variant>

using namespace kiln;
using floats = gpu_array<float>;
using view = gpu_view<float>;
using host = std::vector<float>;

// Generic code sees each slip as invalid, through a concept and through the older kinds of detection.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and an expression.
#define IS_INVALID(name, ...)                                                                                \
    template <class A>                                                                                       \
    concept name = requires(A & a) {                                                                         \
        __VA_ARGS__;                                                                                         \
    };                                                                                                       \
    template <class A>                                                                                       \
    auto detect_##name(A& a, int)->decltype(void(__VA_ARGS__), std::true_type{});                            \
    template <class A>                                                                                       \
    std::false_type detect_##name(A&, long);                                                                 \
    template <class A>                                                                                       \
    constexpr bool has_##name = name<A> || decltype(detect_##name(std::declval<A&>(), 0))::value;            \
    static_assert(!has_##name<floats> && !has_##name<const floats> && !has_##name<view> &&                   \
                  !has_##name<expr<float>>)
// NOLINTEND(bugprone-macro-parentheses)

IS_INVALID(brackets, a[0]);
IS_INVALID(condition, a ? 1 : 2);
IS_INVALID(cast, static_cast<float>(a));
IS_INVALID(float_index, a(1.5));
IS_INVALID(dereference, *a);
IS_INVALID(host_operand, a + host{});
IS_INVALID(host_source, a = host{});
IS_INVALID(bare_axes, sum(a, 0, 1));
IS_INVALID(bare_shape, kiln::reshape(a, 2, 3));
IS_INVALID(bare_pieces, kiln::stack(a, a));
IS_INVALID(second_upload, kiln::to_gpu(a));

template <class A, class = void>
constexpr bool is_indexable = false;
template <class A>
constexpr bool is_indexable<A, std::void_t<decltype(std::declval<A>()[0])>> = true;
template <class A, class = decltype(bool(std::declval<A>()))>
std::true_type is_testable(const A&);
std::false_type is_testable(...);
std::bool_constant<is_indexable<view> || decltype(is_testable(std::declval<view>()))::value> in_declaration();
static_assert(!decltype(in_declaration())::value);

template <class A>
constexpr bool is_no_number = !std::is_constructible_v<bool, A> && !std::is_constructible_v<float, A> &&
                              !std::is_convertible_v<A, bool> && !std::is_convertible_v<A, float> &&
                              !std::is_constructible_v<std::optional<bool>, A>;
static_assert(is_no_number<floats> && is_no_number<view> && is_no_number<const expr<bool>&>);
static_assert(!std::is_invocable_v<floats, double> && !std::is_invocable_v<view, host>);
static_assert(std::is_invocable_v<floats> && std::is_invocable_v<const view, int, slice>);

static_assert(!std::is_convertible_v<view, floats> && std::is_constructible_v<floats, view>);
static_assert(!std::is_copy_assignable_v<view> && !std::is_move_assignable_v<view>);
static_assert(std::is_assignable_v<view, view> && std::is_assignable_v<view&, floats>);
static_assert(!std::is_swappable_v<view> && !std::swappable<view> &&
              !std::is_swappable_with_v<floats&, view&>);
static_assert(std::swappable<floats> && std::is_swappable_v<expr<float>> && std::swappable<expr<float>>);
static_assert(!std::is_assignable_v<const floats&, floats> && !std::is_assignable_v<const expr<float>&, int>);
static_assert(sizeof(floats) == sizeof(void*) && std::is_standard_layout_v<floats>);

template <class Member>
struct holder {
    Member member;
};
template <class A>
constexpr bool is_fixed = !std::is_copy_assignable_v<A> && !std::is_move_assignable_v<A>;
static_assert(is_fixed<holder<const floats>> && is_fixed<holder<const expr<float>>>);
static_assert(is_fixed<holder<view>> && is_fixed<holder<gpu_selection<float>>>);
static_assert(is_fixed<std::pair<const floats, int>> && std::copyable<holder<floats>>);

// A user's own overloads win, even where each argument needs a conversion.
struct mine {};
struct label {
    label(double);
};
mine sum(gpu_view<const float>, label);
mine reshape(const floats&, std::size_t, std::size_t);
mine to_gpu(const std::vector<host>&);
mine swap(gpu_view<const float>, gpu_view<const float>);
mine operator+(gpu_view<const float>, std::span<const float>);
mine operator*(gpu_view<const float>);
template <class A>
mine transpose(const A&, long, long);
mine pick(const floats&);
void pick(bool);
void pick(float);
mine pick_view(view);
void pick_view(const floats&);

struct adds_members : floats {
    using floats::operator();
    using floats::operator=;
    mine operator()(label) const;
    mine operator=(std::span<const float>) const;
    mine operator[](int) const;
    operator int() const;
};

struct has_truth : floats {
    explicit operator bool() const;
    explicit operator float() const;
};

// No member hides a template parameter or a function.
template <class T>
struct derived : floats {
    T scale;
    auto total() const { return kiln::astype<T>(mean(*this)) + max(*this); }
};

void expect_mine(mine);

void use(floats& a, const view& v, adds_members& more, const has_truth& truth, const derived<int>& scaled) {
    const host values;
    expect_mine(sum(a, 0.5));
    expect_mine(reshape(a, 2, 3));
    expect_mine(to_gpu({{1, 2}, {3, 4}}));
    expect_mine(swap(a, v));
    expect_mine(a + values);
    expect_mine(*a);
    expect_mine(transpose(a, 1, 0));
    expect_mine(pick(a + 1));
    expect_mine(pick_view(v));
    expect_mine(more(0.5));
    expect_mine(more[0]);
    expect_mine(std::as_const(more) = values);
    if (truth) a = scaled.total();
// g++ says which conversion to a number it chose.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
    if (more) a = static_cast<float>(more) + static_cast<float>(truth);
#pragma GCC diagnostic pop

    // Members that had one overload still do.
    (a.*&floats::swap)(a);
    std::invoke(&floats::item, a);
    std::invoke(kiln::zeros<float>, 3);
    std::invoke(kiln::sum<floats>, a, 0, keepdims);

    a = {};
    v(0) = v(1);
    v(0) = v;
    v(0) = a;
    v = a;
    a(a > 0) = a(a > 0);
    std::variant<bool, float, floats> either = a + 1;
    std::map<int, floats> by_number{{1, a}};
    by_number[2] = std::get<floats>(either);
}
