// Each "#if CASE" below must fail to compile with the message on its line. With no CASE the file compiles.

#include <kiln/loops.hpp>

void misuse([[maybe_unused]] kiln::gpu_array<int>& ints, [[maybe_unused]] kiln::gpu_array<float>& floats,
            [[maybe_unused]] const kiln::gpu_array<std::complex<float>>& waves) {
    // clang-format off
#if CASE == 1 // write maximum(a, b) for the elementwise maximum
    max(floats, 0);
#elif CASE == 2 // write minimum(a, b) for the elementwise minimum
    min(waves, waves);
#elif CASE == 3 // this assignment would lose a sign, a fraction or an imaginary part
    ints /= 2;
#elif CASE == 4 // this operation is not defined for bool
    -(ints > 0);
#elif CASE == 5 // bitwise operations need integer or bool operands
    floats & 1;
#elif CASE == 6 // this operation is not defined for complex numbers
    floor(waves);
#elif CASE == 7 // complex numbers have no order
    argmax(waves);
#elif CASE == 8 // the target is read-only
    waves(0) = 1;
#elif CASE == 9 // the target is read-only
    reshape(ints(0), {2}) = 1;
#elif CASE == 10 // the target is read-only
    (ints + 1)(0) = ints(0) * 2;
#elif CASE == 11 // the target is read-only, being const, a broadcast or an expression
    waves += 1;
#elif CASE == 12 // copy needs the same element type on both sides
    kiln::copy(ints, floats);
#elif CASE == 13 // the target of a copy is read-only
    kiln::copy(ints, broadcast_to(ints, {2, 2}));
#elif CASE == 14 // tie(...).assign needs one value for each target
    kiln::tie(ints, floats).assign(1);
#elif CASE == 15 // .npy has no bfloat16
    kiln::save_npy("a.npy", astype<kiln::bfloat16>(floats));
#elif CASE == 16 // ldexp needs a real number and an integer exponent
    ldexp(floats, floats);
#elif CASE == 17 // complex numbers have no order
    sort(waves);
#elif CASE == 18 // indices must be integers
    take(floats, ints > 0);
#elif CASE == 19 // the target is read-only
    put(waves, ints, 1);
#elif CASE == 20 // the pieces must have one element type
    kiln::concatenate({ints, floats});
#elif CASE == 21 // this function needs one operand for each parameter
    kiln::elementwise<int(int, int)>("f", "")(ints);
#elif CASE == 22 // this writes to a temporary copy
#pragma GCC diagnostic error "-Wdeprecated-declarations"
    take(floats, ints) = 5;
#elif CASE == 23 // this writes to a temporary copy
#pragma GCC diagnostic error "-Wdeprecated-declarations"
    compress(floats > 0, floats) += 1;
#elif CASE == 24 // this writes to a temporary copy
#pragma GCC diagnostic error "-Wdeprecated-declarations"
    take(floats, ints) = floats;
#elif CASE == 25 // the state changes its type
    kiln::for_loop(3, ints, [&](auto, auto n) { return n * floats; });
#elif CASE == 26 // the state changes its number of values
    kiln::while_loop(3, std::tuple{0, 1}, [](auto a, auto) { return a; }, [](auto a, auto) { return a; });
#elif CASE == 27 // the lambda needs a parameter for each value of the state
    kiln::for_loop(3, ints, [](auto n) { return n; });
#elif CASE == 28 // the lambda must return the next state
    kiln::for_loop(3, ints, [](auto, auto) {});
#elif CASE == 29 // both sides of a branch must return a value, or tuples of as many
    kiln::branch(ints, [] { return std::tuple{1, 2}; }, [] { return 1; });
#elif CASE == 30 // the state changes its type
    scan(ints, [](auto a, auto b) { return a / b; });
#elif CASE == 31 // the state changes its number of values
    reduce(std::tie(ints, floats), [](auto a, auto) { return a; }, 0);
#elif CASE == 32 // the pieces must have one element type; convert some, as in {astype<float>(a), b}
    kiln::stack({ints(0), floats + 1, floats}, 1);
#elif CASE == 33 // indices must be integers; write astype<int>(i)
    floats(kiln::all, floats);
#elif CASE == 34 // bitwise operations need integer or bool operands of a common integer type; for a power
    floats ^ 2;
#endif
    // clang-format on
}
