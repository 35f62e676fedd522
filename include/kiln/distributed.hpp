#pragma once

// Arrays across processes. It needs MPI, and NCCL's header; NCCL itself is opened when a GPU is used.

#include <kiln/interop/distributed/communicator.hpp>
#include <kiln/kiln.hpp>
