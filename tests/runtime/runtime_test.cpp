#include "support/check.hpp"

#include <list>
#include <numeric>
#include <thread>

using namespace kiln;
using namespace testing;

TEST_CASE("the host is always a device") {
    const context host{device::host()};
    CHECK(host.device().is_host());
    CHECK(host.device().name() == "host");
    CHECK(host.device().attributes().multiprocessors >= 1);
    CHECK(host == context{device::host()});
    CHECK(host.native() == nullptr);
    CHECK_REFUSED(unsupported, "no CUDA attributes", device::host().attribute(1));
    CHECK_REFUSED(unsupported, "no CUDA streams", stream::from_native(nullptr, host));
}

TEST_CASE("KILN_DEVICE is checked") {
    CHECK(detail::choose_device("host").is_host());
    for (const char* setting : {"gpu", "cuda:", "cuda:1x", "CUDA"}) {
        CHECK_REFUSED(value_error, "set it to cuda, cuda:N or host", detail::choose_device(setting));
    }
    if (device::count() == 0) {
        CHECK_REFUSED(cuda_error, "no NVIDIA driver or GPU", detail::choose_device("cuda"));
    } else {
        CHECK(detail::choose_device("cuda:0") == device::cuda(0));
        CHECK_REFUSED(index_error, "cuda:99 does not exist", detail::choose_device("cuda:99"));
    }
}

TEST_CASE("stream scopes nest, and each thread has its own default stream") {
    const stream by_default = stream::current();
    const stream outer;
    const stream inner;
    {
        const stream_scope first{outer};
        {
            const stream_scope second{inner};
            CHECK(stream::current() == inner);
        }
        CHECK(stream::current() == outer);
    }
    CHECK(stream::current() == by_default);

    std::optional<stream> other;
    std::thread{[&] { other = stream::current(); }}.join();
    CHECK(other != by_default);
    CHECK(other->context() == by_default.context());
}

TEST_CASE("streams and events are done after a wait of either kind") {
    CHECK(event{}.done());
    for (const auto how : {wait::spin, wait::sleep}) {
        const stream s;
        const stream_scope on{s};
        device_ptr<int> memory{1 << 20};
        memory.fill(1);
        const event filled = s.record();
        filled.synchronize(how);
        CHECK(filled.done());
        memory.fill(2);
        s.synchronize(how);
        CHECK(s.done());
        memory.fill(3);
        s.context().synchronize(how);
        CHECK(s.done());
    }
}

TEST_CASE("a timer runs forward") {
    const timer clock;
    device_ptr<int>{1 << 20}.fill(1);
    const auto first = clock.elapsed();
    CHECK(first.count() > 0);
    CHECK(clock.elapsed() >= first);
}

TEST_CASE("a device_ptr fills with a value of any size") {
    const auto check = []<class T>(T value) {
        device_ptr<T> memory{1001};
        memory.fill(value);
        std::vector<T> seen(1001);
        copy(memory, seen);
        CHECK(seen == std::vector<T>(1001, value));
    };
    check(std::uint8_t{7});
    check(std::uint16_t{0x1234});
    check(2.5F);
    check(0.1);
    check(0.0);
    check(std::array<char, 3>{1, 2, 3});
    check(std::array<float, 3>{1, 2, 3});
}

TEST_CASE("a device_ptr has one owner, and may be empty") {
    static_assert(!std::is_copy_constructible_v<device_ptr<float>>);
    device_ptr<float> first{10U};
    const float* address = first.get();
    const device_ptr<float> second = std::exchange(first, {});
    CHECK(second.get() == address);
    CHECK(second.size() == 10);
    CHECK(first.size() == 0);
    CHECK(device_ptr<float>{0}.get() == nullptr);
    CHECK_NOTHROW(first.fill(1));
    CHECK_REFUSED(shape_error, "the size -1 is negative", device_ptr<float>{-1});
    CHECK_REFUSED(shape_error, "too many", device_ptr<float>{std::size_t{1} << 62U});
}

TEST_CASE("data survives a copy through every kind of memory") {
    // The larger size goes twice around the ring of upload buffers.
    const std::size_t size = GENERATE(1U, 17'000'003U);
    std::vector<int> original(size);
    std::iota(original.begin(), original.end(), 5);
    device_ptr<int> first{size};
    device_ptr<int> second{size};
    device_ptr<int> on_host{size, context{device::host()}};
    pinned_vector<int> pinned(size);
    std::vector<int> returned(size);

    copy(original, first);
    copy(first, second);
    copy_async(second, pinned);
    first.fill(0);
    copy_async(pinned, first);
    copy(first, on_host);
    second.fill(0);
    copy(on_host, second);
    copy(second, std::span{returned});
    CHECK((returned == original));
}

TEST_CASE("a copy leaves its host source free at once") {
    std::vector<int> plain(1 << 20, 1);
    pinned_vector<int> pinned(1 << 20, 2);
    const std::span inside{pinned};
    device_ptr<int> first{1 << 20};
    device_ptr<int> second{1 << 20};
    copy(plain, first);
    copy(inside, second);
    plain.back() = inside.back() = 9;
    CHECK(to_gpu(plain)(-1).item() == 9);
    copy(first, plain);
    CHECK(plain.back() == 1);
    copy(second, plain);
    CHECK(plain.back() == 2);
}

TEST_CASE("copy_async takes part of a pinned_vector, and no other host memory") {
    pinned_vector<int> pinned{1, 2, 3, 4};
    const std::span whole{pinned};
    device_ptr<int> memory{2};
    copy_async(whole.last(2), memory);
    copy_async(memory, whole.first(2));
    CHECK(pinned == pinned_vector<int>{3, 4, 3, 4});

    std::vector<int> plain{5, 6};
    CHECK_REFUSED(value_error, "not in a pinned_vector", copy_async(plain, memory));
    CHECK_REFUSED(value_error, "not in a pinned_vector", copy_async(memory, plain));
    CHECK_REFUSED(shape_error, "the source has 4 elements and the target 2", copy(pinned, plain));
    CHECK(plain == std::vector{5, 6});
}

TEST_CASE("a pinned_vector behaves as a std::vector") {
    pinned_vector<int> pinned;
    std::vector<int> plain;
    const auto both = [&](auto change) {
        change(pinned);
        change(plain);
        CHECK(std::vector(pinned.begin(), pinned.end()) == plain);
    };
    both([](auto& v) { v.resize(3); });
    both([](auto& v) {
        for (int i = 0; i < 300; ++i) v.push_back(v.back() + i);
    });
    both([](auto& v) { v.insert(v.begin() + 1, 500, v[7]); });
    both([](auto& v) { v.insert(v.end() - 2, {4, 5, 6}); });
    both([](auto& v) { v.erase(v.begin() + 2, v.begin() + 400); });
    both([](auto& v) { v.emplace(v.erase(v.begin()), 8); });
    both([](auto& v) { v.pop_back(); });
    both([](auto& v) { v.shrink_to_fit(); });
    both([](auto& v) { std::sort(v.rbegin(), v.rend()); });
    both([](auto& v) { v.resize(2); });
    both([](auto& v) { v.assign(4, 9); });
    both([](auto& v) { v = {1, 2}; });

    const pinned_vector<int> copied = pinned;
    pinned.front() = 0;
    CHECK(pinned < copied);
    CHECK(copied.at(1) == 2);
    CHECK_REFUSED(index_error, "2 is out of range for size 2", copied.at(2));
    CHECK_REFUSED(shape_error, "negative", pinned.resize(-1));
    CHECK(pinned.size() == 2);
}
