#pragma once

#include <kiln/core/strided_walk.hpp>
#include <kiln/exec/host/calls.hpp>
#include <kiln/exec/host/picking.hpp>

#include <numeric>

namespace kiln::detail {

/// Runs a compound on the host, an operation at a time. The points that still have work are kept packed, so
/// the others cost nothing.
class compound_runner {
public:
    static void run(const compound& whole, const void* const* arguments,
                    std::span<const compound::destination> wanted, std::size_t count) {
        if (count == 0) return;
        const per_thread_level<compound_runner> mine;
        mine->prepare(whole, arguments, wanted, count);
        switch (whole.is) {
        case compound::form::loop: return mine->loop();
        case compound::form::branch: return mine->branch();
        default: return mine->compute_and_deliver(whole.blocks[0]);
        }
    }

private:
    void prepare(const compound& whole, const void* const* arguments,
                 std::span<const compound::destination> wanted, std::size_t count) {
        whole_ = &whole;
        given_ = reinterpret_cast<const std::byte* const*>(arguments);
        wanted_ = wanted;
        count_ = count;
        parameters_.assign(given_, given_ + whole.parameters.size());
        places_.resize(count);
        std::iota(places_.begin(), places_.end(), 0);

        // The spare words keep the buffers from sharing sets of the cache.
        words_per_buffer_ = 2 * count + 8;
        const std::size_t steps =
            std::max(whole.blocks.front().steps.size(), whole.blocks.back().steps.size());
        words_.resize(
            std::max(words_.size(), (parameters_.size() + steps + whole.results.size()) * words_per_buffer_));
        own_.resize(parameters_.size());
        for (std::size_t i = 0; i < own_.size(); ++i) own_[i] = buffer(i);
        next_state_.resize(whole.results.size());
        for (std::size_t i = 0; i < next_state_.size(); ++i) next_state_[i] = buffer(own_.size() + steps + i);
    }

    std::byte* buffer(std::size_t slot) {
        return reinterpret_cast<std::byte*>(&words_[slot * words_per_buffer_]);
    }
    std::size_t width_of(std::size_t parameter) const { return bytes_of(whole_->parameters[parameter].type); }

    const std::byte* values_of(value used) {
        return used.from == value::list::inputs ? parameters_[used.index] : buffer(own_.size() + used.index);
    }

    void compute(const compound::block& part) {
        for (std::size_t i = 0; i < part.steps.size(); ++i) {
            run_call(
                part.steps, i, places_.size(), [&](value used) { return values_of(used); },
                [&](std::size_t index) { return buffer(own_.size() + index); });
        }
    }

    void deliver(auto result_at) {
        for (const auto [result, values] : wanted_) {
            const std::size_t width = bytes_of(whole_->results[result].result);
            if (places_.size() == count_)
                std::memcpy(values, result_at(result), count_ * width);
            else
                put_back(width, result_at(result), places_, values);
        }
    }

    void compute_and_deliver(const compound::block& part) {
        compute(part);
        deliver([&](std::size_t result) { return values_of(part.results[result]); });
    }

    void pack(std::size_t parameter) {
        pick(width_of(parameter), given_[parameter], places_, own_[parameter]);
        parameters_[parameter] = own_[parameter];
    }

    void branch() {
        for (const bool side : {true, false}) {
            places_.resize(count_);
            std::size_t taken = 0;
            for (std::size_t i = 0; i < count_; ++i) {
                places_[taken] = i;
                taken += (given_[0][i] != std::byte{}) == side ? 1 : 0;
            }
            places_.resize(taken);
            if (taken == 0) continue;
            for (std::size_t i = 1; i < own_.size() && taken < count_; ++i) {
                if (!whole_->parameters[i].is_uniform) pack(i);
            }
            compute_and_deliver(whole_->blocks[side ? 0 : 1]);
        }
    }

    void loop() {
        const std::size_t states = whole_->results.size();
        std::int32_t limit = 0;
        std::memcpy(&limit, given_[states], sizeof limit);
        moving_.clear();
        for (std::size_t i = 0; i < own_.size(); ++i) {
            if (i < states || (whole_->has_condition() && !whole_->parameters[i].is_uniform))
                moving_.push_back(i);
        }
        for (const std::size_t each : moving_) pack(each);
        parameters_[states] = own_[states];

        for (std::int32_t turn = 0; turn < limit; ++turn) {
            if (!whole_->has_condition())
                std::fill_n(reinterpret_cast<std::int32_t*>(own_[states]), count_, turn);
            else if (!retire_finished())
                return;
            advance(whole_->blocks.back());
        }
        deliver([&](std::size_t result) { return parameters_[result]; });
    }

    /// A result may be another part of the old state, so all are copied before any is replaced.
    void advance(const compound::block& body) {
        compute(body);
        for (std::size_t i = 0; i < next_state_.size(); ++i)
            std::memcpy(next_state_[i], values_of(body.results[i]), places_.size() * width_of(i));
        for (std::size_t i = 0; i < next_state_.size(); ++i) {
            std::swap(own_[i], next_state_[i]);
            parameters_[i] = own_[i];
        }
    }

    /// The last point takes the place of each that is done. False if none is left.
    bool retire_finished() {
        const compound::block& condition = whole_->blocks.front();
        compute(condition);
        const std::byte* goes_on = values_of(condition.results[0]);
        if (!std::memchr(goes_on, 0, places_.size())) return true;
        for (std::size_t point = places_.size(); point-- > 0;) {
            if (goes_on[point] != std::byte{}) continue;
            for (const auto [result, values] : wanted_)
                put_back(width_of(result), own_[result] + point * width_of(result), {&places_[point], 1},
                         values);
            const std::size_t last = places_.size() - 1;
            for (const std::size_t each : moving_) {
                if (point < last)
                    pick(width_of(each), own_[each], {&last, 1}, own_[each] + point * width_of(each));
            }
            places_[point] = places_[last];
            places_.pop_back();
        }
        return !places_.empty();
    }

    const compound* whole_ = nullptr;
    const std::byte* const* given_ = nullptr;
    std::span<const compound::destination> wanted_;
    std::size_t count_ = 0;
    /// Where each of the points at work came from.
    std::vector<std::size_t> places_;
    /// Each is the caller's argument, or the buffer in `own_`.
    std::vector<const std::byte*> parameters_;
    std::vector<std::byte*> own_;
    std::vector<std::byte*> next_state_;
    /// The parameters that move with their points.
    std::vector<std::size_t> moving_;
    std::vector<std::uint64_t> words_;
    std::size_t words_per_buffer_ = 0;
};

} // namespace kiln::detail
