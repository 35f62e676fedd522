#pragma once

#include <kiln/exec/cuda/launch.hpp>
#include <kiln/interop/linalg/statuses.hpp>
#include <kiln/interop/linalg/team_layout.hpp>
#include <kiln/interop/linalg/text/elimination.hpp>
#include <kiln/interop/linalg/text/orthogonal.hpp>
#include <kiln/interop/linalg/text/teams.hpp>

namespace kiln::detail {

/// What library_solver does, each in one kernel of kiln's own. The results are contiguous.
class kernel_solver {
public:
    kernel_solver(const stack_statuses& statuses, dtype type, const matrix_sizes& sizes,
                  const team_layout& layout)
        : statuses_(statuses), type_(type), sizes_(sizes), layout_(layout) {}

    node_ptr solve(const node_ptr& a, const node_ptr& b, bool is_upper = false) const {
        node_ptr x = new_matrices(sizes_.rows, sizes_.sides);
        run("solve", {kernel_text::elimination, kernel_text::solving}, {.a = a, .b = b, .x = x},
            !b ? 2 : is_upper);
        return x;
    }

    node_ptr upper_solve(const node_ptr& a, const node_ptr& b) const { return solve(a, b, true); }

    node_ptr signed_pivots(const node_ptr& a) const {
        node_ptr pivots = new_vectors(type_);
        run("pivots", {kernel_text::elimination, kernel_text::signed_pivots}, {.a = a, .x = pivots});
        return pivots;
    }

    node_ptr cholesky(const node_ptr& a) const {
        node_ptr factors = new_matrices(sizes_.rows, sizes_.rows);
        run("cholesky", {kernel_text::cholesky}, {.a = a, .x = factors});
        return factors;
    }

    std::array<node_ptr, 2> eigh(const node_ptr& a, bool) const {
        const node_ptr values = new_vectors(real_part_of(type_)),
                       vectors = new_matrices(sizes_.rows, sizes_.sides);
        run("eigh", {kernel_text::scaling, kernel_text::rotations, kernel_text::eigh},
            {.a = a, .x = vectors, .values = values});
        return {values, vectors};
    }

    std::array<node_ptr, 3> svd(const node_ptr& a, std::int64_t u_columns) const {
        const node_ptr u = new_matrices(sizes_.rows, u_columns), s = new_vectors(real_part_of(type_)),
                       vh = new_matrices(sizes_.columns, u_columns > 0 ? sizes_.columns : 0);
        run("svd", {kernel_text::scaling, kernel_text::reflections, kernel_text::rotations, kernel_text::svd},
            {.a = a, .x = u, .y = vh, .values = s});
        return {u, s, vh};
    }

    std::array<node_ptr, 2> qr(const node_ptr& a, std::int64_t q_columns) const {
        const node_ptr q = new_matrices(sizes_.rows, q_columns), r = new_matrices(q_columns, sizes_.columns);
        run("qr", {kernel_text::scaling, kernel_text::reflections, kernel_text::qr},
            {.a = a, .x = q, .y = r});
        return {q, r};
    }

private:
    /// Two inputs and three results, by their names in the kernels.
    struct arrays {
        node_ptr a{}, b{}, x{}, y{}, values{};
    };

    node_ptr new_vectors(dtype type) const { return statuses_.new_stack(type, {sizes_.columns}); }
    node_ptr new_matrices(std::int64_t rows, std::int64_t columns) const {
        return statuses_.new_stack(type_, {rows, columns});
    }

    node_ptr stored(const node_ptr& matrices) const {
        if (!matrices || matrices->size == 0) return {};
        if (is_in_memory(*matrices)) return matrices;
        node_ptr copied = new_matrices(matrices->extents[1], matrices->extents[2]);
        assign(*copied, *matrices);
        return copied;
    }

    void run(std::string_view name, const std::array<std::string_view, 4>& text, const arrays& given,
             int variant = 0) const {
        const node_ptr a = stored(given.a), b = stored(given.b);
        const auto start_of = [](const node_ptr& array) {
            return array && array->size > 0 ? region{storage_of(*array), first_element(*array), 0} : region{};
        };
        const auto fixed = [](std::int64_t size) { return size <= team_layout::most_fixed ? size : -1; };
        const strides of_a = strides_of(*a), of_b = b ? strides_of(*b) : of_a;

        stream_state& stream = stream_for(statuses_.where);
        const schedule_limits limits = limits_for(statuses_.where);
        const std::int64_t most_blocks =
            layout_.is_shared ? 1 << 30 : limits.multiprocessors * limits.resident(2, layout_.threads);
        const std::int64_t blocks =
            std::min(ceil_div(statuses_.count, layout_.threads / layout_.lanes), most_blocks);
        const storage_ptr scratch = allocate_storage(
            statuses_.where,
            layout_.is_shared ? 0 : static_cast<std::size_t>(blocks * layout_.room) * bytes_of(type_),
            stream);
        launch({.name = name,
                .text = {kind_of(type_) == kind::complex ? kernel_text::complex_numbers
                                                         : kernel_text::real_numbers,
                         kernel_text::teams, text[0], text[1], text[2], text[3]},
                .constants = {{"lanes", layout_.lanes},
                              {"group", layout_.group},
                              {"room", layout_.is_shared ? layout_.room : 0},
                              {"fixed_rows", fixed(sizes_.rows)},
                              {"fixed_columns", fixed(sizes_.columns)},
                              {"fixed_sides", fixed(sizes_.sides)},
                              {"variant", variant},
                              {"not_finite", stack_statuses::not_finite}},
                .types = {{"value_t", type_}, {"real_t", real_part_of(type_)}},
                .job = {{"const value_t* a", start_of(a), use::read},
                        {"const value_t* b", start_of(b), use::read},
                        {"value_t* x", start_of(given.x), use::write},
                        {"value_t* y", start_of(given.y), use::write},
                        {"real_t* values", start_of(given.values), use::write},
                        {"int* statuses", start_of(statuses_.codes), use::write},
                        {"void* scratch", whole(scratch), use::write},
                        {"scratch_room", layout_.room},
                        {"a_to_next", of_a[0]},
                        {"a_down", of_a[1]},
                        {"a_across", of_a[2]},
                        {"b_to_next", of_b[0]},
                        {"b_down", of_b[1]},
                        {"b_across", of_b[2]},
                        {"count", statuses_.count},
                        {"rows", sizes_.rows},
                        {"columns", sizes_.columns},
                        {"sides", sizes_.sides}},
                .blocks = blocks},
               {.threads = layout_.threads,
                .resident_blocks = limits.resident(std::max(512 / layout_.threads, 1), layout_.threads)},
               stream);
    }

    const stack_statuses& statuses_;
    dtype type_;
    matrix_sizes sizes_;
    team_layout layout_;
};

} // namespace kiln::detail
