#pragma once

// Devices, streams, memory, batches, graphs and kernels of the user's own, without arrays.

#include <kiln/core/config.hpp>
#include <kiln/core/error.hpp>
#include <kiln/jit/kernel_module.hpp>
#include <kiln/runtime/device/context.hpp>
#include <kiln/runtime/device/device.hpp>
#include <kiln/runtime/device/stats.hpp>
#include <kiln/runtime/graph/graph.hpp>
#include <kiln/runtime/memory/device_ptr.hpp>
#include <kiln/runtime/memory/memory_pool.hpp>
#include <kiln/runtime/memory/pinned_vector.hpp>
#include <kiln/runtime/order/batch_scope.hpp>
#include <kiln/runtime/stream/event.hpp>
#include <kiln/runtime/stream/stream.hpp>
#include <kiln/runtime/stream/timer.hpp>
#include <kiln/runtime/transfer/copy.hpp>
#include <kiln/runtime/transfer/pinned_range.hpp>

#ifndef KILN_COMPILED
#include <kiln/runtime.ipp>
#endif
