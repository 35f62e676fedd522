#pragma once

#include <kiln/algorithm/passes.hpp>
#include <kiln/algorithm/take.hpp>
#include <kiln/array/reductions.hpp>

namespace kiln::detail {

/// The indices that an array has for one way of picking from it.
class index_range {
public:
    index_range(const node_ptr& array, const picking& how)
        : how_(how), extents_(array->extents),
          axis_(how.axis.is_flat ? -1 : checked_axis(how.operation, how.axis.given, extents_.rank())),
          extent_(how.axis.is_flat ? array->size : extents_[axis_]) {}

    std::int64_t extent() const { return extent_; }

    /// `source` has the array's shape, and the indices are in range.
    node_ptr pick(const node_ptr& source, const index_expr& indices) const {
        if (how_.is_along) return gather_along(how_.operation, source, indices, axis_);
        return how_.axis.is_flat ? gather_flat(source, indices) : gather(source, indices, axis_);
    }

    /// Brings indices into range by the mode, or else checks them, which waits.
    index_expr fit(const index_expr& indices) const {
        if (!how_.mode || extent_ == 0) check(indices);
        return in_range(indices, std::max<std::int64_t>(extent_, 1), how_.mode ? *how_.mode : wrap);
    }

    /// Throws for the first index that is out of range.
    void check(const index_expr& indices) const {
        if (indices.size() == 0) return;
        refuse_unless_host_may_read(how_.operation);
        const expr<bool> is_outside = indices < -extent_ || indices >= extent_;
        if (!any_of(is_outside).item()) return;
        const std::int64_t index = index_expr{gather_flat(node_of(indices), argmax(is_outside))}.item();
        throw index_error(fmt::format(
            "{}: index {} is out of range for {} of shape {}{}", how_.operation, index,
            how_.axis.is_flat ? fmt::format("the {} elements", extent_) : fmt::format("axis {}", axis_),
            to_string(extents_), advice()));
    }

private:
    std::string_view advice() const {
        if (how_.operation == "compress") return "; shorten the condition";
        if (extent_ == 0) return "";
        return how_.operation == "index" ? "; mend it, or use take or put with kiln::wrap or kiln::clamp"
                                         : "; mend it, or pass kiln::wrap or kiln::clamp";
    }

    picking how_;
    shape extents_;
    int axis_;
    std::int64_t extent_;
};

} // namespace kiln::detail
