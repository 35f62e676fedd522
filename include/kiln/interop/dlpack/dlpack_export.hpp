#pragma once

#include <kiln/interop/dlpack/dlpack_types.hpp>
#include <kiln/interop/library/library_operands.hpp>
#include <kiln/runtime/memory/borrowed.hpp>

namespace kiln {
namespace detail {

/// Keeps an array alive, and lent to the consumer's stream, until the consumer calls the deleter.
template <managed_tensor Managed>
class exported_tensor {
public:
    static Managed* make(const node_ptr& values, bool is_copied, use intent, const stream* consumer) {
        refuse_while_recording("to_dlpack");
        const context owner = context_of(*values);
        if (consumer && consumer->context() != owner) {
            throw value_error(
                fmt::format("to_dlpack: the array is on {} and the stream on {}; pass a stream of "
                            "the array's device",
                            to_string(owner.device()), to_string(consumer->context().device())));
        }
        auto* made = new exported_tensor{is_copied ? evaluate(values) : values, intent,
                                         consumer ? *consumer : working_stream(state_of(owner))};
        if constexpr (std::same_as<Managed, DLManagedTensorVersioned>) {
            made->managed_.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
            made->managed_.flags = (intent == use::read ? DLPACK_FLAG_BITMASK_READ_ONLY : 0) |
                                   (is_copied ? DLPACK_FLAG_BITMASK_IS_COPIED : 0);
        }
        return &made->managed_;
    }

private:
    exported_tensor(node_ptr elements, use intent, const stream& consumer)
        : array_(std::move(elements)), extents_(array_->extents), steps_(strides_of(*array_)),
          loan_(storage_of(*array_), intent, consumer) {
        const device where = consumer.context().device();
        // DLPack 1.2 bans null strides, and most consumers ignore byte_offset.
        managed_.dl_tensor = {first_element(*array_),
                              where.is_host() ? DLDevice{kDLCPU, 0} : DLDevice{kDLCUDA, where.ordinal()},
                              extents_.rank(),
                              dlpack_type(array_->type),
                              const_cast<std::int64_t*>(extents_.begin()),
                              const_cast<std::int64_t*>(steps_.begin()),
                              0};
        managed_.manager_ctx = this;
        managed_.deleter = [](Managed* self) { delete static_cast<exported_tensor*>(self->manager_ctx); };
    }

    node_ptr array_;
    shape extents_;
    strides steps_;
    loan loan_;
    Managed managed_{};
};

template <class Managed, class A>
Managed* export_tensor(A&& x, const stream* consumer) {
    constexpr bool may_write = writable<A> || expression<A>;
    static_assert(
        may_write || std::same_as<Managed, DLManagedTensorVersioned>,
        "kiln: a legacy DLManagedTensor cannot be marked read-only; export eval(x), or the versioned form");
    // An expression may be no more than a const array, which the consumer must not get to write.
    return exported_tensor<Managed>::make(node_of(x), expression<A>, may_write ? use::write : use::read,
                                          consumer);
}

} // namespace detail

/// @{ Shares an array or a view, which is marked read-only if it is const. An expression is evaluated. The
/// consumer queues its work on `consumer`, or else the stream that kiln would use, which must outlive the
/// tensor, and calls the deleter once.
/// @throws value_error if the stream is another device's. @nowait @header{dlpack}
template <managed_tensor Managed = DLManagedTensorVersioned, array_like A>
[[nodiscard]] Managed* to_dlpack(A&& x, const stream& consumer) {
    return detail::export_tensor<Managed>(std::forward<A>(x), &consumer);
}

template <managed_tensor Managed = DLManagedTensorVersioned, array_like A>
[[nodiscard]] Managed* to_dlpack(A&& x) {
    return detail::export_tensor<Managed>(std::forward<A>(x), nullptr);
}
/// @}

} // namespace kiln
