#pragma once

#include <kiln/algorithm/passes.hpp>
#include <kiln/algorithm/text/join.hpp>
#include <kiln/runtime/transfer/copy.hpp>

namespace kiln::detail {

/// Copies any number of small arrays into their places in a new one, in one launch on a GPU. It sees each as
/// a matrix whose rows start at the axis that they are joined along.
class piece_table {
public:
    /// Uploading the table costs a launch too.
    static constexpr std::size_t least_pieces = 4;
    /// A larger piece takes longer than its own launch.
    static constexpr std::int64_t most_bytes = 4 << 20;

    /// The result is not empty.
    piece_table(const node& result, int along)
        : target_(elements_of(result)), along_(along), step_(target_.place.strides[along]),
          pitch_(step_ * result.extents[along]), rows_(result.size / pitch_), context_(*result.context) {}

    /// False if the piece is of another kind. It is not empty, and goes at index `start` of the axis.
    bool try_add(const node& piece, std::int64_t start) {
        const std::int64_t element = target_.element_bytes();
        if (!is_in_memory(piece) || piece.size * element > most_bytes) return false;
        const array_operand source = elements_of(piece);
        const auto row_stride = single_stride(piece, 0, along_);
        const auto stride = single_stride(piece, along_, piece.extents.rank());
        if (!row_stride || !stride) return false;

        std::byte* target = target_.address() + start * step_ * element;
        const std::int64_t length = piece.size / rows_;
        const std::int64_t all_bytes = reinterpret_cast<std::intptr_t>(source.address()) |
                                       reinterpret_cast<std::intptr_t>(target) |
                                       (rows_ > 1 ? length | *row_stride | pitch_ : length) * element;
        const std::int64_t width = *stride == 1 && all_bytes % vector_bytes == 0 ? vector_bytes / element : 1;
        entries_.push_back({blocks_, source.address(), target, piece.size / width, length / width,
                            *row_stride / width, *stride, width > 1});
        blocks_ += ceil_div(piece.size / width, threads * held);
        sources_.push_back({source.memory, use::read});
        return true;
    }

    void copy_all() {
        if (entries_.empty()) return;
        stream_state& stream = stream_for(context_);
        const std::size_t bytes = entries_.size() * sizeof(entry);
        const storage_ptr table = allocate_storage(context_, bytes, stream);
        copy_memory(host_region(entries_.data(), bytes), whole(table), 1, host_side::any_and_finished);
        // In any other order, submitting them would take quadratic time.
        std::ranges::sort(sources_, std::less{}, [](const access& each) { return each.memory->history; });
        launch({.name = "join",
                .text = {kernel_text::join},
                .constants = {{"held", held}},
                .types = {{"value_t", target_.type}},
                .job = {{"const void* pieces", whole(table), use::read},
                        {"void* result", whole(*target_.memory), use::write},
                        {"count", std::ssize(entries_)},
                        {"target_pitch", pitch_}},
                .blocks = blocks_,
                .reached = sources_},
               {.threads = threads, .resident_blocks = 4}, stream);
    }

private:
    static constexpr int threads = 256;
    static constexpr int held = 4;

    /// The kernel's `piece`. Sizes and strides count elements, or else vectors.
    struct entry {
        std::int64_t first_block;
        const void* source;
        void* target;
        std::int64_t size, row_length, row_stride, stride, is_in_vectors;
    };

    /// With which one index walks the array's axes from `first` up to `end`, if there is one.
    static std::optional<std::int64_t> single_stride(const node& array, int first, int end) {
        const axis_values& strides = array.as<node::leaf>()->place.strides;
        std::int64_t stride = 1, walked = 1;
        for (int axis = end - 1; axis >= first; walked *= array.extents[axis--]) {
            if (array.extents[axis] == 1) continue;
            if (walked == 1) stride = strides[axis];
            if (strides[axis] != stride * walked) return std::nullopt;
        }
        return stride;
    }

    array_operand target_;
    int along_;
    /// The result's elements from one index of the axis to the next, and from one row to the next.
    std::int64_t step_;
    std::int64_t pitch_;
    std::int64_t rows_;
    context_state& context_;
    std::int64_t blocks_ = 0;
    std::vector<entry> entries_;
    std::vector<access> sources_;
};

} // namespace kiln::detail
