#pragma once

#include "byte_range.hpp"
#include "kernel_interface.hpp"
#include "violation.hpp"

#include <cuda.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace stand_in {

/// A CUDA array, or the linear memory beneath a texture. Both are rows at some pitch here.
struct texels {
    std::uintptr_t first = 0;
    /// With 0 for the dimensions that it lacks.
    CUDA_ARRAY3D_DESCRIPTOR shape{};
    std::size_t pitch = shape.Width * texel_bytes();

    std::size_t texel_bytes() const {
        return shape.NumChannels * with_type([](auto channel) { return sizeof channel; });
    }
    bool is_layered() const { return (shape.Flags & CUDA_ARRAY3D_LAYERED) != 0; }
    std::size_t rows() const { return std::max<std::size_t>(shape.Height, 1); }
    byte_range bytes() const { return {first, pitch * rows() * std::max<std::size_t>(shape.Depth, 1)}; }

    std::byte* row(std::size_t y, std::size_t z) const { return bytes().data() + (z * rows() + y) * pitch; }

    template <class Visit>
    std::invoke_result_t<Visit, float> with_type(Visit visit) const {
        switch (shape.Format) {
        case CU_AD_FORMAT_UNSIGNED_INT8: return visit(std::uint8_t{});
        case CU_AD_FORMAT_SIGNED_INT16: return visit(std::int16_t{});
        case CU_AD_FORMAT_SIGNED_INT32: return visit(std::int32_t{});
        case CU_AD_FORMAT_FLOAT: return visit(float{});
        default: violation("texel format " + std::to_string(shape.Format) + " is not implemented");
        }
    }
};

/// Samples as the CUDA Programming Guide's "Texture Fetching" says, but with exact weights.
struct texture {
    texels source;
    CUDA_TEXTURE_DESC sampling;

    double sample(const std::array<float, 3>& at, unsigned channel) const {
        const std::array extents{source.shape.Width, source.shape.Height,
                                 source.is_layered() ? 0 : source.shape.Depth};
        const bool is_linear = sampling.filterMode == CU_TR_FILTER_MODE_LINEAR;
        double total = 0;
        for (unsigned corner = 0; corner < 8; ++corner) {
            double weight = 1;
            std::array<std::size_t, 3> index{0, 0, source.is_layered() ? static_cast<std::size_t>(at[2]) : 0};
            for (std::size_t axis = 0; axis < 3; ++axis) {
                const auto extent = static_cast<std::int64_t>(extents[axis]);
                const bool is_upper = (corner >> axis & 1U) != 0;
                double place = at[axis];
                if ((sampling.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0)
                    place *= static_cast<double>(extent);
                if (is_linear) place -= 0.5;
                const double fraction = is_linear && extent > 0 ? place - std::floor(place) : 0;
                weight *= is_upper ? fraction : 1 - fraction;
                if (extent == 0) continue;
                const std::int64_t inside = addressed(static_cast<std::int64_t>(std::floor(place)) + is_upper,
                                                      extent, sampling.addressMode[axis]);
                if (inside < 0) weight = 0;
                index[axis] = static_cast<std::size_t>(inside);
            }
            if (weight > 0) total += weight * value_at(index, channel);
        }
        return total;
    }

private:
    /// -1 in the border.
    static std::int64_t addressed(std::int64_t index, std::int64_t extent, CUaddress_mode mode) {
        const std::int64_t in_two_periods = (index % (2 * extent) + 2 * extent) % (2 * extent);
        switch (mode) {
        case CU_TR_ADDRESS_MODE_WRAP: return in_two_periods % extent;
        case CU_TR_ADDRESS_MODE_MIRROR: return std::min(in_two_periods, 2 * extent - 1 - in_two_periods);
        case CU_TR_ADDRESS_MODE_BORDER: return index >= 0 && index < extent ? index : -1;
        default: return std::clamp<std::int64_t>(index, 0, extent - 1);
        }
    }

    double value_at(const std::array<std::size_t, 3>& index, unsigned channel) const {
        return source.with_type([&]<class T>(T) -> double {
            const T* found = reinterpret_cast<const T*>(source.row(index[1], index[2])) +
                             index[0] * source.shape.NumChannels + channel;
            touch(found, sizeof(T), false);
            const bool is_scaled = sizeof(T) <= 2 && (sampling.flags & CU_TRSF_READ_AS_INTEGER) == 0;
            return is_scaled ? *found / static_cast<double>(std::numeric_limits<T>::max()) : *found;
        });
    }
};

} // namespace stand_in
