// Memory, streams and events that other code owns.

#include "support/check.hpp"
#include "support/raw_cuda.hpp"

#include <span>

using namespace kiln;
using namespace testing;

TEST_CASE("view_of reads and writes memory from elsewhere, with any strides") {
    const auto memory = allocate_elsewhere<int>(12);
    const gpu_view<int> rows = view_of(memory.get(), {3, 4});
    CHECK(rows.context() == context::current());
    rows = counting({3, 4}) + 0;

    CHECK_ELEMENTS(view_of(memory.get() + 1, {2, 2}, {1, 4}), 1, 5, 2, 6);
    CHECK_ELEMENTS(view_of(memory.get() + 11, {3}, {-4}), 11, 7, 3);
    CHECK_ELEMENTS(view_of<const int>(memory.get() + 2, {2, 2}, {0, 1}), 2, 3, 2, 3);
    CHECK(view_of(memory.get() + 7, {}).item() == 7);
    CHECK(view_of<int>(nullptr, {0, 3}).shape() == shape{0, 3});
    static_assert(
        std::same_as<decltype(view_of(static_cast<const int*>(nullptr), {0})), gpu_view<const int>>);
}

TEST_CASE("a view that starts off a vector's boundary is still right") {
    const auto memory = allocate_elsewhere<float>(1025);
    const gpu_view<float> shifted = view_of(memory.get() + 1, {1024});
    shifted = counting<float>({1024}) + 1;
    CHECK(sum(shifted).item() == 512 * 1025);
}

TEST_CASE("views of the same memory that were made apart still read before they write") {
    constexpr int count = 5000;
    const auto memory = allocate_elsewhere<int>(count + 1);
    view_of(memory.get(), {count + 1}) = counting({count + 1}) + 0;
    view_of(memory.get() + 1, {count}) = view_of(memory.get(), {count}) + 0;
    CHECK(view_of(memory.get() + 1, {count}).to_vector() == counting({count}).to_vector());

    // The wider elements start at the same address, and cover the narrower ones that are still to be read.
    view_of(memory.get(), {count}) = counting({count}) + 0;
    const auto wide = view_of(reinterpret_cast<std::int64_t*>(memory.get()), {count / 2});
    wide.assign(view_of(memory.get(), {count / 2}));
    CHECK(wide.to_vector() == counting<std::int64_t>({count / 2}).to_vector());
}

TEST_CASE("work on views of the same memory is ordered across streams, even after a view is gone") {
    const never_finishing_unasked slow_device;
    const auto memory = allocate_elsewhere<int>(100);
    {
        const stream_scope on{stream{}};
        view_of(memory.get(), {100}) = 7;
    }
    CHECK_ELEMENTS(view_of(memory.get() + 98, {2}), 7, 7);
}

TEST_CASE("a view of kiln's own memory shares its order and keeps it alive") {
    const never_finishing_unasked slow_device;
    auto array = zeros<int>({4});
    const gpu_view<int> alias = view_of(array.borrow().get() + 2, {2});
    {
        const stream_scope on{stream{}};
        array = 5;
    }
    array = {};
    const auto scribble = full({4}, 9);
    CHECK_ELEMENTS(alias, 5, 5);

    device_ptr<int> plain{3};
    plain.fill(4);
    CHECK(sum(view_of(plain)).item() == 12);
}

TEST_CASE("the owner lives until the last view is gone and its work is done") {
    const never_finishing_unasked slow_device;
    auto memory = allocate_elsewhere<int>(100);
    const std::weak_ptr<int> watched = memory;
    expr<int> doubled;
    {
        const gpu_view<int> whole_block = view_of(memory.get(), {100}, {}, memory);
        memory = {};
        whole_block = 3;
        doubled = whole_block(slice{0, 2}) * 2;
    }
    CHECK(!watched.expired());
    // The stand-in ends the process if the memory is freed beneath this kernel.
    const gpu_array<int> result = std::exchange(doubled, {});
    context::current().synchronize();
    CHECK(watched.expired());
    CHECK_ELEMENTS(result, 6, 6);
}

TEST_CASE("a pointer decides its view's device") {
    std::vector<int> pageable{1, 2, 3};
    const gpu_view<int> on_host = view_of(pageable.data(), {3});
    CHECK(on_host.context().device().is_host());
    on_host *= 2;
    CHECK(pageable == std::vector{2, 4, 6});

    pinned_vector<int> pinned(3);
    view_of(pinned.data(), {3}) = counting({3}) + 1;
    CHECK(pinned == pinned_vector<int>{1, 2, 3});

    if (device::count() < 2) return;
    const context second{device::cuda(1)};
    CHECK(view_of(allocate_elsewhere<int>(1, second).get(), {1}).context() == second);
}

TEST_CASE("view_of refuses what cannot be a view") {
    const auto memory = allocate_elsewhere<int>(12);
    CHECK_REFUSED(value_error, "view_of: the pointer is null", view_of<int>(nullptr, {3}));
    CHECK_REFUSED(shape_error, "negative extent", view_of(memory.get(), {-3}));
    CHECK_REFUSED(shape_error, "one stride for each axis", view_of(memory.get(), {3, 4}, {1}));
    CHECK_REFUSED(value_error, "make its element type const", view_of(memory.get(), {3, 4}, {0, 1}));
    CHECK_REFUSED(value_error, "not aligned for float64",
                  view_of(reinterpret_cast<double*>(memory.get() + 1), {1}));

    const device_ptr<int> pooled{12};
    CHECK_REFUSED(shape_error, "bytes 0 to 52 of an allocation of 48", view_of(pooled.get(), {13}));
    CHECK_REFUSED(shape_error, "bytes -4 to 4", view_of(pooled.get(), {2}, {-1}));
    if (!context::current().device().is_host())
        CHECK_REFUSED(shape_error, "of an allocation of", view_of(memory.get(), {1 << 30}));
}

TEST_CASE("borrow orders other code's work between kiln's") {
    const never_finishing_unasked slow_device;
    const stream theirs;
    gpu_array<int> source = counting({4}) + 1;
    auto target = zeros<int>({2, 4});
    {
        const auto from = std::as_const(source).borrow(theirs);
        const auto to = target(1).borrow(theirs);
        static_assert(std::same_as<decltype(from.get()), const int*>);
        copy_elsewhere(from.get(), to.get(), 4, theirs);
    }
    source = 0;
    CHECK_ELEMENTS(target, 0, 0, 0, 0, 1, 2, 3, 4);
    CHECK(gpu_array<int>{}.borrow(theirs).get() == nullptr);

    if (!context::current().device().is_host()) {
        CHECK_REFUSED(value_error, "the memory is on cuda:0 and the stream on host",
                      source.borrow(stream{context{device::host()}}));
    }
}

TEST_CASE("a pinned_range makes the user's own memory fit for copy_async") {
    const never_finishing_unasked slow_device;
    std::vector<int> own{1, 2, 3, 4};
    auto array = zeros<int>({2});
    graph upload;
    {
        const pinned_range pinned{own};
        copy_async(std::span{own}.last(2), array);
        array *= 10;
        copy_async(array, std::span{own}.first(2));
        pinned.synchronize();
        CHECK(own == std::vector{30, 40, 3, 4});

        CHECK_REFUSED(value_error, "pinned already", pinned_range{own.data() + 3, 1});
        upload = graph::record([&] { copy_async(std::span{own}.last(2), array); });
        copy_async(array, std::span{own}.last(2));
    }
    CHECK(own == std::vector{30, 40, 30, 40});
    CHECK_REFUSED(value_error, "not in a pinned_vector or a pinned_range",
                  copy_async(std::span{own}.last(2), array));
    CHECK_REFUSED(value_error, "whose pinned_range is gone", upload.launch());

    const pinned_range half{own.data(), 2};
    CHECK_REFUSED(value_error, "not in a pinned_vector", copy_async(std::span{own}.subspan(1, 2), array));
}

TEST_CASE("a foreign event stands for its latest record") {
    if (context::current().device().is_host()) {
        CHECK_REFUSED(unsupported, "the host device has no CUDA events", event::from_native(nullptr));
        return;
    }
    const never_finishing_unasked slow_device;
    const detail::active_context cuda{state_of(context::current()).native};
    CUevent handle = nullptr;
    REQUIRE(cuda->event_create(&handle, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS);
    const event wrapped = event::from_native(handle);
    CHECK(wrapped.native() == handle);
    wrapped.synchronize();

    const stream theirs;
    const auto source = to_gpu({1, 2});
    const auto memory = allocate_elsewhere<int>(2);
    copy_elsewhere(source.borrow(theirs).get(), memory.get(), 2, theirs);
    REQUIRE(cuda->event_record(handle, theirs.native()) == CUDA_SUCCESS);
    stream::current().wait(wrapped);
    CHECK_ELEMENTS(view_of(memory.get(), {2}), 1, 2);
    CHECK(wrapped.done());
    cuda->event_destroy(handle);
    CHECK_REFUSED(value_error, "the handle is null", event::from_native(nullptr));
}

TEST_CASE("a device is found by its UUID, and copies between two go peer to peer") {
    const device current = context::current().device();
    CHECK(device::from_uuid(current.uuid()) == current);
    CHECK(detail::choose_device(current.uuid()) == current);
    if (!current.is_host()) CHECK(detail::choose_device("MIG" + current.uuid().substr(3)) == current);
    CHECK_REFUSED(value_error, "GPU-0 is not among this process's GPUs", device::from_uuid("GPU-0"));
    CHECK((!current.can_access(current) && !current.can_access(device::host())));

    if (current.is_host() || device::count() < 2) return;
    device_ptr<int> far{3, context{device::cuda(1)}};
    auto back = zeros<int>({3});
    copy(counting({3}), far);
    copy(far, back);
    CHECK_ELEMENTS(back, 0, 1, 2);
    if (const stand_in::controls* controls = stand_in::find_controls()) CHECK(controls->peer_links == 2);
}
