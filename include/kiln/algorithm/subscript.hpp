#pragma once

#include <kiln/algorithm/take.hpp>
#include <kiln/core/callback.hpp>

#include <memory>

// NumPy's advanced indexing: integer arrays and masks between the parentheses of `a(...)`.

namespace kiln {
namespace detail {

/// One argument of `a(...)`: an array of int64 or bool, or else the plain subscript.
struct any_subscript {
    any_subscript(const kiln::subscript auto& given) : plain(given) {}
    template <array_like A>
    any_subscript(const A& given) {
        if constexpr (std::same_as<element_of<A>, bool>)
            array = node_of(given);
        else
            array = node_of(as_indices(given));
    }

    subscript plain = all;
    node_ptr array;
};

/// The elements that some subscripts choose.
class chosen_elements;

/// Checks the indices, which waits. Masks are only checked for their shapes.
std::shared_ptr<chosen_elements> choose(const node_ptr& source, std::span<const any_subscript> subscripts);
/// A new array, made at the first call.
const node_ptr& copy_of(chosen_elements& chosen);
/// Makes the copy before this thread next writes to an array.
void keep_until_written(const std::shared_ptr<chosen_elements>& chosen);

/// For elements that are about to be written, and will never be read.
void forget_copy(chosen_elements& chosen);

/// Gives the new values from the old.
using element_update = callback<const node_ptr&, node_ptr&>;
/// `given` has the shape of what `update` adds to the old values, or without one, is the new values.
void write(chosen_elements& chosen, const node& given, const element_update* update);

} // namespace detail

/// What `a(indices)` and `a(mask)` give if `a` can be written. Read, it is a copy of the elements as they
/// were. As a temporary it can be assigned to instead, which writes `a` and copies nothing.
template <element T>
class gpu_selection : public detail::array_base<T> {
public:
    /// @private
    explicit gpu_selection(std::shared_ptr<detail::chosen_elements> chosen) : chosen_(std::move(chosen)) {
        keep_until_written(chosen_);
    }
    gpu_selection(const gpu_selection&) = default;

    /// @{ The values broadcast to the selection's shape. Of equal indices, the last wins.
    /// @throws shape_error if they do not.
    /// @waits to count a mask, unless it is the only array and all that it picks get the same values.
    template <operand X>
    void operator=(const X& values) && {
        forget_copy(*chosen_);
        write(*chosen_, *detail::node_to_assign<T>(values), nullptr);
    }
    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it writes elements, and no member.
    void operator=(const gpu_selection& values) && {
        std::move(*this).template operator=<gpu_selection>(values);
    }
    /// @}
    KILN_REFUSE("for a copy to change, write gpu_array b = a(indices)",
                void operator=(detail::any_operand) const volatile&)
    KILN_REFUSE_HOST_VALUES(void operator=(detail::host_container) const&)

    /// @{ As an array's. @nothrow @waits to count a mask, at the first read.
    kiln::shape shape() const { return copy().shape(); }
    std::int64_t size() const { return copy().size(); }
    int rank() const { return copy().rank(); }
    kiln::context context() const { return copy().context(); }
    /// @}
    /// @{ As an array's.
    /// @throws shape_error from `item`, unless there is one element. @waits for the elements.
    T item() const { return copy().item(); }
    std::vector<T> to_vector(element_order order = element_order::row_major) const {
        return copy().to_vector(order);
    }
    /// @}

    /// Subscripts the copy. @throws error as an array's subscripts. @waits as they do, and to count a mask.
    template <class... S>
    requires std::invocable < gpu_view<const T>,
    const S&... > auto operator()(const S&... subscripts) const { return copy()(subscripts...); }
    KILN_REFUSE_OTHER_SUBSCRIPTS

    friend const detail::node_ptr& node_of(const gpu_selection& self) { return copy_of(*self.chosen_); }

    /// For the compound assignments.
    template <operand X, class Function>
    friend void update_by(gpu_selection&& self, const X& given, Function function) {
        forget_copy(*self.chosen_);
        const auto apply = [&](const detail::node_ptr& old, detail::node_ptr& next) {
            next = detail::node_to_assign<T>(function(expr<T>{old}, given));
        };
        const detail::element_update update{apply};
        write(*self.chosen_, *detail::node_as<detail::element_of<X>>("assign", given), &update);
    }

private:
    gpu_view<const T> copy() const { return gpu_view<const T>{node_of(*this)}; }

    std::shared_ptr<detail::chosen_elements> chosen_;
};

namespace detail {

template <class T, bool IsWritable, class... S>
auto subscripted_by_arrays(const node_ptr& source, const S&... subscripts) {
    const std::array<any_subscript, sizeof...(S)> list{subscripts...};
    if constexpr (IsWritable)
        return gpu_selection<T>{choose(source, list)};
    else
        return gpu_array<T>{copy_of(*choose(source, list))};
}

} // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define KILN_UPDATE_OF_SELECTION(update, plain)                                                              \
    template <element T, operand B>                                                                          \
    void operator update(gpu_selection<T>&& chosen, const B& b) {                                            \
        update_by(std::move(chosen), b, [](const auto& old, const B& given) { return old plain given; });    \
    }
// NOLINTEND(bugprone-macro-parentheses)

/// @{ Updates the chosen elements. As in NumPy, a repeated index is updated once.
/// @broadcasts @waits as assigning to the selection does.
KILN_UPDATE_OF_SELECTION(+=, +)
KILN_UPDATE_OF_SELECTION(-=, -)
KILN_UPDATE_OF_SELECTION(*=, *)
KILN_UPDATE_OF_SELECTION(/=, /)
KILN_UPDATE_OF_SELECTION(%=, %)
KILN_UPDATE_OF_SELECTION(&=, &)
KILN_UPDATE_OF_SELECTION(|=, |)
KILN_UPDATE_OF_SELECTION(^=, ^)
KILN_UPDATE_OF_SELECTION(<<=, <<)
KILN_UPDATE_OF_SELECTION(>>=, >>)
/// @}

#undef KILN_UPDATE_OF_SELECTION

} // namespace kiln
