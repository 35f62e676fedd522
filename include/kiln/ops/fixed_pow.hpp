#pragma once

#include <kiln/ops/definition.hpp>
#include <kiln/ops/real_pow.hpp>

#include <string>
#include <vector>

namespace kiln::detail {

/// `pow` with a whole or half exponent that is part of the kernel. Its values are those of `pow`.
template <std::floating_point T>
class fixed_pow : operation {
public:
    static constexpr int most_halves = 16;

    static const operation& for_halves(int halves) {
        // Never destroyed: statements may run while the program exits.
        static const auto* const all = new std::vector<fixed_pow>(described());
        return all->begin()[halves + most_halves];
    }

private:
    static std::vector<fixed_pow> described() {
        std::vector<fixed_pow> all(2 * most_halves + 1);
        int halves = -most_halves;
        for (fixed_pow& each : all) each.describe(halves++);
        return all;
    }

    void describe(int halves) {
        exponent_ = static_cast<T>(halves) / 2;
        name_ = (halves < 0 ? "pow_minus_" : "pow_") + std::to_string(std::abs(halves)) + "_halves";
        text_ = "real_pow<$T, true>(a, " + std::to_string(halves) + " / ($T)2)";
        static_cast<operation&>(*this) = {.name = name_,
                                          .result = dtype_of<T>,
                                          .arity = 1,
                                          .parameters = {dtype_of<T>},
                                          .fingerprint = fingerprint_of(name_, {dtype_of<T>}),
                                          .device = {text_.c_str(), helpers::real_pow},
                                          .host = &run,
                                          .cost = detail::cost{20}};
    }

    static void run(const operation& self, const void* const* operands, void* results, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i)
            static_cast<T*>(results)[i] = real_pow(static_cast<const T*>(operands[0])[i],
                                                   static_cast<const fixed_pow&>(self).exponent_);
    }

    T exponent_{};
    std::string name_, text_;
};

} // namespace kiln::detail
