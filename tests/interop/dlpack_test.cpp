// The C++ side of DLPack. python_clients.py tests it against real producers and consumers.

#include "support/check.hpp"
#include "support/raw_cuda.hpp"

#include <kiln/dlpack.hpp>

using kiln::slice;
using testing::counting;

namespace {

const auto call_deleter = [](auto* tensor) { tensor->deleter(tensor); };

template <class Managed>
auto owned(Managed* tensor) {
    return std::unique_ptr<Managed, decltype(call_deleter)>{tensor};
}

bool is_on_host() { return kiln::context::current().device().is_host(); }

/// Another library's 2 × 3 tensor of 0 to 5, which counts the calls of its deleter.
template <class Managed = DLManagedTensorVersioned>
struct produced {
    produced() {
        const std::array values{0, 1, 2, 3, 4, 5};
        testing::copy_elsewhere(values.data(), memory.get(), values.size(), kiln::stream::current());
        if constexpr (requires { tensor.version; }) tensor.version = {1, 0};
        tensor.dl_tensor = {memory.get(),
                            {is_on_host() ? kDLCPU : kDLCUDA, 0},
                            2,
                            {kDLInt, 32, 1},
                            extents.data(),
                            steps.data(),
                            0};
        tensor.manager_ctx = &deletions;
        tensor.deleter = [](Managed* self) { ++*static_cast<int*>(self->manager_ctx); };
    }
    ~produced() { kiln::context::current().synchronize(); }

    std::shared_ptr<int> memory = testing::allocate_elsewhere<int>(6);
    std::array<std::int64_t, 2> extents{2, 3};
    std::array<std::int64_t, 2> steps{3, 1};
    Managed tensor{};
    int deletions = 0;
};

} // namespace

TEST_CASE("an exported view describes the array's own memory") {
    auto a = counting({3, 4});
    const int* first = a.borrow(kiln::stream::current()).get();
    const auto exported = owned(kiln::to_dlpack(transpose(a(slice{{}, {}, -1}, slice{1, 3}))));
    const DLTensor& seen = exported->dl_tensor;
    CHECK(exported->version.major == 1);
    CHECK(exported->flags == 0);
    CHECK(static_cast<std::byte*>(seen.data) + seen.byte_offset ==
          reinterpret_cast<const std::byte*>(first + 9));
    CHECK(seen.device.device_type == (is_on_host() ? kDLCPU : kDLCUDA));
    CHECK(seen.device.device_id == 0);
    REQUIRE(seen.ndim == 2);
    CHECK(std::vector(seen.shape, seen.shape + 2) == std::vector<std::int64_t>{2, 3});
    CHECK(std::vector(seen.strides, seen.strides + 2) == std::vector<std::int64_t>{1, -4});
}

TEST_CASE("exports have DLPack's type codes and flags") {
    const auto type_of = []<class T>(T) {
        const auto empty = owned(kiln::to_dlpack(kiln::empty<T>({0})));
        CHECK(empty->dl_tensor.data == nullptr);
        return std::vector<int>{empty->dl_tensor.dtype.code, empty->dl_tensor.dtype.bits,
                                empty->dl_tensor.dtype.lanes};
    };
    CHECK(type_of(bool{}) == std::vector{6, 8, 1});
    CHECK(type_of(std::int16_t{}) == std::vector{0, 16, 1});
    CHECK(type_of(std::uint64_t{}) == std::vector{1, 64, 1});
    CHECK(type_of(kiln::half{}) == std::vector{2, 16, 1});
    CHECK(type_of(kiln::bfloat16{}) == std::vector{4, 16, 1});
    CHECK(type_of(std::complex<double>{}) == std::vector{5, 128, 1});

    const auto a = counting({3});
    CHECK(owned(kiln::to_dlpack(a))->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
    CHECK(owned(kiln::to_dlpack(a + 1))->flags == DLPACK_FLAG_BITMASK_IS_COPIED);
}

TEST_CASE("an expression that only names a const array is exported as a copy") {
    const auto a = counting({3});
    auto* tensor = kiln::to_dlpack(kiln::expr<int>{a});
    CHECK(tensor->flags == DLPACK_FLAG_BITMASK_IS_COPIED);
    kiln::from_dlpack<int>(tensor) += 1;
    CHECK_ELEMENTS(a, 0, 1, 2);
}

TEMPLATE_TEST_CASE("an export keeps its memory until the deleter runs, on any thread", "",
                   DLManagedTensorVersioned, DLManagedTensor) {
    const auto in_use = [] { return kiln::context::current().pool().stats().in_use; };
    const std::size_t before = in_use();
    auto* tensor = kiln::to_dlpack<TestType>(counting({4}));
    CHECK(in_use() > before);
    std::thread{call_deleter, tensor}.join();
    CHECK(in_use() == before);
    CHECK_ELEMENTS(kiln::from_dlpack<int>(kiln::to_dlpack<TestType>(counting({4}) + 1)), 1, 2, 3, 4);
}

TEST_CASE("the consumer's stream comes after kiln's work, and before the memory's next use") {
    const testing::never_finishing_unasked strict;
    const kiln::stream consumer;
    const auto copied = testing::allocate_elsewhere<int>(4);
    auto a = counting({4});
    a += 1;
    {
        const auto exported = owned(kiln::to_dlpack(a, consumer));
        testing::copy_elsewhere(static_cast<int*>(exported->dl_tensor.data), copied.get(), 4, consumer);
    }
    a += 1;
    consumer.synchronize();
    CHECK_ELEMENTS(kiln::view_of(copied.get(), {4}), 1, 2, 3, 4);
}

TEMPLATE_TEST_CASE("an import shares the tensor's memory until its last view dies", "",
                   DLManagedTensorVersioned, DLManagedTensor) {
    produced<TestType> foreign;
    {
        const auto row = kiln::from_dlpack<int>(&foreign.tensor)(1);
        row += 1;
        kiln::context::current().synchronize();
        CHECK(foreign.deletions == 0);
    }
    kiln::context::current().synchronize();
    CHECK(foreign.deletions == 1);
    CHECK_ELEMENTS(kiln::view_of(foreign.memory.get(), {6}), 0, 1, 2, 4, 5, 6);
}

TEST_CASE("an import follows strides and the byte offset, or their absence") {
    produced foreign;
    DLTensor& described = foreign.tensor.dl_tensor;
    foreign.steps = {-1, -2};
    described.byte_offset = 5 * sizeof(int);
    CHECK_ELEMENTS(kiln::from_dlpack<int>(&foreign.tensor), 5, 3, 1, 4, 2, 0);
    described.ndim = 0;
    CHECK(kiln::from_dlpack<int>(&foreign.tensor).item() == 5);

    described = {described.data, described.device, 2, described.dtype, described.shape, nullptr, 0};
    foreign.tensor.deleter = nullptr;
    CHECK_ELEMENTS(kiln::from_dlpack<int>(&foreign.tensor), 0, 1, 2, 3, 4, 5);
    described.data = nullptr;
    foreign.extents = {0, 3};
    CHECK(kiln::from_dlpack<int>(&foreign.tensor).shape() == kiln::shape{0, 3});
}

TEST_CASE("kiln's work comes after the producer's stream, and the deleter after kiln's work") {
    produced source, foreign;
    kiln::context::current().synchronize();
    const testing::never_finishing_unasked strict;
    const kiln::stream producer;
    testing::copy_elsewhere(source.memory.get() + 3, foreign.memory.get(), 3, producer);
    const kiln::gpu_array<int> result = kiln::from_dlpack<const int>(&foreign.tensor, producer) + 1;
    if (!is_on_host() && stand_in::find_controls()) CHECK(foreign.deletions == 0);
    CHECK_ELEMENTS(result, 4, 5, 6, 4, 5, 6);
    kiln::context::current().synchronize();
    CHECK(foreign.deletions == 1);
}

TEST_CASE("a refused tensor is explained, and deleted once") {
    produced foreign;
    DLManagedTensorVersioned& tensor = foreign.tensor;
    CHECK_REFUSED(kiln::value_error, "the tensor holds int32, not float32",
                  kiln::from_dlpack<float>(&tensor));
    tensor.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    CHECK_REFUSED(kiln::value_error, "read-only; import it with from_dlpack<const T>",
                  kiln::from_dlpack<int>(&tensor));
    tensor.dl_tensor.device.device_type = kDLMetal;
    CHECK_REFUSED(kiln::unsupported, "device type 8 is neither", kiln::from_dlpack<const int>(&tensor));
    tensor.dl_tensor.ndim = 9;
    CHECK_REFUSED(kiln::shape_error, "the tensor has 9 axes", kiln::from_dlpack<const int>(&tensor));
    tensor.dl_tensor.dtype.lanes = 4;
    CHECK_REFUSED(kiln::unsupported, "32 bits and 4 lanes", kiln::from_dlpack<const int>(&tensor));
    tensor.version.major = 2;
    CHECK_REFUSED(kiln::unsupported, "the tensor is of DLPack 2.0", kiln::from_dlpack<const int>(&tensor));
    CHECK(foreign.deletions == 6);
    produced askew;
    askew.tensor.dl_tensor.byte_offset = 1;
    CHECK_REFUSED(kiln::value_error, "from_dlpack: the address", kiln::from_dlpack<int>(&askew.tensor));
    CHECK_REFUSED(kiln::value_error, "the tensor is null",
                  kiln::from_dlpack<int>(static_cast<DLManagedTensor*>(nullptr)));
}

TEST_CASE("pinned memory goes to the device of the producer's stream", "[gpu]") {
    const kiln::stream producer;
    kiln::pinned_vector<int> pinned(6, 7);
    produced foreign;
    foreign.tensor.dl_tensor.data = pinned.data();
    foreign.tensor.dl_tensor.device.device_type = kDLCUDAHost;
    const kiln::stream_scope on_host{kiln::stream{kiln::context{kiln::device::host()}}};
    const auto view = kiln::from_dlpack<const int>(&foreign.tensor, producer);
    CHECK(view.context() == producer.context());
    CHECK_ELEMENTS(view, 7, 7, 7, 7, 7, 7);
}

TEST_CASE("a stream or a tensor on the wrong device is refused", "[gpu]") {
    const kiln::stream on_host{kiln::context{kiln::device::host()}};
    produced foreign;
    CHECK_REFUSED(kiln::value_error, "the array is on cuda:0 and the stream on host",
                  kiln::to_dlpack(counting({2}), on_host));
    CHECK_REFUSED(kiln::value_error, "the tensor is on cuda:0 and the stream on host",
                  kiln::from_dlpack<int>(&foreign.tensor, on_host));
    std::array<int, 6> pageable{};
    foreign.tensor.dl_tensor.data = pageable.data();
    CHECK_REFUSED(kiln::value_error, "claims to be on a GPU", kiln::from_dlpack<int>(&foreign.tensor));
}
