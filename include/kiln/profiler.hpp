#pragma once

// Marks for Nsight Systems and other profilers. It needs the toolkit's NVTX headers.

#include <kiln/interop/profiler/profiler.hpp>
#include <kiln/runtime.hpp>
