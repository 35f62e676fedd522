#pragma once

#include <kiln/algorithm/sort_job.hpp>
#include <kiln/array/elementwise.hpp>

namespace kiln::detail {

/// Unsigned numbers that ascend as a sort would put the elements of one real type: uint32, or uint64 for 8
/// bytes.
class order_keys {
public:
    /// With `tells_zeros_apart`, -0.0 comes before 0.0, and so can be found again.
    order_keys(dtype type, sort_order order, bool tells_zeros_apart)
        : job_{type, type, order == descending, 0}, gap_(tells_zeros_apart ? 1 : 0) {}

    int bits() const { return 8 * static_cast<int>(bytes_of(job_.key_type)); }
    bool has_nan() const { return job_.infinity() != 0; }

    node_ptr of(const node_ptr& elements) const {
        return with_word([&]<class Word, class Key>(Word, Key) {
            const expr<Key> given = expr<Word>{cast<Word, false>(elements)};
            const auto sign = static_cast<Key>(job_.sign_bit()), flip = static_cast<Key>(job_.flip());
            if (!has_nan()) return node_of(given ^ flip);
            const expr<Key> magnitude = given & (sign - 1);
            return node_of(where(magnitude > static_cast<Key>(job_.infinity()), 2 * sign - 1,
                                 where((given & sign) != flip, sign - gap_ - magnitude, sign + magnitude)));
        });
    }

    /// For ascending keys that tell the zeros apart. Every NaN has become the same one.
    node_ptr elements_of(const node_ptr& keys) const {
        return with_word([&]<class Word, class Key>(Word, Key) {
            const expr<Key> given{keys};
            const auto sign = static_cast<Key>(job_.sign_bit());
            const expr<Key> flipped = given ^ static_cast<Key>(has_nan() ? sign : job_.flip());
            return cast<Word, true>(
                node_of(astype<Word>(has_nan() ? where(given < sign, ~given, flipped) : flipped)));
        });
    }

private:
    /// Calls `use` with an unsigned number of the elements' size, and a key.
    template <class Use>
    node_ptr with_word(Use use) const {
        switch (bits()) {
        case 8: return use(std::uint8_t{}, std::uint32_t{});
        case 16: return use(std::uint16_t{}, std::uint32_t{});
        case 32: return use(std::uint32_t{}, std::uint32_t{});
        default: return use(std::uint64_t{}, std::uint64_t{});
        }
    }

    /// From the elements' type to the word, or back.
    template <class Word, bool IsBack>
    node_ptr cast(const node_ptr& value) const {
        node_ptr same;
        const auto try_type = [&]<class T>(T) {
            if constexpr (sizeof(T) == sizeof(Word) && !complex_number<T>) {
                if (dtype_of<T> == job_.key_type)
                    same = IsBack ? with_same_bits<T, Word>(value) : with_same_bits<Word, T>(value);
            }
        };
        std::apply([&](auto... samples) { (try_type(samples), ...); }, element_types{});
        return same;
    }

    sort_job job_;
    unsigned gap_;
};

} // namespace kiln::detail
