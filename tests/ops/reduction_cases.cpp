#include "reduction_cases.hpp"

namespace testing {
namespace {

using namespace kiln;

template <class Function, class T>
detail::node_ptr build(const detail::node_ptr& source, const axes& over, keepdims_t keep) {
    return node_of(Function{}(expr<T>{source}, over, keep));
}

template <unsigned Kinds, class Function>
void add(std::vector<reduction_case>& cases, const std::string& name, Function) {
    for_each_type<Kinds>([&]<class T>(T) {
        cases.push_back({name, detail::dtype_of<T>, &build<Function, T>});
    });
}

auto dot_with_flipped(const auto& x, const axes& over, keepdims_t keep) {
    return dot(x, flip(x, 0), over, keep);
}

#define REDUCTION(kinds, name, function)                                                                     \
    add<kinds>(cases, name,                                                                                  \
               [](const auto& x, const axes& over, keepdims_t keep) { return function(x, over, keep); })

} // namespace

const std::vector<reduction_case>& reduction_cases() {
    static const std::vector<reduction_case> all_cases = [] {
        std::vector<reduction_case> cases;
        REDUCTION(all_kinds, "sum", sum);
        REDUCTION(all_kinds, "prod", prod);
        REDUCTION(all_kinds, "mean", mean);
        REDUCTION(all_kinds, "var", var);
        REDUCTION(all_kinds, "std", stddev);
        REDUCTION(all_kinds, "any", any_of);
        REDUCTION(all_kinds, "all", all_of);
        REDUCTION(all_kinds, "nansum", nansum);
        REDUCTION(all_kinds, "nanmean", nanmean);
        REDUCTION(all_kinds, "count_nonzero", count_nonzero);
        REDUCTION(all_kinds, "norm", norm);
        REDUCTION(all_kinds, "dot", dot_with_flipped);
        REDUCTION(real_kinds, "min", min);
        REDUCTION(real_kinds, "max", max);
        REDUCTION(real_kinds, "argmin", argmin);
        REDUCTION(real_kinds, "argmax", argmax);
        REDUCTION(real_kinds, "nanmin", nanmin);
        REDUCTION(real_kinds, "nanmax", nanmax);
        return cases;
    }();
    return all_cases;
}

} // namespace testing
