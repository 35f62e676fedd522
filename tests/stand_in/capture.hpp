#pragma once

#include <cuda.h>

#include <functional>

namespace stand_in {

using library_call = std::function<void(CUstream)>;

/// The stand-in libraries compute as they are called. If the stream is being captured, this returns true, and
/// keeps the work for the graph's launches instead.
__attribute__((visibility("default"))) bool capture(CUstream handle, const library_call& work);

} // namespace stand_in
