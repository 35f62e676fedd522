// Contractions that people write with einsum. A row's name has all that its peers need.

#include "inputs.hpp"
#include "measure.hpp"

#include <kiln/einsum.hpp>

#include <map>

namespace benchmark {
namespace einsums {

using extents = std::map<char, index>;

class problem {
public:
    problem(std::string_view text, extents given, index shrink)
        : text_(text), extents_(std::move(given)), groups_(1) {
        for (auto& [label, extent] : extents_) extent = std::max(extent / shrink, std::min<index>(extent, 3));
        for (const char letter : text) {
            if (letter == ',' || letter == '>')
                groups_.emplace_back();
            else if (letter != '-')
                groups_.back() += letter;
        }
    }

    template <class T, std::size_t... I>
    measurement measure(const settings& run, std::index_sequence<I...>) const {
        const std::array operands{
            eval(astype<T>(scrambled(kiln::detail::positions("einsum", shape_of(groups_[I]))) / 8.0F))...};
        const auto call = [&] { return eval(einsum(text_, operands[I]...)); };
        const double first = microseconds_of(call);
        const double error = std::abs(static_cast<double>(ravel(call())(-1).item()) / last_result() - 1);
        std::string name = fmt::format("einsum {} {}", name_of(kiln::detail::dtype_of<T>), text_);
        for (const auto& [label, extent] : extents_) name += fmt::format(" {}={}", label, extent);
        return {name,
                {{"us", microseconds_per_call(call, run.calls)}, {"first_call_ms", first / 1e3}},
                error < (sizeof(T) == 2 ? 2e-3 : 1e-4)};
    }

private:
    kiln::shape shape_of(const std::string& group) const {
        kiln::shape found;
        for (const char label : group) found.push_back(extents_.at(label));
        return found;
    }

    /// By a plain loop over the summed labels.
    double last_result() const {
        std::vector<std::pair<index, std::vector<index>>> summed;
        std::vector<index> last(groups_.size() - 1);
        index count = 1;
        for (const auto& [label, extent] : extents_) {
            std::vector<index> strides;
            for (std::size_t i = 0; i < last.size(); ++i) {
                const std::size_t axis = groups_[i].find(label);
                strides.push_back(
                    axis == std::string::npos
                        ? 0
                        : kiln::detail::checked_size("einsum", shape_of(groups_[i].substr(axis + 1))));
                last[i] += strides[i] * (extent - 1);
            }
            if (groups_.back().find(label) == std::string::npos)
                count *= summed.emplace_back(extent, strides).first;
        }
        return total(count, [&](index point) {
            double term = 1;
            for (std::size_t i = 0; i < last.size() && term != 0; ++i) {
                index position = last[i], rest = point;
                for (const auto& [extent, strides] : summed)
                    position -= std::exchange(rest, rest / extent) % extent * strides[i];
                term *= static_cast<double>(scrambled(position)) / 8;
            }
            return term;
        });
    }

    std::string_view text_;
    extents extents_;
    std::vector<std::string> groups_;
};

template <class T, std::size_t Operands = 2>
measurement measure(const settings& run, std::string_view text, const extents& given) {
    return problem{text, given, run.shrink}.measure<T>(run, std::make_index_sequence<Operands>{});
}

} // namespace einsums

report measure_einsums(const settings& run) {
    using einsums::measure;
    using kiln::half;
    const einsums::extents attention{{'b', 8}, {'h', 16}, {'q', 1024}, {'k', 1024}, {'d', 64}};
    return {measure<half>(run, "bhqd,bhkd->bhqk", attention),
            measure<half>(run, "bhqk,bkhd->bqhd", attention),
            measure<float>(run, "bqhd,bkhd->bhqk", attention),
            measure<float>(run, "btd,dhk->bthk", {{'b', 16}, {'t', 512}, {'d', 1024}, {'h', 16}, {'k', 64}}),
            measure<float>(run, "nchw,oc->nohw", {{'n', 32}, {'c', 256}, {'h', 56}, {'w', 56}, {'o', 128}}),
            measure<float, 3>(run, "bi,oij,bj->bo", {{'b', 4096}, {'i', 128}, {'j', 128}, {'o', 64}}),
            measure<float, 3>(run, "ni,ij,nj->n", {{'n', 1 << 20}, {'i', 64}, {'j', 64}}),
            measure<float, 3>(run, "ijk,jr,kr->ir", {{'i', 512}, {'j', 512}, {'k', 512}, {'r', 32}}),
            measure<double, 3>(run, "ij,jk,kl->il", {{'i', 8192}, {'j', 128}, {'k', 8192}, {'l', 2048}}),
            measure<double, 5>(
                run, "pi,qj,ijkl,rk,sl->pqrs",
                {{'i', 64}, {'j', 64}, {'k', 64}, {'l', 64}, {'p', 64}, {'q', 64}, {'r', 64}, {'s', 64}}),
            measure<float>(run, "nij,nj->ni", {{'n', 8'000'000}, {'i', 3}, {'j', 3}}),
            measure<float>(run, "bij,bjk->bik", {{'b', 2'000'000}, {'i', 4}, {'j', 4}, {'k', 4}}),
            measure<float>(run, "ij,ji->", {{'i', 8192}, {'j', 8192}})};
}

} // namespace benchmark
