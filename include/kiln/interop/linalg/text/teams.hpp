#pragma once

#include <string_view>

// What the kernels for stacks share. A team of threads works on one matrix, in a room of its own.

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view real_numbers = R"(using number = real_t;

__forceinline__ real_t re(number a) { return a; }
__forceinline__ real_t im(number) { return 0; }
__forceinline__ number of(real_t re, real_t = 0) { return re; }
__forceinline__ real_t magnitude(number a) { return fabs(a); }
__forceinline__ real_t squared(number a) { return a * a; }
__forceinline__ number add_product(number total, number a, number b) { return fma(a, b, total); }

)"sv;

inline constexpr std::string_view complex_numbers = R"(struct __align__(sizeof(value_t)) number : value_t {};

__forceinline__ real_t re(number a) { return a.re; }
__forceinline__ real_t im(number a) { return a.im; }
__forceinline__ number of(real_t re, real_t im = 0) { return {{re, im}}; }
// LAPACK's measure of a pivot.
__forceinline__ real_t magnitude(number a) { return fabs(a.re) + fabs(a.im); }
__forceinline__ real_t squared(number a) { return fma(a.re, a.re, a.im * a.im); }
__forceinline__ number add_product(number total, number a, number b) {
    return of(fma(a.re, b.re, fma(-a.im, b.im, total.re)), fma(a.re, b.im, fma(a.im, b.re, total.im)));
}
__forceinline__ number operator-(number a) { return of(-a.re, -a.im); }
__forceinline__ number operator+(number a, number b) { return of(a.re + b.re, a.im + b.im); }
__forceinline__ number operator-(number a, number b) { return of(a.re - b.re, a.im - b.im); }
__forceinline__ number operator*(number a, real_t b) { return of(a.re * b, a.im * b); }
__forceinline__ number operator*(number a, number b) { return add_product(of(0), a, b); }
// Smith's, which does not overflow on the way. A number over itself is exactly 1, so equal rows cancel.
__forceinline__ number operator/(number a, number b) {
    if (a.re == b.re && a.im == b.im) return of(1);
    if (fabs(b.re) < fabs(b.im)) a = of(a.im, -a.re), b = of(b.im, -b.re);
    const real_t ratio = b.im / b.re, divisor = fma(b.im, ratio, b.re);
    return of(fma(a.im, ratio, a.re) / divisor, fma(-a.re, ratio, a.im) / divisor);
}

)"sv;

inline constexpr std::string_view teams = R"(constexpr int teams = threads / lanes, groups = lanes / group;
[[maybe_unused]] constexpr real_t epsilon = sizeof(real_t) == 4 ? 1.1920929e-7 : 2.220446049250313e-16;

__forceinline__ number conjugate(number a) { return of(re(a), -im(a)); }
__forceinline__ bool is_finite(number a) { return isfinite(re(a)) && isfinite(im(a)); }

// Column-major. Each team's lies `room` after that of the one before.
struct matrix {
    number* first;
    int rows, columns, pitch;

    __forceinline__ number& operator()(int row, int column = 0) const { return first[column * pitch + row]; }
    __forceinline__ matrix of_team(int distance) const { return {first + distance * (int)room, rows, columns, pitch}; }
};

struct strided_stack {
    const value_t* first;
    long long to_next, down, across;
};

// The compiler cannot know that what is written is not read next, so it would wait for each read in turn.
template <class Read, class Write>
__forceinline__ void update(int at, int end, int step, Read read, Write write) {
    for (; at + 3 * step < end; at += 4 * step) {
        decltype(read(0)) held[4];
#pragma unroll
        for (int i = 0; i < 4; ++i) held[i] = read(at + i * step);
#pragma unroll
        for (int i = 0; i < 4; ++i) write(at + i * step, held[i]);
    }
    for (; at < end; at += step) write(at, read(at));
}

// A team's lanes form groups. The members of a group share the rows of a column.
struct team {
    number* unused;
    long long first_of_block, count;
    int rows, columns, sides;
    int index = threadIdx.x / lanes, lane = threadIdx.x % lanes, group_index = lane / group, member = lane % group;

    // The pitch keeps neighbouring columns in different banks.
    __forceinline__ matrix take(int height, int width) {
        const matrix taken{unused, height, width, ((height + group - 1) / group | 1) * group};
        unused += taken.pitch * width;
        return taken;
    }

    // All the threads of a warp must call these, whatever their own matrices hold.
    __forceinline__ void wait() const {
        if constexpr (lanes > 32) __syncthreads();
        else if constexpr (lanes > 1) __syncwarp();
    }
    __forceinline__ bool any(bool vote) const {
        if constexpr (lanes > 32) return __syncthreads_or(vote);
        else return (__ballot_sync(~0u, vote) >> threadIdx.x % 32 / lanes * lanes & ~0u >> (32 - min(lanes, 32))) != 0;
    }
    __forceinline__ bool any_alongside(bool vote) const { return lanes > 32 ? any(vote) : __ballot_sync(~0u, vote) != 0; }
    __forceinline__ real_t group_sum(real_t part) const {
#pragma unroll
        for (int step = 1; step < group; step *= 2) part += __shfl_xor_sync(~0u, part, step);
        return part;
    }
    __forceinline__ real_t group_max(real_t part) const {
#pragma unroll
        for (int step = 1; step < group; step *= 2) part = fmax(part, __shfl_xor_sync(~0u, part, step));
        return part;
    }
    // Of the first column's conjugate with the second, from a row on. All members get the same bits.
    __forceinline__ number dot(const matrix& a, int of_a, const matrix& b, int of_b, int from) const {
        number total = of(0);
        for (int i = from + member; i < a.rows; i += group) total = add_product(total, conjugate(a(i, of_a)), b(i, of_b));
        if constexpr (sizeof(number) == sizeof(real_t)) return of(group_sum(re(total)));
        else return of(group_sum(re(total)), group_sum(im(total)));
    }

    // The block moves all its teams' matrices together, in the order of memory. Teams beyond the end of the
    // stack repeat its last matrix.
    __forceinline__ void load(const matrix& to, const strided_stack& from) const {
        const unsigned size = to.rows * to.columns, width = to.columns;
        const unsigned last = min(count - first_of_block, (long long)teams) - 1;
        update(threadIdx.x, teams * size, threads,
               [&](unsigned at) {
                   const unsigned which = teams == 1 ? 0 : at / size, within = at - which * size;
                   return number{from.first[(first_of_block + min(which, last)) * from.to_next + within / width * from.down + within % width * from.across]};
               },
               [&](unsigned at, number value) {
                   const unsigned which = teams == 1 ? 0 : at / size, within = at - which * size;
                   to.of_team((int)which - index)(within / width, within % width) = value;
               });
        __syncthreads();
    }

    // `element(from, row, column)` gives those of a contiguous result.
    template <class Result, class Element>
    __forceinline__ void store(Result* to, unsigned height, unsigned width, const matrix& from, Element element) const {
        const unsigned size = height * width, end = min(count - first_of_block, (long long)teams) * size;
        __syncthreads();
        for (unsigned at = threadIdx.x; at < end; at += threads) {
            const unsigned which = teams == 1 ? 0 : at / size, within = at - which * size;
            to[first_of_block * size + at] = element(from.of_team((int)which - index), within / width, within % width);
        }
    }
    __forceinline__ void store(value_t* to, const matrix& from) const {
        store(to, from.rows, from.columns, from, [](const matrix& a, int i, int j) { return a(i, j); });
    }

    __forceinline__ void make_identity(const matrix& a) const {
        for (int j = group_index; j < a.columns; j += groups) {
            for (int i = member; i < a.rows; i += group) a(i, j) = of(i == j);
        }
        wait();
    }
};

__forceinline__ strided_stack matrices_of(const job_t& job) { return {job.a, job.a_to_next, job.a_down, job.a_across}; }

// It returns the matrix's status.
__forceinline__ int work(const job_t& job, team own);

$kernel_head
    __shared__ number rooms[room > 0 ? teams * room : 1];
    number* const own_room = room > 0 ? rooms + threadIdx.x / lanes * (int)room : (number*)job.scratch + blockIdx.x * job.scratch_room;
    for (long long first = blockIdx.x * (long long)teams; first < job.count; first += gridDim.x * (long long)teams) {
        const team own{own_room, first, job.count, fixed_rows < 0 ? (int)job.rows : fixed_rows,
                       fixed_columns < 0 ? (int)job.columns : fixed_columns, fixed_sides < 0 ? (int)job.sides : fixed_sides};
        const int status = work(job, own);
        if (own.lane == 0 && first + own.index < job.count) job.statuses[first + own.index] = status;
        __syncthreads();
    }
}

)"sv;

} // namespace kiln::detail::kernel_text
