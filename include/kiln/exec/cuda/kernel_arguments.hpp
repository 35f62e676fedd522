#pragma once

#include <kiln/exec/cuda/schedule.hpp>
#include <kiln/plan/flat_statement.hpp>

#include <bit>
#include <cstring>

namespace kiln::detail {

/// What differs between launches of one schedule, apart from the program's arrays and scalars.
struct launch_details {
    bool runs_backwards = false;
    /// For blocks that share a result.
    storage_ptr partials{};
    storage_ptr tickets{};
};

/// The bytes of a kernel's `arguments` struct, in the order in which source_writer declares its members.
class kernel_arguments {
public:
    void pack(const program& code, const schedule& plan, const launch_details& details) {
        count_ = 0;
        const std::span order{plan.axis_order.values.data(), code.extents.size()};
        for (const int axis : order) add_axis(code.extents[axis], plan.form.has_wide_indices);
        switch (plan.form.family) {
        case kernel_family::elementwise: add(code.kept_size(), std::int64_t{details.runs_backwards}); break;
        case kernel_family::recipe: add(code.kept_size(), code.reduced_size()); break;
        case kernel_family::rows: add(code.kept_size(), code.reduced_size(), code.row_length()); break;
        case kernel_family::reduction:
            add(code.kept_size(), code.reduced_size(),
                std::int64_t{std::countr_zero(static_cast<unsigned>(plan.lanes))}, plan.tiles, plan.splits,
                std::int64_t{details.runs_backwards}, address_of(details.partials.get()),
                address_of(details.tickets.get()));
            break;
        case kernel_family::tiles:
            for (int axis = 0; axis < code.extents.rank(); ++axis)
                add_axis(tiles_along(code, plan, axis), plan.form.has_wide_indices);
            add(plan.rows, plan.columns, std::int64_t{plan.walks_down});
        }
        program::for_each_array(code, [&](const array_operand& array) { add_array(array, order); });
        for (const scalar_value& constant : code.scalars) add_scalar(constant);
        const auto add_options = [&](const auto& list) {
            for (const auto& each : list) {
                if (each.fold) add(each.option);
            }
        };
        add_options(code.steps);
        add_options(code.outputs);
    }

    /// The same for its program, which is elementwise, has one axis and runs forwards.
    void pack(const flat_statement& statement, const schedule& plan) {
        count_ = 0;
        add_axis(statement.size(), plan.form.has_wide_indices);
        add(statement.size(), std::int64_t{0});
        statement.for_each_array(
            [&](const node& array, use) { add_array(flat_statement::operand_in(array), std::array{0}); });
        statement.for_each_scalar([&](const scalar_value& constant) { add_scalar(constant); });
    }

    void* data() { return words_.data(); }

private:
    template <class... Word>
    void add(Word... word) {
        ((words_[count_++] = std::bit_cast<std::uint64_t>(word)), ...);
    }

    void add_array(const array_operand& array, std::span<const int> axis_order) {
        array.is_counter ? add(array.place.offset) : add(array.address());
        for (const int axis : axis_order) add(array.place.strides[axis]);
    }

    void add_scalar(const scalar_value& constant) {
        std::memcpy(&words_[count_], constant.bytes.data(), constant.bytes.size());
        count_ += bytes_of(constant.type) > 8 ? 2U : 1U;
    }

    // Granlund and Montgomery's division by an invariant. It is exact for dividends that leave the sign bit
    // clear.
    void add_axis(std::int64_t extent, bool is_wide) {
        __extension__ using product = unsigned __int128;
        const auto divisor = static_cast<std::uint64_t>(std::max<std::int64_t>(extent, 1));
        const auto shift = static_cast<std::uint64_t>(std::bit_width(divisor - 1));
        const std::uint64_t excess = (std::uint64_t{1} << shift) - divisor;
        add(extent);
        add((is_wide ? static_cast<std::uint64_t>((product{excess} << 64U) / divisor)
                     : (excess << 32U) / divisor) +
            1);
        add(shift);
    }

    std::array<std::uint64_t, 4096 / 8> words_{};
    std::size_t count_ = 0;
};

} // namespace kiln::detail
