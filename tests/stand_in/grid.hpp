#pragma once

#include "footprint.hpp"
#include "kernel_interface.hpp"

#include <cuda.h>

namespace stand_in {

struct grid {
    const kernel_entry& kernel;
    void** parameters;
    unsigned blocks;
    unsigned threads;
    /// Blocks, warps and threads run last to first, so that code which relies on an order gives itself away.
    bool runs_backwards;
};

struct kernel_fault {
    CUresult code = CUDA_SUCCESS;
    std::string cause;
};

/// Runs each thread as a fiber. Blocks run one after another, or take turns: those of a cluster at its
/// barriers, and others if STAND_IN_OVERLAPS_BLOCKS is set. Only one grid may run at a time.
kernel_fault run(const grid& launched, footprint& touched);

} // namespace stand_in
