#pragma once

#include "numbers.hpp"

namespace stand_in {

/// A packed copy, on the host, of a column-major matrix in device memory.
struct matrix {
    matrix(const elements& memory, std::int64_t m, std::int64_t n, std::int64_t leading_dimension)
        : rows(static_cast<int>(m)), columns(static_cast<int>(n)), values(static_cast<std::size_t>(m * n)),
          place(memory), leading(leading_dimension) {
        require(m > 0 && leading >= m, "a leading dimension is too small");
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = place.get(position(i));
    }

    void store() const {
        for (std::size_t i = 0; i < values.size(); ++i) place.set(position(i), values[i]);
    }

    number& operator()(int row, int column) {
        return values[static_cast<std::size_t>(row + std::int64_t{column} * rows)];
    }

    std::int64_t position(std::size_t i) const {
        return static_cast<int>(i) % rows + static_cast<int>(i) / rows * leading;
    }

    int rows;
    int columns;
    std::vector<number> values;
    elements place;
    std::int64_t leading;
};

/// Of an array of addresses in device memory.
inline matrix matrix_of_batch(const void* addresses, int index, cudaDataType type, CUstream stream, int rows,
                              int columns, int leading) {
    void* first = nullptr;
    read_bytes(&first, static_cast<void* const*>(addresses) + index, sizeof first, stream);
    return {{first, type, stream}, rows, columns, leading};
}

} // namespace stand_in
