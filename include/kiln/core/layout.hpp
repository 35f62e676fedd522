#pragma once

#include <kiln/core/error.hpp>
#include <kiln/core/format.hpp>
#include <kiln/core/shape.hpp>

#include <string_view>

namespace kiln::detail {

using axis_values = per_axis<std::int64_t>;

/// A set of axes, a bit for each.
class axis_set {
public:
    static axis_set first(int count) {
        axis_set result;
        result.bits_ = (1U << count) - 1;
        return result;
    }

    /// Refuses axes that are out of range or repeated.
    static axis_set of(std::string_view operation, const axes& list, int rank) {
        axis_set result;
        for (const std::int64_t given : list) {
            const int axis = checked_axis(operation, given, rank);
            if (result.contains(axis)) {
                throw value_error(fmt::format("{}: axis {} appears twice in {}; name each axis once",
                                              operation, axis, to_string(list)));
            }
            result.insert(axis);
        }
        return result;
    }

    bool contains(int axis) const { return ((bits_ >> axis) & 1U) != 0; }
    bool empty() const { return bits_ == 0; }

    void insert(int axis) { bits_ |= 1U << axis; }
    friend axis_set operator&(axis_set a, axis_set b) {
        a.bits_ &= b.bits_;
        return a;
    }
    bool operator==(const axis_set&) const = default;

private:
    unsigned bits_ = 0;
};

/// Leaves room to multiply any element count by any element size.
inline constexpr std::int64_t max_elements = std::int64_t{1} << 58;

inline std::int64_t ceil_div(std::int64_t count, std::int64_t group) { return (count + group - 1) / group; }

/// The 32-bit registers that so many bytes take.
inline std::int64_t words_of(std::size_t bytes) { return ceil_div(static_cast<std::int64_t>(bytes), 4); }

[[noreturn, gnu::cold]] inline void refuse_size(std::string_view operation, const shape& extents,
                                                bool is_negative) {
    throw shape_error(
        fmt::format("{}: shape {} {}", operation, to_string(extents),
                    is_negative ? "has a negative extent" : "is too large; the limit is 2^58 elements"));
}

/// The number of elements. Zero extents do not excuse the others, whose product still becomes a stride.
inline std::int64_t checked_size(std::string_view operation, const shape& extents) {
    std::int64_t product = 1;
    bool is_empty = false;
    for (const std::int64_t extent : extents) {
        if (extent == 0)
            is_empty = true;
        else if (extent < 0 || __builtin_mul_overflow(product, extent, &product) || product > max_elements)
            refuse_size(operation, extents, extent < 0);
    }
    return is_empty ? 0 : product;
}

inline shape reversed(const shape& extents) {
    shape result;
    for (int axis = extents.rank() - 1; axis >= 0; --axis) result.push_back(extents[axis]);
    return result;
}

/// Where the elements of some shape lie, counted in elements.
struct layout {
    std::int64_t offset = 0;
    axis_values strides{};
};

inline layout row_major(const shape& extents, std::int64_t offset = 0) {
    layout result{offset};
    std::int64_t stride = 1;
    for (int axis = extents.rank() - 1; axis >= 0; --axis) {
        result.strides[axis] = stride;
        stride *= std::max<std::int64_t>(extents[axis], 1);
    }
    return result;
}

inline bool is_row_major(const shape& extents, const axis_values& strides) {
    std::int64_t expected = 1;
    for (int axis = extents.rank() - 1; axis >= 0; --axis) {
        if (extents[axis] > 1 && strides[axis] != expected) return false;
        expected *= extents[axis];
    }
    return true;
}

/// The lowest and the highest offset from the first element that a non-empty shape touches.
struct reach {
    std::int64_t lowest = 0;
    std::int64_t highest = 0;
};

inline reach reach_of(const shape& extents, const axis_values& strides) {
    reach result;
    for (int axis = 0; axis < extents.rank(); ++axis) {
        (strides[axis] < 0 ? result.lowest : result.highest) += strides[axis] * (extents[axis] - 1);
    }
    return result;
}

inline shape broadcast(std::string_view operation, const shape& a, const shape& b) {
    const bool a_is_longer = a.rank() >= b.rank();
    shape result = a_is_longer ? a : b;
    const shape& shorter = a_is_longer ? b : a;
    for (int axis = -shorter.rank(); axis < 0; ++axis) {
        if (result[axis] == 1) {
            result[axis] = shorter[axis];
        } else if (shorter[axis] != 1 && shorter[axis] != result[axis]) {
            throw shape_error(fmt::format("{}: shapes {} and {} do not broadcast; counted from the right, "
                                          "extents must be equal or 1",
                                          operation, to_string(a), to_string(b)));
        }
    }
    return result;
}

/// Checks that `from` stretches to exactly `to`.
inline void require_broadcasts_to(std::string_view operation, const shape& from, const shape& to) {
    bool fits = from.rank() <= to.rank();
    for (int axis = -from.rank(); fits && axis < 0; ++axis) fits = from[axis] == 1 || from[axis] == to[axis];
    if (!fits) {
        throw shape_error(fmt::format("{}: shape {} does not broadcast to {}; counted from the right, each "
                                      "extent must equal the target's or be 1",
                                      operation, to_string(from), to_string(to)));
    }
}

/// Fills in the one extent that may be -1, and checks that the size stays.
inline shape resolve_reshape(const shape& from, const shape& wanted) {
    const std::int64_t size = checked_size("reshape", from);
    shape result = wanted;
    const auto unknown = std::find(wanted.begin(), wanted.end(), -1) - wanted.begin();
    if (unknown < wanted.rank()) result[unknown] = 1;
    const bool is_valid = std::all_of(result.begin(), result.end(), [](std::int64_t n) { return n >= 0; });
    const std::int64_t known = is_valid ? checked_size("reshape", result) : -1;
    if (unknown == wanted.rank() && known == size) return result;
    if (unknown < wanted.rank() && known > 0 && size % known == 0) {
        result[unknown] = size / known;
        return result;
    }
    throw shape_error(fmt::format("reshape: shape {} cannot become {}; the extents must multiply to {}, and "
                                  "at most one may be -1",
                                  to_string(from), to_string(wanted), size));
}

} // namespace kiln::detail
