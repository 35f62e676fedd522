#pragma once

#include <kiln/core/callback.hpp>
#include <kiln/core/hash.hpp>
#include <kiln/plan/compound.hpp>
#include <kiln/plan/executor.hpp>

#include <unordered_map>

namespace kiln::detail {

inline bool fits_arguments(const program& code) {
    // Collapsing leaves at least one axis.
    constexpr std::size_t words_for_operands = 440;
    const std::size_t arrays = code.inputs.size() + code.outputs.size();
    std::size_t words = arrays * (1 + std::max<std::size_t>(code.extents.size(), 1));
    for (const scalar_value& each : code.scalars) words += bytes_of(each.type) > 8 ? 2U : 1U;
    return arrays <= 56 && code.scalars.size() <= program::max_scalars_for(program::max_outputs) &&
           words <= words_for_operands;
}

/// For a program that cannot be cut any further.
inline void require_room_in_arguments(std::string_view operation, const program& code) {
    if (fits_arguments(code)) return;
    throw unsupported(fmt::format(
        "{}: {} arrays of {} axes and {} scalars are more than a kernel can be given; "
        "eval some of the operands first, or take values from a table",
        operation, code.inputs.size() + code.outputs.size(), code.extents.rank(), code.scalars.size()));
}

inline bool fits_one_kernel(const program& code) {
    if (code.steps.size() > program::max_steps_for(code.outputs.size()) ||
        code.inputs.size() > code.max_arrays())
        return false;
    const bool has_few_outputs = code.outputs.size() <= program::usual_outputs;
    if (has_few_outputs && code.scalars.size() <= program::max_scalars) return true;
    // These may use all the room that a kernel's arguments have.
    return (!has_few_outputs || code.has_compound()) && fits_arguments(code);
}

/// Runs a program without rows that is too long for one kernel as a series of them. Values that cross a cut
/// go through temporary arrays, and only the last kernel writes the outputs.
class splitter {
public:
    /// The most that a piece may have.
    struct bounds {
        std::size_t steps, scalars, arrays;
    };

    splitter(const program& whole, executor& target)
        : splitter(whole, target, {program::max_steps, program::max_scalars, whole.max_arrays()}) {}

    splitter(const program& whole, executor& target, bounds most)
        : whole_(whole), target_(target), most_(most), last_use_(whole.steps.size()) {
        for (std::size_t i = 0; i < whole.steps.size(); ++i) {
            for (const value argument : whole.steps[i].used()) note_use(argument, i);
        }
        for (const output& result : whole.outputs) note_use(result.source, whole.steps.size());
    }

    void run(callback<const program&> run_early, callback<const program&> finish) {
        for (;;) {
            const std::size_t end = choose_end();
            const bool is_last = end == whole_.steps.size();
            begin_piece();
            if (is_last) piece_.roles = whole_.roles;
            for (std::size_t i = start_; i < end; ++i) copy_step(i);
            is_last ? copy_outputs() : spill(end);
            if (piece_.has_compound()) require_room_in_arguments(piece_.steps.front().name(), piece_);
            // A reduction over nothing still has results, but no values to pass on.
            if (piece_.kept_size() > 0) is_last ? finish(piece_) : run_early(piece_);
            if (is_last) return;
            std::erase_if(spilled_, [&](const auto& held) { return last_use_[held.first] < end; });
            start_ = end;
        }
    }

private:
    void note_use(value used, std::size_t where) {
        if (used.from == value::list::steps) last_use_[used.index] = where;
    }

    bool is_local(value used) const { return used.from == value::list::steps && used.index >= start_; }

    void begin_piece() {
        piece_.restart(whole_.extents, {});
        piece_.reached = whole_.reached;
        imported_.clear();
    }

    value translate(value used) {
        if (is_local(used)) return {value::list::steps, static_cast<std::uint32_t>(used.index - start_)};
        const auto [known, is_new] =
            imported_.try_emplace(std::uint64_t{used.index} * 3 + static_cast<std::uint64_t>(used.from));
        if (!is_new) return known->second;
        switch (used.from) {
        case value::list::inputs: return known->second = piece_.add(whole_.inputs[used.index]);
        case value::list::scalars: return known->second = piece_.add(whole_.scalars[used.index]);
        default: return known->second = piece_.add(operand_in(*spilled_.at(used.index)));
        }
    }

    array_operand operand_in(const node& temporary) const {
        return operand_for(temporary, row_major(whole_.extents));
    }

    void copy_step(std::size_t index) {
        step copied = whole_.steps[index];
        for (value& argument : copied.used()) argument = translate(argument);
        piece_.add(copied);
    }

    void copy_outputs() {
        for (output copied : whole_.outputs) {
            copied.source = translate(copied.source);
            if (copied.takes_position()) copied.position = translate(copied.position);
            piece_.add(copied);
        }
    }

    void spill(std::size_t end) {
        for (std::size_t i = start_; i < end; ++i) {
            if (last_use_[i] < end) continue;
            const node_ptr& held = spilled_[i] = target_.temporary(whole_.steps[i].type(), whole_.extents,
                                                                   "the formula is too long for one kernel");
            piece_.outputs.push_back(
                {translate({value::list::steps, static_cast<std::uint32_t>(i)}), operand_in(*held)});
        }
    }

    /// Describes the steps just before a cut, wherever in the program they stand.
    std::uint64_t neighbourhood(std::size_t end) const {
        std::uint64_t state = hash_seed;
        for (std::size_t i = end - std::min<std::size_t>(end, 16); i < end; ++i) {
            state = hash_step(state, whole_.steps[i].fingerprint());
        }
        return state;
    }

    // Among the cuts that nearly fill a kernel, takes one that few values cross. Ties go by the steps'
    // content, not their position, so a loop's steps are always cut at the same point of its body and the
    // pieces share a kernel.
    std::size_t choose_end() {
        begin_piece();
        std::vector<std::size_t> crossing;
        std::size_t end = start_;
        for (; end < whole_.steps.size() && has_room(end, crossing.empty() ? 0 : crossing.back()); ++end) {
            copy_step(end);
            const auto first = last_use_.begin() + static_cast<std::ptrdiff_t>(start_);
            const auto is_alive = [&](std::size_t last) { return last > end; };
            crossing.push_back(
                static_cast<std::size_t>(std::count_if(first, first + std::ssize(crossing) + 1, is_alive)));
        }
        if (end == whole_.steps.size()) return end;

        const auto merit = [&](std::size_t cut) {
            return std::pair{crossing[cut - start_ - 1], neighbourhood(cut)};
        };
        std::size_t best = end;
        for (std::size_t cut = end - 1; cut > start_ + (end - start_) / 2; --cut) {
            if (!continues_call(whole_.steps, cut) && merit(cut) < merit(best)) best = cut;
        }
        return best;
    }

    /// A compound with many arguments gets a piece to itself.
    bool has_room(std::size_t next, std::size_t crossing) const {
        if (next == start_ || continues_call(whole_.steps, next)) return true;
        const std::size_t arity = whole_.steps[next].arity();
        return piece_.steps.size() < most_.steps && piece_.scalars.size() + arity <= most_.scalars &&
               piece_.inputs.size() + crossing + arity + 1 <= most_.arrays;
    }

    const program& whole_;
    executor& target_;
    bounds most_;
    std::vector<std::size_t> last_use_;
    std::size_t start_ = 0;
    program piece_;
    std::unordered_map<std::uint64_t, value> imported_;
    std::unordered_map<std::size_t, node_ptr> spilled_;
};

} // namespace kiln::detail
