#pragma once

// fmt, with what its version 9 needs under some compilers.

// It turns constexpr off under nvcc, and then does not compile as C++20.
#if defined(__NVCC__) && !defined(FMT_USE_CONSTEXPR)
#define FMT_USE_CONSTEXPR 1
#endif

// At -O3, g++ 13 wrongly sees an overrun in its printing of floats.
#pragma GCC diagnostic push
#if __GNUC__ == 13
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif
#include <fmt/format.h>
#pragma GCC diagnostic pop
