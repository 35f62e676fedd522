#pragma once

// The definitions behind runtime.hpp.

#include <kiln/core/shape.ipp>
#include <kiln/runtime/device/device.ipp>

#include <kiln/runtime/device/context.ipp>
#include <kiln/runtime/graph/graph.ipp>
#include <kiln/runtime/memory/borrowed.ipp>
#include <kiln/runtime/memory/memory_pool.ipp>
#include <kiln/runtime/memory/pinned_vector.ipp>
#include <kiln/runtime/memory/storage.ipp>
#include <kiln/runtime/order/batch_scope.ipp>
#include <kiln/runtime/stream/event.ipp>
#include <kiln/runtime/stream/stream.ipp>
#include <kiln/runtime/stream/timer.ipp>
#include <kiln/runtime/transfer/copy.ipp>
#include <kiln/runtime/transfer/fill.ipp>
#include <kiln/runtime/transfer/pinned_range.ipp>
#include <kiln/runtime/watch/watching.ipp>

#include <kiln/jit/kernel.ipp>
#include <kiln/jit/kernel_module.ipp>
