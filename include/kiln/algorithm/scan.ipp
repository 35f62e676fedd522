#pragma once

#include <kiln/algorithm/scan.hpp>
#include <kiln/algorithm/scan_on_gpu.hpp>
#include <kiln/core/config.hpp>
#include <kiln/core/parallel.hpp>
#include <kiln/exec/cuda/kernel/definition_writer.hpp>

#include <numeric>

namespace kiln::detail {

/// Of what a scan combines.
inline std::size_t value_bytes(const scan_request& request) {
    return request.fold ? request.fold->state_bytes : bytes_of(request.combine.result);
}

/// The values of a scan into one array.
class scanned_array final : public scanned_values {
public:
    scanned_array(const scan_request& request, const node& result) : request_(request), result_(result) {
        element_bytes = bytes_of(request.combine.result);
        total_bytes = value_bytes(request);
        width = vector_of(request.combine.result);
        rounds = request.is_rounded_sum;
    }

    std::uint64_t fingerprint() const override {
        return mixed(request_.fold ? request_.fold->fingerprint : request_.combine.fingerprint,
                     static_cast<std::uint64_t>(result_.type));
    }

    std::string text(definition_writer& definitions) const override {
        const std::string own =
            request_.fold
                ? fmt::format("using fold_t = {};\n{}", definitions.reducer(*request_.fold),
                              kernel_text::folded_values)
                : fmt::format("__forceinline__ element_t combine(element_t a, element_t b) {{ return "
                              "{}(a, b); }}\n{}",
                              definitions.function(request_.combine), kernel_text::plain_values);
        return fmt::format("using element_t = {};\nusing result_t = {};\n{}{}",
                           definitions.type(request_.combine.result), definitions.type(result_.type), own,
                           kernel_text::one_array);
    }

    void list_job(argument_list& list) const override {
        list.pointer("void* result", region_of(result_), use::write);
    }

private:
    const scan_request& request_;
    const node& result_;
};

/// The program runs in row-major order. Threads share out the slabs of `length * columns` elements.
inline void scan_on_host(const program& code, const scan_request& request, std::int64_t length,
                         std::int64_t columns, std::byte* results) {
    const std::int64_t slab = length * columns;
    const auto width = static_cast<std::int64_t>(bytes_of(request.result));
    share_among_cores(
        code.kept_size() / slab, code.kept_size(), [&](std::int64_t first_slab, std::int64_t slabs) {
            std::vector<std::complex<double>> totals(
                2 * static_cast<std::size_t>(columns) * value_bytes(request) / 16 + 1);
            scan_cursor cursor{.length = length, .columns = columns, .totals = totals.data()};
            host_values values{code};
            values.for_each_block(
                first_slab * slab, slabs * slab, [&](std::int64_t first, std::int64_t count) {
                    request.host(request.combine, values.of(0), count, cursor, results + first * width);
                });
        });
}

KILN_API node_ptr scan(const node_ptr& values, const scan_request& request) {
    const shape& extents = values->extents;
    const bool is_flat = request.axis.is_flat;
    const int axis =
        is_flat ? extents.rank() - 1 : checked_axis(request.name, request.axis.given, extents.rank());
    context_state& where = device_of(request.name, {values});
    node_ptr result =
        make_array(request.name, request.result, is_flat ? shape{values->size} : extents, context{where});
    if (result->size == 0) return result;

    const std::int64_t length = is_flat ? values->size : extents[axis];
    const std::int64_t columns =
        std::accumulate(extents.begin() + axis + 1, extents.end(), std::int64_t{1}, std::multiplies{});
    const axis_set walked = where.is_host() ? axis_set{}
                            : is_flat       ? axis_set::first(extents.rank())
                                            : axis_set::of(request.name, axis, extents.rank());
    feed({&values, 1}, extents, walked, where, [&](const program& code, stream_state& stream) {
        if (!where.is_host()) return scan_on_gpu(code, scanned_array{request, *result}, columns, stream);
        const region target = region_of(*result);
        launch_on_host(
            code, {{target.owner, use::write}}, stream,
            [=, function = ref<definition_owner>::share(request.combine.owner)](const program& kept) {
                scan_on_host(kept, request, length, columns, target.address);
            });
    });
    return result;
}

KILN_API predecessors predecessors_in(std::string_view operation, const node_ptr& source, axis_or_flat axis) {
    const int rank = source->extents.rank();
    const int along = axis.is_flat ? 0 : checked_axis(operation, axis.given, rank);
    const index_expr index = axis.is_flat ? positions(operation, source->size)
                                          : indices_along(operation, rank, along, source->extents[along]);
    const index_expr before = maximum(index - 1, 0);
    return {axis.is_flat ? gather_flat(source, before) : gather_along(operation, source, before, along),
            index == 0};
}

} // namespace kiln::detail
