#include "support/check.hpp"
#include "support/raw_cuda.hpp"

#include <functional>
#include <map>
#include <random>

using namespace kiln;
using namespace testing;

namespace {

constexpr std::size_t mebibyte = 1 << 20;

/// Starts and ends with an empty pool that has no limit.
struct empty_pool {
    memory_pool& pool = context::current().pool();

    empty_pool() { reset(); }
    empty_pool(const empty_pool&) = delete;
    empty_pool& operator=(const empty_pool&) = delete;
    ~empty_pool() { reset(); }

    void reset() {
        pool.set_limit(pool_stats{}.limit);
        pool.trim();
        allocations_before = stats().driver_allocations;
    }
    std::uint64_t driver_allocations() const { return stats().driver_allocations - allocations_before; }

    std::uint64_t allocations_before = 0;
};

/// The pool, on an allocator that aligns to only 16 bytes.
struct pool_on_allocator : empty_pool {
    pool_on_allocator() {
        pool.set_allocator(
            [this](std::size_t bytes) -> void* {
                if (before_call) before_call();
                if (held() + bytes > capacity) return nullptr;
                const auto memory = allocate_elsewhere<std::byte>(bytes + 16);
                return lent.emplace(memory.get() + 16, std::pair{bytes, memory}).first->first;
            },
            [this](void* address, std::size_t bytes) {
                CHECK(lent.at(address).first == bytes);
                lent.erase(address);
            });
    }
    pool_on_allocator(const pool_on_allocator&) = delete;
    pool_on_allocator& operator=(const pool_on_allocator&) = delete;
    ~pool_on_allocator() {
        pool.reset_allocator();
        CHECK(lent.empty());
    }

    std::size_t held() const {
        std::size_t total = 0;
        for (const auto& [address, loan] : lent) total += loan.first;
        return total;
    }

    std::size_t capacity = 64 * mebibyte;
    std::function<void()> before_call;
    std::map<void*, std::pair<std::size_t, std::shared_ptr<std::byte>>> lent;
};

} // namespace

TEST_CASE_METHOD(empty_pool, "the pool counts what is in use and what is cached") {
    {
        const auto block = pool.allocate(1000);
        CHECK(block.size() == 1000);
        CHECK(reinterpret_cast<std::uintptr_t>(block.get()) % 256 == 0);
        CHECK(pool.stats().in_use == 1024);
        CHECK(pool.stats().cached == 2 * mebibyte - 1024);
    }
    CHECK(pool.stats().in_use == 0);
    CHECK(pool.stats().peak_in_use >= 1024);
    pool.reset_peak();
    CHECK(pool.stats().peak_in_use == pool.stats().in_use);
    pool.trim();
    CHECK(pool.stats().cached == 0);
}

TEST_CASE_METHOD(empty_pool, "the pool takes the best fit") {
    std::vector<device_ptr<std::byte>> blocks;
    for (const int bytes : {8192, 512, 2048, 512, 4096, 512}) blocks.push_back(pool.allocate(bytes));
    const std::byte* tightest = blocks[4].get();
    for (const std::size_t hole : {0U, 2U, 4U}) blocks[hole] = {};
    CHECK(pool.allocate(3000).get() == tightest);
}

TEST_CASE_METHOD(empty_pool, "a block that is asked for again does not stay in the middle of free memory") {
    pool.set_limit(30 * mebibyte);
    pool.reserve(30 * mebibyte);
    auto first = pool.allocate(10 * mebibyte);
    auto second = pool.allocate(10 * mebibyte);
    const std::byte* start = first.get();
    first = {};
    second = {};
    const auto again = pool.allocate(10 * mebibyte);
    CHECK(again.get() == start);
    CHECK(pool.allocate(20 * mebibyte).get() == start + 10 * mebibyte);
}

TEST_CASE_METHOD(empty_pool, "the pool splits blocks and merges them again") {
    const std::byte* start = pool.allocate(24 * mebibyte).get();
    {
        auto first = pool.allocate(8 * mebibyte);
        auto second = pool.allocate(8 * mebibyte);
        const auto third = pool.allocate(8 * mebibyte);
        CHECK(third.get() == start + 16 * mebibyte);
        first.fill({});
        second.fill({});
        first = {};
    }
    CHECK(pool.allocate(24 * mebibyte).get() == start);
    CHECK(driver_allocations() == 1);
}

TEST_CASE_METHOD(empty_pool, "a small survivor does not pin a large block") {
    const std::size_t survivor_bytes = GENERATE(std::size_t{100}, 2 * mebibyte);
    pool.allocate(256 * mebibyte);
    const auto survivor = pool.allocate(survivor_bytes);
    pool.trim();
    CHECK(pool.stats().in_use + pool.stats().cached == 2 * mebibyte);
}

TEST_CASE_METHOD(empty_pool, "try_allocate only takes cached memory, and reserve provides it") {
    CHECK(!pool.try_allocate(100));
    CHECK(driver_allocations() == 0);
    pool.reserve(200 * mebibyte);
    const auto small = pool.try_allocate(100);
    const auto medium = pool.allocate(2 * mebibyte);
    const auto large = pool.try_allocate(150 * mebibyte);
    CHECK((small && large));
    CHECK(!pool.try_allocate(100 * mebibyte));
    CHECK(driver_allocations() == 1);
}

TEST_CASE_METHOD(empty_pool, "under a limit the pool trims before it refuses, and goes on afterwards") {
    pool.set_limit(1024 * mebibyte);
    pool.allocate(512 * mebibyte);
    const auto held = pool.allocate(768 * mebibyte);
    CHECK_REFUSED(out_of_memory, "536870912 bytes requested, with 805306368 in use, 0 cached and",
                  pool.allocate(512 * mebibyte));
    CHECK_REFUSED(out_of_memory, "under a limit of 1073741824", pool.reserve(512 * mebibyte));
    CHECK(pool.allocate(256 * mebibyte).size() == 256 * mebibyte);
    CHECK_REFUSED(value_error, "negative", pool.set_limit(-1));
}

TEST_CASE_METHOD(empty_pool, "more than the device has is refused") {
    CHECK_REFUSED(out_of_memory, "1125899906842624 bytes requested", pool.allocate(std::size_t{1} << 50U));
    CHECK(pool.stats().in_use == 0);
}

TEST_CASE_METHOD(empty_pool, "a statement that finds no memory changes nothing") {
    auto a = counting({512, 512});
    pool.set_limit(pool.stats().in_use + pool.stats().cached);
    const auto rest = pool.allocate(pool.stats().cached);
    CHECK_THROWS_AS((a += transpose(a), batch_scope{}.flush()), out_of_memory);
    CHECK_THROWS_AS(a = a(0), out_of_memory);
    pool.set_limit(pool_stats{}.limit);
    CHECK((a.to_vector() == counting({512, 512}).to_vector()));
}

TEST_CASE_METHOD(empty_pool, "live blocks never overlap, and all memory comes back") {
    std::mt19937 random{1};
    const std::array<stream, 2> streams;
    {
        std::vector<device_ptr<std::byte>> blocks(40);
        for (int round = 0; round < 1500; ++round) {
            const stream_scope on{streams[random() % 2]};
            auto& slot = blocks[random() % blocks.size()];
            slot = {};
            auto fresh = pool.allocate(1 + random() % (random() % 20 == 0 ? 3 * mebibyte : 20000));
            if (fresh.size() < 20000) fresh.fill({});
            REQUIRE(std::none_of(blocks.begin(), blocks.end(), [&](const auto& other) {
                return std::less{}(fresh.get(), other.get() + other.size()) &&
                       std::less{}(other.get(), fresh.get() + fresh.size());
            }));
            slot = std::move(fresh);
        }
    }
    pool.trim();
    CHECK(pool.stats().in_use + pool.stats().cached == 0);
}

TEST_CASE_METHOD(empty_pool, "a steady loop makes no driver allocation") {
    auto x = counting<float>({700, 1000});
    const auto step = [&] { x = x / 2 + max(x, {1}, keepdims) - flip(x); };
    step();
    const std::uint64_t warm = driver_allocations();
    for (int i = 0; i < 3; ++i) step();
    CHECK(driver_allocations() == warm);
}

TEST_CASE_METHOD(empty_pool, "a block that keeps growing leaves a cache of about its own size") {
    pool.reset_peak();
    device_ptr<std::byte> log;
    for (std::size_t size = 2; size <= 160; size += 2) {
        log = pool.allocate(size * mebibyte);
        REQUIRE(pool.stats().cached <= 2 * pool.stats().peak_in_use + 64 * mebibyte);
    }
    const auto round = [&] {
        for (const std::size_t size : {3U, 170U, 9U, 70U, 25U}) log = pool.allocate(size * mebibyte);
    };
    for (int i = 0; i < 3; ++i) round();
    const std::uint64_t settled = driver_allocations();
    for (int i = 0; i < 3; ++i) round();
    CHECK(driver_allocations() == settled);
}

TEST_CASE_METHOD(empty_pool, "a large allocation beyond what an integrated GPU calls free is tried",
                 "[integrated]") {
    CHECK(pool.allocate(1100 * mebibyte).size() == 1100 * mebibyte);
}

TEST_CASE_METHOD(pool_on_allocator, "arrays live in the user's memory, which goes back after its last use") {
    const never_finishing_unasked slow_device;
    {
        const stream_scope on{stream{}};
        auto a = counting({1000});
        CHECK(sum(a).item() == 499500);
        REQUIRE(lent.size() == 1);
        const auto start = reinterpret_cast<std::uintptr_t>(lent.begin()->first);
        const auto loan = a.borrow();
        CHECK(reinterpret_cast<std::uintptr_t>(loan.get()) % 512 == 0);
        CHECK(reinterpret_cast<std::uintptr_t>(loan.get()) - start < held());
        a += 1;
    }
    CHECK(lent.size() == 1);
    pool.trim();
    CHECK(lent.empty());
}

TEST_CASE_METHOD(pool_on_allocator, "each segment returns to where it came from") {
    auto theirs = pool.allocate(4 * mebibyte);
    pool.reset_allocator();
    auto drivers = pool.allocate(4 * mebibyte);
    CHECK(held() == 4 * mebibyte + 512);
    theirs = {};
    drivers = {};
    pool.trim();
    CHECK(lent.empty());
    CHECK(pool.stats().cached == 0);
}

TEST_CASE_METHOD(pool_on_allocator, "when the allocator has no room, the pool trims before it refuses") {
    pool.allocate(30 * mebibyte);
    const auto kept = pool.allocate(40 * mebibyte);
    CHECK(lent.size() == 1);
    CHECK_REFUSED(out_of_memory, "in the pool's allocator", pool.allocate(30 * mebibyte));
    before_call = [] { throw std::bad_alloc{}; };
    CHECK_REFUSED(out_of_memory, "in the pool's allocator", pool.allocate(4 * mebibyte));
    before_call = [] { throw std::logic_error{"the allocator's own"}; };
    CHECK_REFUSED(std::logic_error, "the allocator's own", pool.allocate(4 * mebibyte));
    before_call = {};
    pool.set_limit(44 * mebibyte);
    CHECK(pool.allocate(4 * mebibyte).size() == 4 * mebibyte);
}

TEST_CASE_METHOD(pool_on_allocator, "an allocator may drop arrays, as a garbage collector does") {
    auto garbage = pool.allocate(40 * mebibyte);
    const std::byte* place = garbage.get();
    before_call = [&] { garbage = {}; };
    CHECK(pool.allocate(40 * mebibyte).get() == place);
}

TEST_CASE_METHOD(empty_pool, "a GPU's pool refuses the host's memory, and gives it back") {
    if (context::current().device().is_host()) {
        WARN("skipped: this needs a GPU or the stand-in");
        return;
    }
    std::vector<std::byte> on_host;
    pool.set_allocator(
        [&](std::size_t bytes) {
            on_host.resize(bytes);
            return on_host.data();
        },
        [&](void*, std::size_t) { on_host.clear(); });
    CHECK_REFUSED(value_error, "not memory of cuda:0", pool.allocate(1));
    CHECK(on_host.empty());
    pool.reset_allocator();
}

TEST_CASE_METHOD(empty_pool, "a device tells its free memory") {
    const device here = context::current().device();
    const std::size_t before = here.free_memory();
    CHECK(before > 0);
    CHECK(before <= here.attributes().memory_bytes);
    // On a real device, other processes take and give memory meanwhile.
    if (here.is_host() || !stand_in::find_controls()) return;
    pool.reserve(64 * mebibyte);
    CHECK(here.free_memory() == before - 64 * mebibyte);
}
