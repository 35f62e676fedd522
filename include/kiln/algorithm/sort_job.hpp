#pragma once

#include <kiln/algorithm/passes.hpp>
#include <kiln/algorithm/sort.hpp>

namespace kiln::detail {

/// A sort of a fed program's rows, whose outputs are the keys and the items.
struct sort_job {
    dtype key_type;
    /// Of the program's second output, which repeats the keys if there are no items.
    dtype item_type;
    bool is_descending;
    std::size_t passes;

    /// The results. Those that are not wanted are empty.
    region keys{};
    region items{};
    region positions{};

    /// The inputs, if they lie in memory one after another.
    region given_keys{};
    region given_items{};

    /// For `count` of that many equal shares of the rows.
    sort_job part(std::int64_t first, std::int64_t count, std::int64_t shares) const {
        sort_job made = *this;
        for (region* each : {&made.keys, &made.items, &made.positions, &made.given_keys, &made.given_items}) {
            const std::size_t share = each->bytes / static_cast<std::size_t>(shares);
            *each = part_of(*each, static_cast<std::size_t>(first) * share,
                            static_cast<std::size_t>(count) * share);
        }
        return made;
    }

    std::uint64_t sign_bit() const { return std::uint64_t{1} << (8 * bytes_of(key_type) - 1); }

    /// The bits of a floating key's infinity, and 0 for other keys.
    std::int64_t infinity() const {
        switch (key_type) {
        case dtype::f16: return 0x7c00;
        case dtype::bf16: return 0x7f80;
        case dtype::f32: return 0x7f800000;
        case dtype::f64: return 0x7ff0000000000000;
        default: return 0;
        }
    }

    /// The bits to invert in a key.
    std::uint64_t flip() const {
        if (infinity() != 0) return is_descending ? sign_bit() : 0;
        return (kind_of(key_type) == kind::signed_integer ? sign_bit() : 0) ^
               (is_descending ? 2 * sign_bit() - 1 : 0);
    }
};

} // namespace kiln::detail
