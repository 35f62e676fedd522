#pragma once

#include <kiln/core/parallel.hpp>
#include <kiln/core/strided_walk.hpp>
#include <kiln/interop/fft/fftw.hpp>
#include <kiln/interop/library/lease.hpp>
#include <kiln/interop/library/library_operands.hpp>
#include <kiln/jit/launch.hpp>

namespace kiln::detail {

/// Transforms each line along one axis of a contiguous array on the host. FFTW's estimate walks across memory
/// badly, so lines that are not contiguous are copied out and back, several neighbours at a time.
class host_lines {
public:
    /// The source may be the target.
    host_lines(const node& source, const node& target, int axis, fft_kind kind)
        : from_(source, axis), to_(target, axis),
          plan_(*lease<fftw_line_plan>(*target.context, kind, real_part_of(target.type),
                                       std::max(from_.length, to_.length))),
          across_(checked_size("fft", std::span{target.extents.begin() + axis + 1, target.extents.end()})),
          lines_(target.size / to_.length) {}

    void operator()() const {
        const std::int64_t width =
            std::min(across_, std::clamp<std::int64_t>((1 << 17) / from_.length, 1, 16));
        const std::int64_t strips = ceil_div(across_, width);
        share_among_cores(lines_ / across_ * strips, 4 * lines_ * from_.length,
                          [&](std::int64_t first, std::int64_t count) {
                              std::vector<unit> gathered, transformed;
                              for (std::int64_t task = first; task < first + count; ++task) {
                                  const std::int64_t column = task % strips * width,
                                                     lines = std::min(width, across_ - column);
                                  std::byte *source = from_.at(task / strips, column, across_),
                                            *target = to_.at(task / strips, column, across_);
                                  const bool reads_in_place = across_ == 1 && is_aligned(source),
                                             writes_in_place =
                                                 across_ == 1 && is_aligned(target) && source != target;
                                  std::byte* in = reads_in_place ? source : from_.room_in(gathered, width);
                                  std::byte* out = writes_in_place ? target : to_.room_in(transformed, width);
                                  if (!reads_in_place) from_.exchange<true>(source, in, lines, across_);
                                  for (std::int64_t line = 0; line < lines; ++line)
                                      plan_.run(in + line * from_.pitch(), out + line * to_.pitch());
                                  if (!writes_in_place) to_.exchange<false>(target, out, lines, across_);
                              }
                          });
    }

private:
    struct alignas(64) unit {
        std::array<std::byte, 64> bytes;
    };

    struct side {
        side(const node& array, int axis)
            : first(first_element(array)), length(array.extents[axis]),
              bytes(static_cast<std::int64_t>(bytes_of(array.type))) {}

        std::byte* at(std::int64_t outer, std::int64_t column, std::int64_t across) const {
            return first + (outer * length * across + column) * bytes;
        }

        /// Of the copies. An odd number of cache lines keeps neighbours out of each other's sets.
        std::int64_t pitch() const { return (ceil_div(length * bytes, 64) | 1) * 64; }

        std::byte* room_in(std::vector<unit>& buffer, std::int64_t lines) const {
            buffer.resize(static_cast<std::size_t>(lines * pitch()) / sizeof(unit));
            return buffer[0].bytes.data();
        }

        template <bool Gathers>
        void exchange(std::byte* array, std::byte* copies, std::int64_t lines, std::int64_t across) const {
            const std::int64_t step = across == 1 ? length : 8;
            for (std::int64_t start = 0; start < length; start += step) {
                for (std::int64_t line = 0; line < lines; ++line) {
                    std::byte *in_array = array + (start * across + line) * bytes,
                              *copy = copies + line * pitch() + start * bytes;
                    const std::int64_t count = std::min(step, length - start);
                    Gathers ? copy_run(bytes, in_array, across, copy, 1, count)
                            : copy_run(bytes, copy, 1, in_array, across, count);
                }
            }
        }

        std::byte* first;
        std::int64_t length, bytes;
    };

    static bool is_aligned(const std::byte* line) {
        return reinterpret_cast<std::uintptr_t>(line) % fftw_line_plan::alignment == 0;
    }

    side from_, to_;
    fftw_line_plan plan_;
    /// The product of the later extents, and of all but the axis's own.
    std::int64_t across_, lines_;
};

inline void transform_lines_on_host(const node& source, const node& target, int axis, fft_kind kind) {
    std::array<access, 2> accesses{{{storage_of(source), kind == fft_kind::to_real ? use::write : use::read},
                                    {storage_of(target), use::write}}};
    launch_on_host(stream_for(*target.context), accesses, host_lines{source, target, axis, kind});
}

} // namespace kiln::detail
