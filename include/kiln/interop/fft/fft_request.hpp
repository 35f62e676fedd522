#pragma once

#include <kiln/core/layout.hpp>

#include <cmath>
#include <optional>

namespace kiln {
/// NumPy's Fourier transforms, with its keywords in braces: `irfft(x, {.n = 9, .axis = 0})`. @header{fft}
namespace fft {

/// Which direction is divided by the number of points. With `ortho`, both are divided by its root.
enum class norm : std::uint8_t { backward, ortho, forward };

/// For the transforms along one axis.
struct options {
    /// The signal is cut, or padded with zeros, to this length. For irfft it is the result's.
    std::optional<detail::any_integer> n = std::nullopt;
    /// The axis to transform.
    detail::any_integer axis = -1;
    /// Which direction is scaled.
    fft::norm norm = fft::norm::backward;
};

/// For the transforms along several axes.
struct options_nd {
    /// A length for each of `axes`, as `n` is for one.
    shape s = {};
    /// If empty, the last two for fft2. For fftn, the last as many as `s` has, or else all.
    kiln::axes axes = {};
    /// Which direction is scaled.
    fft::norm norm = fft::norm::backward;
};

} // namespace fft

namespace detail {

enum class fft_kind : std::uint8_t { forward, inverse, from_real, to_real };

inline axes consecutive_axes(int first, int count) {
    axes list;
    for (int axis = first; axis < first + count; ++axis) list.push_back(axis);
    return list;
}

inline fft::options_nd along_one_axis(const fft::options& given) {
    return {given.n ? shape{*given.n} : shape{}, {given.axis}, given.norm};
}

inline fft::options_nd in_other_direction(fft::options given) {
    if (given.norm != fft::norm::ortho)
        given.norm = given.norm == fft::norm::forward ? fft::norm::backward : fft::norm::forward;
    return along_one_axis(given);
}

inline fft::options_nd along_two_axes(fft::options_nd given) {
    if (given.axes.empty()) given.axes = {-2, -1};
    return given;
}

/// A transform's options, checked against a shape and with their defaults filled in.
struct fft_request {
    fft_request(std::string_view operation, fft_kind kind, const shape& given, const fft::options_nd& options)
        : input_extents(given) {
        const axes over = chosen_axes(operation, given, options);
        const axis_set transformed = axis_set::of(operation, over, given.rank());
        last_axis = checked_axis(operation, over[-1], given.rank());
        const bool is_halved = kind == fft_kind::from_real || kind == fft_kind::to_real;
        for (int axis = 0; axis < given.rank(); ++axis) {
            if (transformed.contains(axis) && !(is_halved && axis == last_axis)) complex_axes.push_back(axis);
        }

        double points = 1;
        for (int i = 0; i < over.rank(); ++i) {
            const bool is_half_spectrum = kind == fft_kind::to_real && i == over.rank() - 1;
            const std::int64_t natural = is_half_spectrum ? 2 * (given[over[i]] - 1) : given[over[i]];
            last_length = options.s.empty() ? natural : options.s[i];
            if (last_length < 1) {
                throw value_error(
                    fmt::format("{}: axis {} of shape {} would have {} points; give a length of "
                                "at least 1",
                                operation, over[i], to_string(given), last_length));
            }
            input_extents[over[i]] = is_half_spectrum ? last_length / 2 + 1 : last_length;
            points *= static_cast<double>(last_length);
        }
        const bool is_forward = kind == fft_kind::forward || kind == fft_kind::from_real;
        if (options.norm == fft::norm::ortho)
            scale = 1 / std::sqrt(points);
        else if (is_forward == (options.norm == fft::norm::forward))
            scale = 1 / points;
    }

    /// What the input is cut or padded to.
    shape input_extents;
    /// The axes that are complex on both sides, in ascending order.
    axes complex_axes;
    /// The one named last, which a real transform halves, and the signal's length along it.
    int last_axis = 0;
    std::int64_t last_length = 0;
    double scale = 1;

private:
    static axes chosen_axes(std::string_view operation, const shape& given, const fft::options_nd& options) {
        axes over = options.axes;
        if (over.empty()) {
            const int count = options.s.empty() ? std::max(given.rank(), 1) : options.s.rank();
            over = consecutive_axes(-count, count);
        }
        if (!options.s.empty() && options.s.size() != over.size()) {
            throw value_error(fmt::format("{}: lengths {} do not suit axes {}; give one length for each axis",
                                          operation, to_string(options.s), to_string(over)));
        }
        return over;
    }
};

} // namespace detail
} // namespace kiln
