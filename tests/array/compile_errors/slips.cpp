// Each statement must be refused with the words in the comment above it. One run of the compiler checks all.

#include <kiln/kiln.hpp>

void slips(kiln::gpu_array<float>& a, const kiln::gpu_array<float>& fixed, kiln::gpu_view<float> view,
           const kiln::expr<float>& formula, kiln::gpu_array<int>& ints, std::vector<float>& host, int i) {
    // clang-format off
    // says: subscripts go in parentheses; write a(i, j)
    a[0];
    a[0][1] = 2;
    a[i, i];
    view[kiln::slice{0, 2}];
    (a + 1)[0];
    a[a > 0] = 0;
    fixed[{0, 1}];
    // says: an array is not one truth value; write any_of(a > 0).item()
    if (a > 0) return;
    while (max(abs(a)) > 1e-6) a /= 2;
    if (any_of(a == fixed)) return;
    i = view ? 1 : 2;
    static_cast<bool>(a);
    // says: an array is not a number; read its one element with a.item()
    i = int(sum(a));
    static_cast<double>(a(0, 0));
    // says: a subscript is an integer, as in a(int(x))
    a(1.5);
    a(kiln::all, i / 2.0) = 0;
    fixed(0, 0, 0, 0, 0, 1.f);
    view(true);
    (a + 1)(0.5);
    a({0, 2});
    a(kiln::all, {0, 2});
    a(host);
    a(ints)(0.5);
    // says: the target is const; drop the const
    fixed = a;
    fixed = fixed;
    fixed = 0;
    fixed = a + 1;
    fixed.assign(0);
    formula = a;
    // says: to copy into a named view, write v.assign(w)
    view = a(0);
    view = view;
    view = fixed(0);
    // says: for a copy to change, write gpu_array b = a(indices)
    auto chosen = a(ints); chosen = 0;
    // says: swap takes two arrays of one type
    swap(a, view);
    swap(a(0), a(1));
    using std::swap; swap(view, view);
    // says: to assign several targets, write kiln::tie(a, b).assign(x, y)
    kiln::tie(a, view) = std::tuple{a + 1, a};
    kiln::tie(a, view) = eval(a, a);
    // says: these values are on the host; upload them with to_gpu(values)
    a = host;
    a = {1, 2, 3};
    a(0) = {1, 2, 3};
    view = host;
    a(ints) = host;
    a.assign(host);
    view.assign(std::span{host});
    a + host;
    host * view;
    a /= std::array{1.f, 2.f};
    // says: write sum(a, {0, 1}) or sum(a, {0}, kiln::keepdims)
    sum(a, 0, 1);
    sum(a, 1.0);
    kiln::sum(view, 0, true);
    sum(a + 1, std::tuple{0, 1});
    sum(a, {0.0});
    // says: write prod(a, {0, 1}) or prod(a, {0}, kiln::keepdims)
    prod(a, 0, 1);
    // says: write mean(a, {0, 1}) or mean(a, {0}, kiln::keepdims)
    mean(a, 0, 1);
    // says: write min(a, {0, 1}) or min(a, {0}, kiln::keepdims)
    min(a, 0, 1);
    // says: write max(a, {0, 1}) or max(a, {0}, kiln::keepdims)
    max(a, 0, 1);
    // says: write argmin(a, {0, 1}) or argmin(a, {0}, kiln::keepdims)
    argmin(a, 0, 1);
    // says: write argmax(a, {0, 1}) or argmax(a, {0}, kiln::keepdims)
    argmax(a, 0, 1);
    // says: write any_of(a, {0, 1}) or any_of(a, {0}, kiln::keepdims)
    any_of(a, 0, 1);
    // says: write all_of(a, {0, 1}) or all_of(a, {0}, kiln::keepdims)
    all_of(a, 0, 1);
    // says: write count_nonzero(a, {0, 1}) or count_nonzero(a, {0}, kiln::keepdims)
    count_nonzero(a, 0, 1);
    // says: write nansum(a, {0, 1}) or nansum(a, {0}, kiln::keepdims)
    nansum(a, 0, 1);
    // says: write nanmean(a, {0, 1}) or nanmean(a, {0}, kiln::keepdims)
    nanmean(a, 0, 1);
    // says: write nanmin(a, {0, 1}) or nanmin(a, {0}, kiln::keepdims)
    nanmin(a, 0, 1);
    // says: write nanmax(a, {0, 1}) or nanmax(a, {0}, kiln::keepdims)
    nanmax(a, 0, 1);
    // says: write median(a, {0, 1}) or median(a, {0}, kiln::keepdims)
    median(a, 0, 1);
    // says: write var(a, {0, 1}, kiln::keepdims, kiln::ddof{1})
    var(a, 0, 1);
    // says: write stddev(a, {0, 1}, kiln::keepdims, kiln::ddof{1})
    stddev(a, 0, 1);
    // says: write transpose(a, {1, 0})
    transpose(a, 1, 0);
    // says: write flip(a, {1, 0})
    flip(a, 1, 0);
    // says: write squeeze(a, {1, 0})
    squeeze(a, 1, 0);
    // says: write expand_dims(a, {1, 0})
    expand_dims(a, 1, 0);
    // says: write cumsum(a, 1) or cumsum(a)
    cumsum(a, {0, 1});
    // says: write cumprod(a, 1) or cumprod(a)
    cumprod(a, {0, 1});
    // says: write sort(a, 1) or sort(a, 1, kiln::descending)
    sort(a, 0, true);
    // says: write argsort(a, 1) or
    argsort(a, {0, 1});
    // says: write kiln::concatenate({a, b}, 1)
    concatenate(a, a);
    kiln::concatenate({a, 1.f});
    kiln::concatenate({a, a}, 1.0);
    // says: write kiln::stack({a, b}, 1)
    stack(a, view, a);
    kiln::stack(std::tuple{a, a});
    // says: norm is Euclidean
    norm(a, 2, 0);
    // says: write reshape(a, {2, 3})
    reshape(a, 2, 3);
    reshape(a, {i / 2.0, 2});
    // says: write broadcast_to(a, {2, 3})
    broadcast_to(a, 2, 3);
    // says: write astype<float>(a)
    astype(a, "float32");
    astype(a, float{});
    // says: or nonzero(a > 0) for the indices
    where(a > 0);
    // says: for one bound maximum(a, 0)
    clip(a, 0, nullptr);
    clip(a, 0);
    // says: write take(a, to_gpu({0, 2}), 1)
    take(a, {0, 2});
    take(a, 1, 0);
    // says: to_gpu takes a flat list or range of one element type
    kiln::to_gpu({{1, 2}, {3, 4}});
    kiln::to_gpu<float>({{1, 2}, {3, 4}});
    kiln::to_gpu({1, 2.5});
    kiln::to_gpu(std::vector{host, host});
    kiln::to_gpu(host, 2, 3);
    // says: C++ has no **; write pow(a, b)
    a ** fixed;
    // clang-format on
}
