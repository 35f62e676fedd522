#pragma once

#include <kiln/exec/cuda/kernel/code_size.hpp>
#include <kiln/exec/cuda/kernel/form.hpp>
#include <kiln/exec/cuda/kernel/limits.hpp>
#include <kiln/plan/program.hpp>

namespace kiln::detail {

inline constexpr std::int64_t vector_bytes = 16;

/// The plain form of a map gives each point a thread, so it suits fewer points than that of a reduction.
inline bool is_small_map(const program& code, const schedule_limits& limits) {
    return code.points() <= limits.small_points / 4;
}

/// Whether each element serves so many points that it nearly always comes from the cache.
inline bool is_reused(const program& code, const array_operand& array) {
    for (int axis = 0; axis < code.extents.rank(); ++axis) {
        if (array.place.strides[axis] == 0 && code.extents[axis] >= 16) return true;
    }
    return false;
}

/// Of the widest array that is not a counter, nor with `skips_reused` one that is_reused.
inline std::int64_t widest_element(const program& code, bool skips_reused = false) {
    std::int64_t widest = 1;
    program::for_each_array(code, [&](const array_operand& array) {
        if (!array.is_counter && !(skips_reused && is_reused(code, array)))
            widest = std::max(widest, array.element_bytes());
    });
    return widest;
}

/// Of the input that matters most.
inline std::int64_t main_element(const program& code) {
    const array_operand* input = code.largest_input();
    return input ? input->element_bytes() : 4;
}

/// Whether the main input's neighbours in memory belong to the same result.
inline bool reduces_along_memory(const program& code) {
    const int kept_rank = code.kept_rank();
    if (kept_rank == code.extents.rank()) return false;
    const array_operand* input = code.largest_input();
    const int axis = input ? code.fastest_axis(*input) : -1;
    return axis < 0 || axis >= kept_rank;
}

/// Proves which arrays can be moved as vectors when chunks run through axes `first` to `last` of a collapsed
/// program.
class vector_access {
public:
    vector_access(const program& code, int first, int last) : code_(code), first_(first), last_(last) {}

    /// For a family that can read `shifted` inputs.
    vector_access with_shifts() const {
        vector_access shifting = *this;
        shifting.may_shift_ = true;
        return shifting;
    }

    bool stays_in_rows(int width) const { return first_ >= last_ || code_.extents[last_] % width == 0; }

    access_pattern pattern_of(const array_operand& array, int width) const {
        if (first_ > last_) return access_pattern::strided;
        // The axes that a chunk may span must read as one run, and every step along the others must stay
        // aligned.
        const int first_spanned = stays_in_rows(width) ? last_ : first_;
        bool is_constant = true;
        bool is_run = true;
        bool is_aligned = array.place.offset % width == 0;
        std::int64_t run = 1;
        for (int axis = code_.extents.rank() - 1; axis >= 0; --axis) {
            const std::int64_t stride = array.place.strides[axis];
            const bool is_spanned = axis >= first_spanned && axis <= last_;
            is_constant = is_constant && (!is_spanned || stride == 0);
            is_run = is_run && (!is_spanned || stride == run);
            is_aligned = is_aligned && (is_spanned || stride % width == 0);
            if (is_spanned) run *= code_.extents[axis];
        }
        if (is_constant) return access_pattern::repeated;
        if (is_run && is_aligned && array.is_counter && shares_work()) return access_pattern::aligned;
        if (is_run && (is_aligned || array.is_counter)) return access_pattern::packed;
        // Single reads of a long row that all rows share would keep the first cache too busy.
        const bool suits_shifts = may_shift_ && !array.is_counter && is_reused(code_, array) &&
                                  array.place.strides[last_] == 1 && code_.extents[last_] >= 2048 &&
                                  width >= 4 && width * array.element_bytes() >= vector_bytes;
        return suits_shifts ? access_pattern::shifted : access_pattern::strided;
    }

    /// Sets the widest vectors, up to `most` elements, that the outputs and most inputs allow; else leaves
    /// the form alone. With `needs_whole_chunks` the width divides the last axis. Staged inputs keep their
    /// pattern.
    void choose(kernel_form& form, int most, bool needs_whole_chunks) const {
        if (first_ > last_) return;
        std::int64_t widest = 1;
        std::int64_t widest_reused = 1;
        for_each_walked([&](const array_operand& array, std::size_t, bool) {
            if (array.is_counter || array.place.strides[last_] != 1) return;
            std::int64_t& of_its_kind = is_reused(code_, array) ? widest_reused : widest;
            of_its_kind = std::max(of_its_kind, array.element_bytes());
        });
        // A reused input may take two vectors for a chunk, but only as vectors.
        widest = std::max(widest, widest_reused / 2);
        for (int width = std::min(static_cast<int>(vector_bytes / widest), most); width > 0; width /= 2) {
            if (needs_whole_chunks && code_.extents[last_] % width != 0) continue;
            if (try_width(form, width, width * widest_reused <= vector_bytes)) return;
        }
    }

    /// Sets that width whatever the inputs allow. Those that cannot be read as vectors are read by strides.
    void impose(kernel_form& form, int width) const {
        form.width = width;
        form.chunks_stay_in_rows = stays_in_rows(width);
        for (std::size_t i = 0; i < code_.inputs.size(); ++i)
            form.patterns[i] = pattern_of(code_.inputs[i], width);
    }

private:
    bool shares_work() const {
        return std::any_of(code_.steps.begin(), code_.steps.end(),
                           [](const step& each) { return each.kind() == operation_kind::shares_work; });
    }

    template <class Visit>
    void for_each_walked(Visit visit) const {
        std::size_t next = 0;
        for (const array_operand& input : code_.inputs) visit(input, next++, false);
        for (const output& each : code_.outputs) {
            const bool is_walked =
                !each.fold && (!code_.has_rows() || code_.varies_along(each.target, axis_role::in_row));
            if (is_walked) visit(each.target, next, true);
            ++next;
        }
    }

    bool try_width(kernel_form& form, int width, bool may_gather) const {
        auto patterns = form.patterns;
        int packed = 0;
        int gathered = 0;
        bool are_outputs_packed = true;
        for_each_walked([&](const array_operand& array, std::size_t index, bool is_output) {
            if (patterns[index] == access_pattern::staged) return;
            const access_pattern pattern = patterns[index] = pattern_of(array, width);
            if (array.is_counter && (is_output || pattern != access_pattern::aligned)) return;
            packed += pattern == access_pattern::packed || pattern == access_pattern::aligned ? 1 : 0;
            gathered += pattern == access_pattern::strided ? 1 : 0;
            are_outputs_packed = are_outputs_packed && (!is_output || pattern == access_pattern::packed);
        });
        if (!are_outputs_packed || packed == 0 || gathered > (may_gather ? packed : 0)) return false;
        form.patterns = patterns;
        form.width = width;
        form.chunks_stay_in_rows = stays_in_rows(width);
        return true;
    }

    const program& code_;
    int first_;
    int last_;
    bool may_shift_ = false;
};

} // namespace kiln::detail
