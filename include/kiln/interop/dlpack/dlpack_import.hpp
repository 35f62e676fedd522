#pragma once

#include <kiln/array/foreign.hpp>
#include <kiln/interop/dlpack/dlpack_types.hpp>
#include <kiln/interop/library/library_operands.hpp>

namespace kiln {
namespace detail {

inline void require_element_type(DLDataType given, dtype wanted) {
    const auto is = [&](dtype type) {
        const DLDataType known = dlpack_type(type);
        return given.code == known.code && given.bits == known.bits && given.lanes == known.lanes;
    };
    if (is(wanted)) return;
    for (std::size_t i = 0; i < dtype_count; ++i) {
        if (!is(static_cast<dtype>(i))) continue;
        throw value_error(
            fmt::format("from_dlpack: the tensor holds {}, not {}; import it as that, and convert "
                        "with astype",
                        dtype_table[i].name, name_of(wanted)));
    }
    throw unsupported(fmt::format(
        "from_dlpack: kiln has no type of code {} with {} bits and {} lanes; convert the tensor first",
        given.code, given.bits, given.lanes));
}

/// Pinned and managed memory, whose device number is always 0, go to the producer's device, or else the
/// current one.
inline context context_of(DLDevice place, const stream* producer) {
    if (place.device_type == kDLCPU) return context{device::host()};
    if (place.device_type == kDLCUDA) return context{device::cuda(place.device_id)};
    if (place.device_type == kDLCUDAHost || place.device_type == kDLCUDAManaged)
        return producer ? producer->context() : context::current();
    throw unsupported(
        fmt::format("from_dlpack: device type {} is neither the CPU nor CUDA; move the tensor first",
                    static_cast<int>(place.device_type)));
}

inline node_ptr view_tensor(const DLTensor& tensor, dtype type, use intent, const stream* producer,
                            std::shared_ptr<const void> owner) {
    refuse_while_recording("from_dlpack");
    require_element_type(tensor.dtype, type);
    if (tensor.ndim < 0 || tensor.ndim > max_rank || (tensor.ndim > 0 && !tensor.shape)) {
        throw shape_error(fmt::format("from_dlpack: the tensor has {} axes{}; kiln takes 0 to {}",
                                      tensor.ndim, tensor.shape ? "" : " and no shape", max_rank));
    }
    const auto rank = static_cast<std::size_t>(tensor.ndim);
    const strides steps = std::span{tensor.strides, tensor.strides ? rank : 0};
    const std::byte* first =
        tensor.data ? static_cast<std::byte*>(tensor.data) + tensor.byte_offset : nullptr;
    // The scope places a tensor that has no memory to tell its device by.
    const stream_scope on_its_device{working_stream(state_of(context_of(tensor.device, producer)))};
    node_ptr view = make_foreign_view("from_dlpack", host_region(first, 0), type, intent,
                                      std::span{tensor.shape, rank}, steps, std::move(owner));
    if (tensor.device.device_type == kDLCUDA && view->context->is_host())
        throw value_error(
            "from_dlpack: the tensor claims to be on a GPU, and its memory is not; check its device");

    // Noted as a write, so that every stream waits for the producer's.
    const stream& ready_on = producer ? *producer : working_stream(*view->context);
    if (ready_on.context() != context_of(*view)) {
        throw value_error(
            fmt::format("from_dlpack: the tensor is on {} and the stream on {}; pass a stream of the "
                        "tensor's device",
                        to_string(view->context->device), to_string(ready_on.context().device())));
    }
    access produced{storage_of(*view), use::write};
    submit(state_of(ready_on), {&produced, 1}, [] {});
    return view;
}

template <managed_tensor Managed>
node_ptr import_tensor(Managed* tensor, dtype type, use intent, const stream* producer) {
    if (!tensor) throw value_error("from_dlpack: the tensor is null");
    std::shared_ptr<Managed> owner{tensor, [](Managed* unused) {
                                       if (unused->deleter) unused->deleter(unused);
                                   }};
    if constexpr (std::same_as<Managed, DLManagedTensorVersioned>) {
        if (tensor->version.major != DLPACK_MAJOR_VERSION) {
            throw unsupported(
                fmt::format("from_dlpack: the tensor is of DLPack {}.{}; ask its producer for version {}",
                            tensor->version.major, tensor->version.minor, DLPACK_MAJOR_VERSION));
        }
        if (intent == use::write && (tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0)
            throw value_error("from_dlpack: the tensor is read-only; import it with from_dlpack<const T>");
    }
    return view_tensor(tensor->dl_tensor, type, intent, producer, owner);
}

} // namespace detail

/// @{ A view of another library's tensor, whose elements are ready for work queued from now on `producer`, or
/// else the stream that kiln would use. It takes the tensor over, even if it throws, and calls the deleter
/// when the last view and its work are gone.
/// @throws value_error if it is null, of another type, read-only while T is not const, or not on the stream's
/// device.
/// @throws unsupported for a type, a device or a version that kiln lacks. Its memory is checked as by
/// view_of.
/// @nowait @header{dlpack}
template <view_element T, managed_tensor Managed>
gpu_view<T> from_dlpack(Managed* tensor, const stream& producer) {
    return gpu_view<T>{detail::import_tensor(tensor, detail::dtype_of<T>, detail::use_of<T>, &producer)};
}

template <view_element T, managed_tensor Managed>
gpu_view<T> from_dlpack(Managed* tensor) {
    return gpu_view<T>{detail::import_tensor(tensor, detail::dtype_of<T>, detail::use_of<T>, nullptr)};
}
/// @}

} // namespace kiln
