#pragma once

#include <kiln/interop/fft/cufft.hpp>
#include <kiln/interop/fft/fft_request.hpp>
#include <kiln/interop/fft/host_lines.hpp>
#include <kiln/interop/library/lease.hpp>

// A transform over any axes, as passes over the few layouts that cuFFT takes. Nothing here scales.

namespace kiln::detail {

/// Cut, or padded with zeros, at the end of each axis.
inline node_ptr resized(std::string_view operation, const node_ptr& signal, const shape& extents) {
    if (extents == signal->extents) return signal;
    std::vector<subscript> shared;
    shared.reserve(extents.size());
    for (int axis = 0; axis < extents.rank(); ++axis)
        shared.emplace_back(slice{0, std::min(extents[axis], signal->extents[axis])});
    node_ptr kept = make_subscript(signal, shared);
    if (kept->extents == extents) return kept;

    node_ptr padded = make_array(operation, signal->type, extents, context_of(*signal));
    const std::byte zero{};
    fill_memory(region_of(*padded), &zero, 1);
    assign(*make_subscript(padded, shared), *kept);
    return padded;
}

/// One call of cuFFT, over up to three axes. `last_extent` is the result's along the last of them. The result
/// is a view of new storage.
inline node_ptr cufft_pass(const node_ptr& signal, const axes& over, dtype to, std::int64_t last_extent,
                           fft_kind kind) {
    const int rank = signal->extents.rank();
    const bool is_interleaved = signal->type == to && over.rank() < rank && is_contiguous(*signal) &&
                                over == consecutive_axes(0, over.rank());
    const axes places = is_interleaved ? over : consecutive_axes(rank - over.rank(), over.rank());
    node_ptr source = as_contiguous(make_moveaxis(signal, over, places));
    // cuFFT wants even real numbers aligned as complex ones.
    if (device_address(first_element(*source)) % bytes_of(promote(signal->type, to)) != 0)
        source = evaluate(source);

    shape extents = source->extents;
    extents[places[-1]] = last_extent;
    const node_ptr target = make_array("fft", to, extents, context_of(*source));
    const node& whole_signals = kind_of(to) == kind::complex ? *source : *target;
    fft_batch batch{{}, whole_signals.size, is_interleaved, source->type, to};
    for (const std::int64_t axis : places) {
        batch.lengths.push_back(whole_signals.extents[axis]);
        batch.count /= whole_signals.extents[axis];
    }
    const auto direction = kind == fft_kind::forward || kind == fft_kind::from_real ? cufft_library::forward
                                                                                    : cufft_library::inverse;
    if (batch.count > 0) lease<cufft_plan>(*target->context, batch)->run(*source, *target, direction);
    return make_moveaxis(target, places, over);
}

/// The same on the host. The last of the axes goes first, and the others follow in place.
inline node_ptr host_pass(const node_ptr& signal, const axes& over, dtype to, std::int64_t last_extent,
                          fft_kind kind) {
    const node_ptr source = as_contiguous(signal);
    shape extents = source->extents;
    extents[over[-1]] = last_extent;
    node_ptr target = make_array("fft", to, extents, context_of(*source));
    if (target->size == 0) return target;
    transform_lines_on_host(*source, *target, static_cast<int>(over[-1]), kind);
    for (int i = over.rank() - 2; i >= 0; --i)
        transform_lines_on_host(*target, *target, static_cast<int>(over[i]),
                                kind == fft_kind::inverse ? kind : fft_kind::forward);
    return target;
}

inline node_ptr fft_pass(const node_ptr& signal, const axes& over, dtype to, std::int64_t last_extent,
                         fft_kind kind) {
    node_ptr result = (context_of(*signal).device().is_host() ? host_pass : cufft_pass)(signal, over, to,
                                                                                        last_extent, kind);
    if (is_watching(nan_check)) check_for_nan("a transform", {signal.get()}, *result);
    return result;
}

/// Removes and returns up to `most` axes from the end of a list.
inline axes take_last(axes& list, int most) {
    const auto* cut = list.end() - std::min(most, list.rank());
    const axes taken = std::span{cut, list.end()};
    list = std::span{list.begin(), cut};
    return taken;
}

/// `over` is in ascending order.
inline node_ptr complex_passes(node_ptr signal, axes over, fft_kind kind) {
    while (!over.empty()) {
        const axes group = take_last(over, fft_batch::most_axes);
        signal = fft_pass(signal, group, signal->type, signal->extents[group[-1]], kind);
    }
    return signal;
}

/// `halved` keeps only its frequencies that are not negative. `others` is in ascending order.
inline node_ptr real_passes(const node_ptr& signal, axes others, int halved) {
    axes group = take_last(others, fft_batch::most_axes - 1);
    group.push_back(halved);
    const node_ptr spectrum = fft_pass(signal, group, promote(signal->type, dtype::c64),
                                       signal->extents[halved] / 2 + 1, fft_kind::from_real);
    return complex_passes(spectrum, others, fft_kind::forward);
}

} // namespace kiln::detail
