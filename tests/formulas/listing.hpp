#pragma once

#include "term.hpp"

namespace formulas {

/// Makes terms, and keeps the C++ that would make them again.
class listing {
public:
    static constexpr std::string_view preamble = R"(#include <kiln/exec/cuda/launch.hpp>
#include <kiln/loops.hpp>

using namespace kiln;

template <class T>
gpu_array<T> filled(const shape& extents, std::int64_t salt, int count, int lowest) {
    const auto size = empty<T>(extents).size();
    return astype<T>(reshape((arange(salt, salt + size) * 2654435761 >> 13) % count + lowest, extents));
}

template <class T>
bool holds(const gpu_array<T>& array, std::int64_t position, long double wanted) {
    const long double found = +ravel(array)(position).item();
    if (found != wanted) fmt::print("element {} is {}, and should be {}\n", position, found, wanted);
    return found == wanted;
}
)";

    const std::string& text() const { return text_; }
    void line(std::string_view statement) { text_ += fmt::format("    {};\n", statement); }
    std::string new_name() { return fmt::format("t{}", names_++); }

    term add(kiln::detail::node_ptr real, model plain, std::string_view formula) {
        term made{std::move(real), std::move(plain), new_name()};
        line(fmt::format("auto {} = {}", made.name, formula));
        return made;
    }

    /// Small whole numbers with no period, as the preamble's `filled` gives.
    term array(dtype type, const indices& extents, index salt) {
        const int count = type == dtype::boolean ? 2 : 13, lowest = is_signed(type) ? -4 : 0;
        index position = salt;
        model plain = model::of(extents, [&](const indices&) {
            return static_cast<number>((position++ * 2654435761 >> 13) % count + lowest);
        });
        auto real = with_type(type, [&](auto sample) {
            const std::vector<decltype(sample)> values(plain.values.begin(), plain.values.end());
            return node_of(kiln::to_gpu(values, extents));
        });
        return add(
            std::move(real), std::move(plain),
            fmt::format("filled<{}>({}, {}, {}, {})", spelling(type), braced(extents), salt, count, lowest));
    }

private:
    std::string text_;
    int names_ = 0;
};

} // namespace formulas
