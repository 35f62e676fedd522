#pragma once

#include <kiln/core/config.hpp>
#include <kiln/runtime/order/batch_scope.hpp>
#include <kiln/runtime/order/queued_work.hpp>

namespace kiln {

KILN_API batch_scope::batch_scope() noexcept {
    if (detail::batching.open_scopes++ == 0) detail::batching.statements = 0;
}

KILN_API batch_scope::~batch_scope() {
    detail::flush_batch();
    if (--detail::batching.open_scopes == 0 && detail::batching.work) detail::batching.work->drop_errors();
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): only a scope's owner should call it.
KILN_API void batch_scope::flush() { detail::flush_batch_and_throw(); }

} // namespace kiln
