// Scans, sorts, indexing and random draws.

#include "inputs.hpp"

namespace benchmark {
namespace {

/// For a result that `compute_on_host` gives exactly.
template <class Call, class OnHost>
prepared checked_whole(index bytes, Call call, OnHost compute_on_host) {
    return {bytes, call, [=] { return call().to_vector() == compute_on_host() ? 0.0 : 1.0; }};
}

prepared flat_cumsum(index shrink) {
    const input<float> a{full_size / shrink};
    return checked_array(
        8 * a.size(), [=] { return cumsum(*a); }, running_sums(a, 1), 1e-3);
}

template <int Axis>
prepared matrix_cumsum(index shrink) {
    constexpr index columns = 8192;
    const input<float> a{{16384 / shrink, columns}};
    const auto through = [=](index last) {
        const index terms = 1 + (Axis == 0 ? last / columns : last % columns);
        return total(terms, [&](index back) { return a[last - back * (Axis == 0 ? columns : 1)]; });
    };
    return checked_array(
        8 * a.size(), [=] { return cumsum(*a, Axis); }, through, 1e-4);
}

prepared keep_high(index shrink) {
    const input<float> a{full_size / shrink};
    return checked_whole(
        6 * a.size(), [=] { return compress(a > 1, *a); },
        [=] {
            std::vector<float> kept = a.on_host();
            std::erase_if(kept, [](float each) { return each <= 1; });
            return kept;
        });
}

template <bool InRows>
prepared sorted(index shrink) {
    const index size = full_size / 2 / shrink, length = InRows ? 1024 : size;
    const input<float> a{{size / length, length}};
    return checked_whole(
        8 * size, [=] { return sort(*a); },
        [=] {
            std::vector<float> keys = a.on_host();
            for (auto row = keys.begin(); row != keys.end(); row += length) std::sort(row, row + length);
            return keys;
        });
}

prepared order(index shrink) {
    const input<float> a{full_size / 2 / shrink};
    // Indices in range whose (key, index) pairs strictly ascend are the stable order.
    const auto error = [=] {
        std::pair<double, index> last{0, 0};
        for (const index each : argsort(*a).to_vector()) {
            if (each < 0 || each >= a.size() || std::pair{a[each], each} <= last) return 1.0;
            last = {a[each], each};
        }
        return 0.0;
    };
    return {12 * a.size(), [=] { argsort(*a); }, error};
}

prepared gather(index shrink) {
    const input<float> a{full_size / 2 / shrink};
    const kiln::gpu_view<const index> indices =
        eval(kiln::random::generator{1}.integers(0, a.size(), {a.size()}));
    return checked_whole(
        16 * a.size(), [=] { return take(*a, indices); },
        [=] {
            std::vector<float> picked;
            for (const index each : indices.to_vector()) picked.push_back(static_cast<float>(a[each]));
            return picked;
        });
}

template <index Count, bool InRows>
prepared largest(index shrink) {
    const index size = full_size / 2 / shrink, length = InRows ? 8192 : size;
    const input<float> a{{size / length, length}};
    return checked_whole(
        4 * size, [=] { return top_k(*a, Count).values; },
        [=] {
            std::vector<float> found(static_cast<std::size_t>(size / length * Count));
            for (index row = 0; row < size / length; ++row) {
                const auto keys = a.on_host().begin() + row * length;
                const auto place = found.begin() + row * Count;
                std::partial_sort_copy(keys, keys + length, place, place + Count, std::greater{});
            }
            return found;
        });
}

prepared middle_value(index shrink) {
    const input<float> a{full_size / 2 / shrink + 1};
    return checked_whole(
        4 * a.size(), [=] { return median(*a); },
        [=] {
            std::vector<float> keys = a.on_host();
            const auto middle = keys.begin() + a.size() / 2;
            std::nth_element(keys.begin(), middle, keys.end());
            return std::vector{*middle};
        });
}

prepared bin_counts(index shrink) {
    constexpr int bins = 256;
    const input<float> a{full_size / shrink};
    return checked_whole(
        4 * a.size(), [=] { return histogram(*a, bins, 0.5, 1.5); },
        [=] {
            std::vector<index> counts(bins);
            for (const double each : a.on_host())
                ++counts[static_cast<std::size_t>(std::min((each - 0.5) * bins, bins - 1.0))];
            return counts;
        });
}

template <bool IsNormal>
prepared draws(index shrink) {
    const index size = 2 * full_size / shrink;
    const auto call = [=] {
        static kiln::random::generator source{1};
        return eval(IsNormal ? source.normal<float>({size}) : source.uniform<float>({size}));
    };
    const auto error = [=] {
        const std::vector<float> values = call().to_vector();
        const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
        return std::abs(squares / static_cast<double>(size) * (IsNormal ? 1 : 3) - 1);
    };
    return {4 * size, call, error, 7 / std::sqrt(size)};
}

} // namespace

std::vector<workload> with_algorithm_workloads(std::vector<workload> list) {
    list.insert(list.end(), {{"cumsum", flat_cumsum},
                             {"row_cumsum", matrix_cumsum<1>},
                             {"col_cumsum", matrix_cumsum<0>},
                             {"compress", keep_high},
                             {"sort", sorted<false>},
                             {"argsort", order},
                             {"row_sort", sorted<true>},
                             {"row_top_10", largest<10, true>},
                             {"top_100", largest<100, false>},
                             {"median", middle_value},
                             {"take", gather},
                             {"histogram", bin_counts},
                             {"uniform", draws<false>},
                             {"normal", draws<true>}});
    return list;
}

} // namespace benchmark
