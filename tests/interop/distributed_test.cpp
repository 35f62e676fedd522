// Every rank runs these, in the same order. They need at least two ranks.

#include "support/check.hpp"
#include "support/scratch_folder.hpp"

#include <kiln/distributed.hpp>

#include <csignal>

using namespace std::chrono_literals;
using kiln::all;
using kiln::reduce_op;
using testing::counting;

namespace {

struct running_mpi {
    running_mpi() { MPI_Init(nullptr, nullptr); }
    ~running_mpi() { MPI_Finalize(); }
};

MPI_Comm all_ranks() {
    static const running_mpi until_exit;
    return MPI_COMM_WORLD;
}

struct ranks {
    kiln::communicator world{all_ranks(), 60s};
    kiln::stream_scope on{world.stream()};
    const int me = world.rank();
    const int count = world.size();
    const int next = (me + 1) % count;
    const int previous = (me + count - 1) % count;
    /// 0 + 1 + ... over the ranks.
    const int rank_sum = count * (count - 1) / 2;

    /// The seconds until a call gives up.
    template <class Call>
    double time_to_fail(Call call) {
        world.set_timeout(300ms);
        const auto start = std::chrono::steady_clock::now();
        CHECK_REFUSED(kiln::communication_error, "end the job with MPI_Abort", call());
        return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
    }
};

} // namespace

TEST_CASE_METHOD(ranks, "the ranks of a machine take its GPUs in turn", "[ranks]") {
    const kiln::device own = kiln::empty({1}).context().device();
    CHECK(own.ordinal() ==
          (kiln::detail::environment("KILN_DEVICE") == "host" ? -1 : me % kiln::device::count()));
    if (own.is_host() || kiln::device::count() == 1) return;
    const kiln::stream_scope elsewhere{
        kiln::stream{kiln::context{kiln::device::cuda(own.ordinal() == 0 ? 1 : 0)}}};
    CHECK_REFUSED(kiln::value_error, "make it inside a stream_scope", world.all_reduce(counting({2})));
}

TEST_CASE_METHOD(ranks, "all_reduce combines arrays, views and expressions", "[ranks]") {
    const auto x = kiln::to_gpu({me, 2, -me, 1}, {2, 2});
    CHECK_ELEMENTS(world.all_reduce(x), rank_sum, 2 * count, -rank_sum, count);
    CHECK_ELEMENTS(world.all_reduce(transpose(x), reduce_op::min), 0, 1 - count, 2, 1);
    CHECK_ELEMENTS(world.all_reduce(x(all, 1), reduce_op::prod), 1 << count, 1);
    CHECK_ELEMENTS(world.all_reduce(x(0) + 1, reduce_op::max), count, 3);
    CHECK(world.all_reduce(x(0, 0)).shape() == kiln::shape{});
    CHECK(world.all_reduce(kiln::empty({0, 2})).shape() == kiln::shape{0, 2});
    CHECK_ELEMENTS(x, me, 2, -me, 1);
}

TEST_CASE_METHOD(ranks, "all_reduce takes every kind of element", "[ranks]") {
    const auto check_sum = [&]<class T>(T) {
        const auto total = world.all_reduce(kiln::to_gpu({static_cast<T>(me), T{1}}));
        STATIC_REQUIRE(testing::holds<T, decltype(total)>);
        CHECK((total.to_vector() == std::vector{static_cast<T>(rank_sum), static_cast<T>(count)}));
    };
    std::apply([&](auto... samples) { (check_sum(samples), ...); },
               std::tuple<std::int16_t, unsigned, std::int64_t, kiln::half, kiln::bfloat16, float, double>{});

    using complex = std::complex<double>;
    const auto z = kiln::to_gpu({complex(me, 1)});
    CHECK(world.all_reduce(z).item() == complex(rank_sum, count));
    CHECK_REFUSED(kiln::value_error, "complex numbers cannot be combined by max",
                  world.all_reduce(z, reduce_op::max));

    const auto flags = kiln::to_gpu({true, me == 1, false});
    CHECK_ELEMENTS(world.all_reduce(flags), true, true, false);
    CHECK_ELEMENTS(world.all_reduce(flags, reduce_op::min), true, false, false);
    CHECK(world.all_reduce(kiln::to_gpu({std::uint8_t{200}})).item() == 200 * count % 256);
    constexpr std::uint64_t top_bit = std::uint64_t{1} << 63U;
    CHECK(world.all_reduce(kiln::to_gpu({me == 1 ? top_bit : 1}), reduce_op::max).item() == top_bit);
}

TEST_CASE_METHOD(ranks, "all_gather joins along axis 0, and reduce_scatter splits there", "[ranks]") {
    const auto gathered = world.all_gather(counting({2, 3}) + 6 * me);
    CHECK(gathered.shape() == kiln::shape{2 * count, 3});
    CHECK(gathered.to_vector() == counting({6 * count}).to_vector());
    CHECK(world.all_gather(kiln::to_gpu({me})(0)).to_vector() == counting({count}).to_vector());

    const auto share = world.reduce_scatter(counting({count, 2}) + me);
    CHECK(share.shape() == kiln::shape{1, 2});
    CHECK_ELEMENTS(share, 2 * me * count + rank_sum, (2 * me + 1) * count + rank_sum);
    CHECK_REFUSED(kiln::shape_error, "does not split among", world.reduce_scatter(counting({count + 1})));
}

TEST_CASE_METHOD(ranks, "broadcast writes an array or a view", "[ranks]") {
    auto x = kiln::to_gpu({me, me, me, me}, {2, 2});
    world.broadcast(x(all, 1), 1);
    CHECK_ELEMENTS(x, me, 1, me, 1);
    world.broadcast(x);
    CHECK_ELEMENTS(x, 0, 1, 0, 1);
    CHECK_REFUSED(kiln::index_error, "broadcast: there is no rank -1", world.broadcast(x, -1));
}

TEST_CASE_METHOD(ranks, "send and receive move a view into a view", "[ranks]") {
    auto x = counting({2, 2});
    if (me == 0) world.send(x(1), 1);
    if (me == 1) world.receive(x(all, 0), 0);
    CHECK_ELEMENTS(x, me == 1 ? 2 : 0, 1, me == 1 ? 3 : 2, 3);
    CHECK_REFUSED(kiln::value_error, "would wait for itself", world.send(x, me));
    CHECK_REFUSED(kiln::index_error, "receive: there is no rank", world.receive(x, count));
}

TEST_CASE_METHOD(ranks, "exchange serves rings, open ends, one rank and overlapping arrays", "[ranks]") {
    // Large enough that MPI does not buffer it.
    auto ring = kiln::to_gpu(std::vector(100'000, me));
    world.exchange(ring, next, ring, previous);
    CHECK((ring.to_vector() == std::vector(100'000, previous)));

    auto line = kiln::to_gpu({-1, me, -1});
    world.exchange(line(1), me + 1 < count ? me + 1 : MPI_PROC_NULL, line(0),
                   me > 0 ? me - 1 : MPI_PROC_NULL);
    world.exchange(line(1), me, line(2), me);
    CHECK_ELEMENTS(line, me - 1, me, me);
}

TEST_CASE_METHOD(ranks, "transfers keep program order across streams, and carry host arrays", "[ranks]") {
    auto x = kiln::to_gpu({me});
    {
        const kiln::stream_scope on_another{kiln::stream{}};
        x = x + 1;
    }
    CHECK(world.all_reduce(x).item() == rank_sum + count);
    const kiln::stream_scope on_host{kiln::stream{kiln::context{kiln::device::host()}}};
    CHECK(world.all_reduce(kiln::to_gpu({me})).item() == rank_sum);
}

TEST_CASE_METHOD(ranks, "ranks that disagree all learn of it, and can go on", "[ranks]") {
    CHECK_REFUSED(kiln::value_error, "rank 0 wants to all_reduce the sum of int32 (2,) on ",
                  world.all_reduce(counting({me == 1 ? 3 : 2})));
    CHECK_REFUSED(kiln::value_error, "and rank 1 to all_gather int32 (2,)",
                  me == 1 ? world.all_gather(counting({2})) : world.all_reduce(counting({2})));

    auto target = kiln::to_gpu(std::vector(me == 1 ? 2 : 1, -1));
    const std::string refusal = testing::message_of<kiln::value_error>(
        [&] { world.exchange(kiln::to_gpu({me}), next, target, previous); });
    CHECK(
        testing::contains(refusal, me < 2 ? "and rank 1 expects 2 elements of int32" : "nothing was thrown"));
    CHECK(target(0).item() == (me == 1 ? -1 : previous));
    CHECK(world.all_reduce(kiln::to_gpu({me})).item() == rank_sum);
}

TEST_CASE_METHOD(ranks, "a rank that refuses its own arguments tells those who wait for it", "[ranks]") {
    auto x = kiln::to_gpu({me});
    const auto broadcast = [&] { world.broadcast(x, me == 1 ? -1 : 0); };
    if (me == 1) {
        CHECK_REFUSED(kiln::index_error, "broadcast: there is no rank -1", broadcast());
        CHECK_REFUSED(kiln::index_error, "exchange: there is no rank -7", world.exchange(x, 0, x, -7));
    } else {
        CHECK_REFUSED(kiln::value_error, "and rank 1 to give up (broadcast: there is no rank -1",
                      broadcast());
    }
    if (me == 0)
        CHECK_REFUSED(kiln::value_error, "rank 1 sends nothing (exchange: there is no", world.receive(x, 1));
    CHECK(world.all_reduce(x).item() == rank_sum);
}

TEST_CASE_METHOD(ranks, "a rank that cannot open its device tells the others", "[ranks]") {
    const testing::scoped_variable chosen{"KILN_DEVICE", me == 1 ? "abacus" : "host"};
    CHECK_REFUSED(kiln::value_error, "abacus", kiln::communicator{all_ranks(), 60s});
}

TEST_CASE("NCCL's refusal of two ranks on one GPU is quoted", "[.stand_in]") {
    const testing::scoped_variable one_machine{"NCCL_HOSTID", "same"}, one_gpu{"KILN_DEVICE", "cuda:0"};
    CHECK_REFUSED(kiln::communication_error, "Duplicate GPU detected", kiln::communicator{all_ranks(), 60s});
}

TEST_CASE("a communicator needs ranks and a timeout", "[ranks]") {
    CHECK_REFUSED(kiln::value_error, "the timeout is 0 s", kiln::communicator{all_ranks(), 0s});
    CHECK_REFUSED(kiln::value_error, "MPI_COMM_NULL has no ranks", kiln::communicator{MPI_COMM_NULL});
}

TEST_CASE_METHOD(ranks, "a silent rank gives the others an error after the timeout", "[ranks]") {
    auto x = kiln::to_gpu({7});
    if (me > 0) {
        const double waited = time_to_fail([&] { world.broadcast(x); });
        CHECK((waited >= 0.3 && waited < 10));
        CHECK_REFUSED(kiln::communication_error, "failed earlier", world.send(x, 0));
    }
    CHECK(x.item() == 7);
    world.set_timeout(1s);
    MPI_Barrier(all_ranks());
}

TEST_CASE_METHOD(ranks, "a transfer that stalls inside NCCL is aborted", "[.stand_in]") {
    void* nccl = ::dlopen("libnccl.so.2", RTLD_NOW | RTLD_NOLOAD);
    bool& stalls = *static_cast<bool*>(::dlsym(nccl, "stand_in_nccl_stalls"));
    const int& aborts = *static_cast<int*>(::dlsym(nccl, "stand_in_nccl_aborts"));
    const int before = aborts;
    const auto x = kiln::to_gpu({me});
    MPI_Barrier(all_ranks());
    stalls = true;
    CHECK(time_to_fail([&] { world.all_reduce(x); }) < 10);
    stalls = false;
    CHECK(aborts == before + 1);
}

TEST_CASE_METHOD(ranks, "a rank that dies gives the others an error", "[.death]") {
    const auto x = kiln::to_gpu({me});
    REQUIRE(world.all_reduce(x).item() == rank_sum);
    MPI_Barrier(all_ranks());
    if (me == 1) std::raise(SIGKILL);
    world.set_timeout(300ms);
    // MPI_Finalize would wait for the dead rank, so the verdict is what this prints.
    fmt::print("{}\n", testing::message_of<kiln::communication_error>([&] { world.all_reduce(x); }));
    std::fflush(stdout);
    std::_Exit(0);
}

TEST_CASE("a communicator needs MPI to be running, and NCCL has every function that kiln looks up",
          "[.alone]") {
    CHECK_REFUSED(kiln::value_error, "MPI is not running", kiln::communicator{MPI_COMM_WORLD});
    CHECK(kiln::detail::nccl_library{CUDA_VERSION / 1000}.error_string(ncclSuccess) ==
          std::string{"no error"});
}
