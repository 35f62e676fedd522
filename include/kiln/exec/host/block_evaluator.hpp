#pragma once

#include <kiln/core/strided_walk.hpp>
#include <kiln/core/vector_loop.hpp>
#include <kiln/exec/host/calls.hpp>
#include <kiln/exec/host/state_tree.hpp>

#include <optional>

namespace kiln::detail {

/// Computes all of a program's values for a block of consecutive rows, an operation at a time. In a program
/// without folds each point is a row.
class block_evaluator {
public:
    /// Small enough that a statement's buffers stay in the cache, large enough to hide the calls.
    static std::int64_t rows_per_block(const program& code) {
        return std::max<std::int64_t>(1024 / code.row_length(), 1);
    }

    void prepare(const program& code) {
        code_ = &code;
        tree_.clear();
        row_length_ = code.row_length();
        const std::int64_t points =
            row_length_ * std::min(rows_per_block(code), code.kept_size() * code.reduced_size());
        words_per_buffer_ = 2 * static_cast<std::size_t>(points) + 8;
        const std::size_t values = code.inputs.size() + code.scalars.size() + code.steps.size();
        words_.resize(std::max(words_.size(), (values + spare_buffers) * words_per_buffer_));
        current_.resize(values);
        for (std::size_t i = 0; i < values; ++i) current_[i] = buffer(i);

        for (std::size_t i = 0; i < code.scalars.size(); ++i) {
            const scalar_value& constant = code.scalars[i];
            copy_run(width_of(constant.type), constant.bytes.data(), 0, buffer(code.inputs.size() + i), 1,
                     points);
        }
    }

    /// Without `has_positions`, the outputs' positions wait for `load`.
    void evaluate(std::int64_t first_row, std::int64_t rows, bool has_positions = true) {
        const std::int64_t points = rows * row_length_;
        for (std::uint32_t i = 0; i < code_->inputs.size(); ++i) {
            const auto counts_by_it = [&](const output& each) {
                return each.takes_position() && each.position == value{value::list::inputs, i};
            };
            if (has_positions || std::ranges::none_of(code_->outputs, counts_by_it)) load(i, first_row, rows);
        }
        const auto found = [&](value used) { return values_of(used); };
        const auto room_for = [&](std::size_t i) {
            return buffer(code_->inputs.size() + code_->scalars.size() + i);
        };
        for (std::size_t i = 0; i < code_->steps.size(); ++i) {
            if (code_->steps[i].fold)
                fold(code_->steps[i], rows, room_for(i));
            else
                run_call(code_->steps, i, static_cast<std::size_t>(points), found, room_for);
        }
    }

    void load(std::size_t input, std::int64_t first_row, std::int64_t rows) {
        current_[input] =
            fetch(code_->inputs[input], first_row * row_length_, rows * row_length_, buffer(input));
    }

    /// One for each point.
    const std::byte* values_of(value wanted) const {
        std::size_t slot = wanted.index;
        if (wanted.from != value::list::inputs) slot += code_->inputs.size();
        if (wanted.from == value::list::steps) slot += code_->scalars.size();
        return current_[slot];
    }

    /// One for each row. They may lie in the given spare buffer, until that is used again.
    const std::byte* values_of_rows(value wanted, dtype type, std::int64_t rows, std::size_t spare) {
        if (row_length_ == 1) return values_of(wanted);
        std::byte* packed = buffer(current_.size() + spare);
        copy_run(width_of(type), values_of(wanted), row_length_, packed, 1, rows);
        return packed;
    }

private:
    static constexpr std::size_t spare_buffers = 2;

    static std::int64_t width_of(dtype type) { return static_cast<std::int64_t>(bytes_of(type)); }

    std::byte* buffer(std::size_t slot) {
        return reinterpret_cast<std::byte*>(&words_[slot * words_per_buffer_]);
    }

    void fold(const step& each, std::int64_t rows, std::byte* into) {
        const std::byte* positions = each.fold->takes_position ? values_of(each.arguments[1]) : nullptr;
        const std::int64_t width = width_of(each.type());
        alignas(16) std::array<std::byte, 16> result{};
        for (std::int64_t row = 0; row < rows; ++row) {
            tree_.add(*each.fold, values_of(each.arguments[0]), positions, row * row_length_, row_length_);
            tree_.finish(*each.fold, row_length_, each.option, result.data());
            copy_run(width, result.data(), 0, into + row * row_length_ * width, 1, row_length_);
        }
    }

    std::optional<std::int64_t> start_if_contiguous(const axis_values& strides, std::int64_t first,
                                                    std::int64_t count) const {
        int axis = code_->extents.rank() - 1;
        std::int64_t run = 1;
        for (; axis >= 0 && strides[axis] == run; --axis) run *= code_->extents[axis];
        if (count == 0 || run < count) return std::nullopt;
        if (axis < 0) return first;
        std::int64_t offset = first % run;
        if (offset + count > run) return std::nullopt;
        for (first /= run; axis >= 0; first /= code_->extents[axis--])
            offset += first % code_->extents[axis] * strides[axis];
        return offset;
    }

    const std::byte* fetch(const array_operand& input, std::int64_t first, std::int64_t count,
                           std::byte* into) const {
        const axis_values& strides = input.place.strides;
        if (input.is_counter) {
            auto* numbers = reinterpret_cast<std::int64_t*>(into);
            for_each_run(
                code_->extents, strides, first, count,
                [&](std::int64_t offset, std::int64_t stride, std::int64_t length, std::int64_t done) {
                    const std::int64_t start = input.place.offset + offset;
                    fill_in_vectors(numbers + done, static_cast<std::size_t>(length), [=](std::size_t i) {
                        return start + static_cast<std::int64_t>(i) * stride;
                    });
                });
            return into;
        }
        // With several outputs, writing one could change an input that the next is a plain copy of.
        const bool may_borrow = code_->outputs.size() == 1 || code_->is_reduction();
        if (const std::optional<std::int64_t> offset =
                may_borrow ? start_if_contiguous(strides, first, count) : std::nullopt)
            return input.address() + *offset * input.element_bytes();
        strided_memory{code_->extents, strides, input.element_bytes()}.gather(input.address(), first, count,
                                                                              into);
        return into;
    }

    const program* code_ = nullptr;
    std::int64_t row_length_ = 1;
    std::vector<std::uint64_t> words_;
    std::size_t words_per_buffer_ = 0;
    std::vector<const std::byte*> current_;
    state_tree tree_;
};

} // namespace kiln::detail
