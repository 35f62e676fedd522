#pragma once

#include <kiln/core/dtype.hpp>
#include <kiln/core/format.hpp>

#include <charconv>
#include <cmath>
#include <span>
#include <string>

namespace kiln::detail {

inline double rounded_to(dtype type, double value) {
    if (type == dtype::f16) return half{value};
    if (type == dtype::bf16) return bfloat16{value};
    return type == dtype::f32 ? static_cast<float>(value) : value;
}

/// The fewest decimal digits that still identify a finite value within its own floating type.
struct shortest_decimal {
    double value = 0;
    /// After the first.
    int digits = 0;
    int exponent = 0;

    shortest_decimal(double exact, dtype type) {
        for (;; ++digits) {
            const std::string text = fmt::format("{:.{}e}", exact, digits);
            std::from_chars(text.data(), text.data() + text.size(), value);
            exponent = std::stoi(text.substr(text.find('e') + 1));
            if (rounded_to(type, value) == exact || digits == 16) return;
        }
    }
};

/// From here on NumPy prints a type's values with an exponent.
inline double positional_limit(dtype type, double for_double) {
    return type == dtype::f64 ? for_double : type == dtype::f32 ? 1e6 : 1e3;
}

inline std::string non_finite_text(double value, bool shows_plus) {
    return fmt::format("{}{}", value < 0 ? "-" : shows_plus ? "+" : "", std::isnan(value) ? "nan" : "inf");
}

/// A lone number, as Python prints it. A whole one gets ".0" unless it is part of a complex number.
inline std::string scalar_text(double value, dtype type, bool marks_whole) {
    if (!std::isfinite(value)) return non_finite_text(value, false);
    const shortest_decimal shortest{value, type};
    if (value != 0 && (std::abs(value) < 1e-4 || std::abs(value) >= positional_limit(type, 1e16))) {
        return fmt::format("{:.{}e}", shortest.value, shortest.digits);
    }
    return fmt::format("{:.{}f}", shortest.value,
                       std::max(shortest.digits - shortest.exponent, marks_whole ? 1 : 0));
}

/// NumPy's common format for the floating values of an array: one notation, at most 8 digits after the point,
/// and the points aligned.
class floating_format {
public:
    floating_format(std::span<const double> values, dtype type, bool shows_plus)
        : type_(type), shows_plus_(shows_plus) {
        double largest = 0;
        double smallest = std::numeric_limits<double>::infinity();
        for (const double value : values) {
            if (!std::isfinite(value) || value == 0) continue;
            largest = std::max(largest, std::abs(value));
            smallest = std::min(smallest, std::abs(value));
        }
        has_exponent_ = largest >= positional_limit(type, 1e8) || smallest < rounded_to(type, 1e-4) ||
                        rounded_to(type, largest / smallest) > 1000;

        std::size_t widest_non_finite = 0;
        for (const double value : values) {
            if (!std::isfinite(value)) {
                widest_non_finite = std::max(widest_non_finite, non_finite_text(value, shows_plus).size());
                continue;
            }
            const parts own = split(value, 0);
            whole_width_ = std::max(whole_width_, own.whole.size());
            fraction_width_ = std::max(fraction_width_, own.fraction.size());
            exponent_width_ = std::max(exponent_width_, own.exponent.size());
        }
        if (widest_non_finite > width()) whole_width_ += widest_non_finite - width();
    }

    std::string operator()(double value) const {
        if (!std::isfinite(value)) return fmt::format("{:>{}}", non_finite_text(value, shows_plus_), width());
        parts own = split(value, has_exponent_ ? static_cast<int>(fraction_width_) : 0);
        own.fraction.resize(fraction_width_, has_exponent_ ? '0' : ' ');
        if (has_exponent_) own.exponent.insert(2, exponent_width_ - own.exponent.size(), '0');
        return fmt::format("{:>{}}.{}{}", own.whole, whole_width_, own.fraction, own.exponent);
    }

private:
    struct parts {
        std::string whole, fraction, exponent;
    };

    std::size_t width() const { return whole_width_ + 1 + fraction_width_ + exponent_width_; }

    parts split(double value, int least_digits) const {
        const shortest_decimal shortest{value, type_};
        const int digits =
            std::clamp(shortest.digits - (has_exponent_ ? 0 : shortest.exponent), least_digits, 8);
        std::string text =
            has_exponent_ ? fmt::format("{:#.{}e}", value, digits) : fmt::format("{:#.{}f}", value, digits);
        if (shows_plus_ && !text.starts_with('-')) text.insert(0, "+");
        const std::size_t point = text.find('.');
        const std::size_t end = std::min(text.find('e'), text.size());
        const std::size_t last_digit = text.find_last_not_of('0', end - 1);
        return {text.substr(0, point), text.substr(point + 1, last_digit - point), text.substr(end)};
    }

    dtype type_;
    bool shows_plus_;
    bool has_exponent_ = false;
    std::size_t whole_width_ = 0;
    std::size_t fraction_width_ = 0;
    std::size_t exponent_width_ = 0;
};

} // namespace kiln::detail
