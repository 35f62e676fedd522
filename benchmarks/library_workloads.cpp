// Workloads that other libraries compute. Arithmetic, not memory, bounds the products.

#include "inputs.hpp"

#include <kiln/fft.hpp>
#include <kiln/linalg.hpp>

#include <numbers>

namespace benchmark {
namespace {

/// Scrambled values from 0.5 to 1.5. Regular ones would draw less power, and let the clock rise.
template <class T>
kiln::gpu_view<const T> square_matrix(index side, index seed) {
    const kiln::expr spread = kiln::arange<std::uint32_t>(seed, seed + side * side) * 2654435761U;
    const auto mixed = (spread ^ (spread >> 15)) * 2246822519U;
    return kiln::eval(astype<T>(reshape(0.5F + mixed * 0x1p-32F, {side, side})));
}

template <class T>
prepared product(index shrink) {
    const index side = std::max<index>(8192 / shrink, 32);
    const auto a = square_matrix<T>(side, 0), b = square_matrix<T>(side, 12345);
    const auto error = [=] {
        const std::vector<T> row = a(5).to_vector(), column = b(kiln::all, -2).to_vector();
        double wanted = 0;
        for (std::size_t i = 0; i < row.size(); ++i) wanted += static_cast<double>(row[i]) * column[i];
        return std::abs(kiln::matmul(a, b)(5, -2).item() / wanted - 1);
    };
    return {3 * side * side * index{sizeof(T)}, [=] { kiln::matmul(a, b); }, error,
            sizeof(T) == 2 ? 2e-3 : 1e-5};
}

template <class T>
prepared integer_product(index shrink) {
    const index n = std::max<index>(2048 / shrink, 40);
    const input<T> a{{n, n}}, b{{n, n}};
    return checked_array(
        3 * n * n * index{sizeof(T)}, [=] { return kiln::matmul(a, b); },
        [=](index i) {
            return static_cast<double>(static_cast<T>(
                static_cast<index>(total(n, [&](index k) { return a[i / n * n + k] * b[k * n + i % n]; }))));
        });
}

prepared gesummv(index shrink) {
    const index n = std::max<index>(11200 / shrink, 40);
    const auto a = square_matrix<double>(n, 0), b = square_matrix<double>(n, 1 << 30);
    const input<double> x{n};
    return checked(
        16 * n * n, [=] { return matmul(1.5 * a, x) + matmul(1.2 * b, x); },
        [=](index i) {
            const std::vector<double> of_a = a(i).to_vector(), of_b = b(i).to_vector();
            return total(n, [&](index k) {
                return (1.5 * of_a[static_cast<std::size_t>(k)] + 1.2 * of_b[static_cast<std::size_t>(k)]) *
                       x[k];
            });
        });
}

/// The pull on each body, with a product by the masses for each direction.
prepared gravity(index shrink) {
    const index n = std::max<index>(4096 / shrink, 40);
    const input<double> places{{n, 3}}, masses{{n, 1}};
    const auto call = [=] {
        const auto gaps = [&](int axis) {
            return places(kiln::all, axis) - places(kiln::all, axis, kiln::newaxis);
        };
        const auto x = gaps(0), y = gaps(1), z = gaps(2),
                   strength = pow(pow(x, 2) + pow(y, 2) + pow(z, 2) + 0.01, -1.5);
        return kiln::concatenate(
            {matmul(x * strength, masses), matmul(y * strength, masses), matmul(z * strength, masses)}, 1);
    };
    return checked_array(56 * n, call, [=](index i) {
        return total(n, [&](index other) {
            const auto gap = [&](index axis) { return places[3 * other + axis] - places[i - i % 3 + axis]; };
            return masses[other] * gap(i % 3) /
                   std::pow(std::pow(std::hypot(gap(0), gap(1), gap(2)), 2) + 0.01, 1.5);
        });
    });
}

prepared fft2(index shrink) {
    const index side = std::max<index>(4096 / shrink, 32);
    const auto z = square_matrix<std::complex<float>>(side, 0);
    // Of frequency (3, 5), relative to the size of a typical one.
    const auto error = [=] {
        std::complex<double> wanted;
        index position = 0;
        for (const std::complex<double> value : z.to_vector()) {
            const index steps = (position / side * 3 + position % side * 5) % side;
            wanted += value * std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(steps) /
                                                  static_cast<double>(side));
            ++position;
        }
        return std::abs(std::complex<double>{kiln::fft::fft2(z)(3, 5).item()} - wanted) /
               static_cast<double>(side);
    };
    return {16 * side * side, [=] { kiln::fft::fft2(z); }, error, 1e-3};
}

} // namespace

std::vector<workload> with_library_workloads(std::vector<workload> list) {
    list.insert(list.end(), {{"matmul_half", product<kiln::half>},
                             {"matmul_float", product<float>},
                             {"matmul_int32", integer_product<std::int32_t>},
                             {"matmul_int8", integer_product<std::int8_t>},
                             {"gesummv", gesummv},
                             {"gravity", gravity},
                             {"fft2", fft2}});
    return list;
}

} // namespace benchmark
