#pragma once

// `md` is the standard library if that has mdspan, and else libcu++.

#if __has_include(<mdspan>)
#include <mdspan>
#endif
#ifdef __cpp_lib_mdspan
namespace md = std;
#else
#include <cuda/std/mdspan>
namespace md = cuda::std;
#endif
