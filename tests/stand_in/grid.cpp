#include "grid.hpp"

#include "cluster_memory.hpp"
#include "overlap.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <optional>
#include <span>

// swapcontext would make a system call at every switch.
extern "C" void stand_in_switch_stacks(void** save_to, void* resume);
asm(R"(
    .pushsection .text
    .type stand_in_switch_stacks, @function
stand_in_switch_stacks:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
    .popsection
)");

namespace stand_in {
namespace {

constexpr unsigned warp_size = 32;
constexpr unsigned max_threads = 1024;
/// The odd part keeps the stacks' tops out of each other's cache sets.
constexpr std::size_t stack_bytes = (std::size_t{256} << 10U) + 320;

enum class status : std::uint8_t { ready, at_warp_barrier, at_block_barrier, at_cluster_barrier, exited };

struct fiber {
    void* stack = nullptr;
    status now = status::exited;
    unsigned long long offer = 0;
};

class grid_runner;
grid_runner* running = nullptr;

/// What the blocks of one launch share.
struct launch_state {
    footprint& touched;
    unsigned blocks_started = 0;
    kernel_fault fault{};
    /// Empty if the blocks run one after another.
    std::optional<overlap> others{};
    std::optional<cluster_memory> cluster{};
};

const byte_range& stacks_of(unsigned seat) {
    static auto& all = *new std::deque<byte_range>;
    while (all.size() <= seat) all.push_back(map_pages(max_threads * stack_bytes, PROT_READ | PROT_WRITE));
    return all[seat];
}

/// A warp runs as far ahead of the others as its barriers allow, which exposes a missing one.
class grid_runner {
public:
    grid_runner(const grid& launched, launch_state& launch, unsigned seat)
        : grid_(launched), launch_(launch), seat_(seat), stacks_(stacks_of(seat)) {}

    void run() {
        while (launch_.blocks_started < grid_.blocks && !has_faulted()) {
            start_next_block();
            advance();
        }
    }

    void start_next_block() {
        block_ = in_turn(launch_.blocks_started++, grid_.blocks);
        for (unsigned i = 0; i < grid_.threads; ++i) {
            // What the switch pops: six registers and where to go. A null return address ends backtraces.
            void** frame = reinterpret_cast<void**>(stacks_.first + (i + 1) * stack_bytes) - 8;
            std::fill_n(frame, 8, nullptr);
            frame[6] = reinterpret_cast<void*>(start_thread);
            fibers_[i] = {frame, status::ready};
        }
    }

    /// Runs the block to its end, or to a barrier of its cluster, and then returns true.
    bool advance() {
        running = this;
        if (launch_.cluster) launch_.cluster->switch_to(block_);
        const std::span all{fibers_.data(), grid_.threads};
        const unsigned warps = (grid_.threads + warp_size - 1) / warp_size;
        do {
            for (unsigned i = 0; i < warps; ++i) run_warp(in_turn(i, warps) * warp_size);
        } while (!has_faulted() && release(all, status::at_block_barrier));
        running = nullptr;
        return !has_faulted() && release(all, status::at_cluster_barrier);
    }

    void* in_block(unsigned block, void* shared) {
        if (!launch_.cluster) violation("a kernel without clusters reaches into another block");
        return launch_.cluster->in_block(block, shared);
    }

    thread_place place() const { return {thread_, block_, grid_.threads, grid_.blocks}; }

    void signal_host() { launch_.touched.signals_host = true; }

    void pause(status reason, unsigned long long offer = 0) {
        fiber& self = fibers_[thread_];
        self.now = reason;
        self.offer = offer;
        stand_in_switch_stacks(&self.stack, scheduler_);
    }

    std::optional<unsigned long long> offer_of(unsigned lane) const { return offers_.at(lane); }

    void touch(std::uintptr_t address, std::size_t bytes, use intent) {
        const auto start = reinterpret_cast<std::uintptr_t>(grid_.kernel.library_start);
        const byte_range library{start, reinterpret_cast<std::uintptr_t>(grid_.kernel.library_end) - start};
        if (stacks_.holds(address) || library.holds(address)) {
            if (check_redzones_) check_redzones_(address, bytes);
        } else if (launch_.cluster && launch_.cluster->holds(address)) {
            return;
        } else if (!launch_.touched.add({address, bytes}, intent)) {
            fail(CUDA_ERROR_ILLEGAL_ADDRESS, "uses memory that is freed, another device's or not allocated");
        } else if (launch_.others) {
            launch_.others->before_access(seat_, address, intent == use::write);
            running = this;
        }
    }

    /// The thread never resumes.
    void fail(CUresult code, const char* cause) {
        launch_.fault = {code, "thread " + std::to_string(thread_) + " of block " + std::to_string(block_) +
                                   " " + cause};
        pause(status::exited);
    }

private:
    static void start_thread() {
        running->grid_.kernel.run_thread(running->grid_.parameters);
        running->pause(status::exited);
    }

    static bool release(std::span<fiber> group, status barrier) {
        bool was_any_waiting = false;
        for (fiber& each : group) {
            if (each.now != barrier) continue;
            each.now = status::ready;
            was_any_waiting = true;
        }
        return was_any_waiting;
    }

    bool has_faulted() const { return launch_.fault.code != CUDA_SUCCESS; }
    unsigned in_turn(unsigned i, unsigned count) const { return grid_.runs_backwards ? count - 1 - i : i; }

    void run_warp(unsigned first) {
        const std::span lanes{&fibers_[first], warp_size};
        const auto any_is = [&](status wanted) {
            return std::any_of(lanes.begin(), lanes.end(),
                               [&](const fiber& each) { return each.now == wanted; });
        };
        while (!has_faulted()) {
            for (unsigned i = 0; i < warp_size && !has_faulted(); ++i) {
                thread_ = first + in_turn(i, warp_size);
                if (fibers_[thread_].now == status::ready)
                    stand_in_switch_stacks(&scheduler_, fibers_[thread_].stack);
            }
            if (has_faulted() || !release(lanes, status::at_warp_barrier)) return;
            if (any_is(status::at_block_barrier))
                violation("deadlock: part of a warp waits for the warp, and part for the block");
            for (unsigned i = 0; i < warp_size; ++i)
                offers_[i] = lanes[i].now == status::ready ? std::optional{lanes[i].offer} : std::nullopt;
        }
    }

    /// Null unless the process runs under AddressSanitizer.
    static inline const auto check_redzones_ =
        reinterpret_cast<void (*)(std::uintptr_t, std::size_t)>(::dlsym(RTLD_DEFAULT, "__asan_loadN"));

    const grid& grid_;
    launch_state& launch_;
    unsigned seat_;
    byte_range stacks_;
    std::array<fiber, max_threads> fibers_{};
    std::array<std::optional<unsigned long long>, warp_size> offers_{};
    void* scheduler_ = nullptr;
    unsigned block_ = 0;
    unsigned thread_ = 0;
};

void run_clusters(const grid& launched, launch_state& launch) {
    const unsigned size = launched.kernel.cluster_blocks;
    if (launched.blocks % size != 0) violation("the grid is not made of whole clusters");
    std::deque<grid_runner> members;
    for (unsigned seat = 0; seat < size; ++seat) members.emplace_back(launched, launch, seat);
    while (launch.blocks_started < launched.blocks && launch.fault.code == CUDA_SUCCESS) {
        launch.cluster.emplace(launched.kernel);
        for (grid_runner& each : members) each.start_next_block();
        for (unsigned waiting = size; waiting == size;) {
            waiting = 0;
            for (grid_runner& each : members) waiting += each.advance() ? 1U : 0U;
            if (waiting % size != 0 && launch.fault.code == CUDA_SUCCESS)
                violation("a block has ended while others of its cluster wait");
        }
    }
}

} // namespace

kernel_fault run(const grid& launched, footprint& touched) {
    // More than a warp looks back at in one step.
    constexpr unsigned most_seats = 40;
    static const bool overlaps = std::getenv("STAND_IN_OVERLAPS_BLOCKS") != nullptr;
    launch_state launch{touched};
    const auto take_seat = [&](unsigned seat) { grid_runner{launched, launch, seat}.run(); };
    if (launched.kernel.cluster_blocks > 1)
        run_clusters(launched, launch);
    else if (overlaps && launched.blocks > 1)
        launch.others.emplace().run(launched.kernel, std::min(launched.blocks, most_seats), take_seat);
    else
        take_seat(0);
    return launch.fault;
}

thread_place this_thread() { return running->place(); }

void signal_host() { running->signal_host(); }

void wait_for_block() { running->pause(status::at_block_barrier); }

void wait_for_cluster() { running->pause(status::at_cluster_barrier); }

void* in_block(unsigned block, void* shared) { return running->in_block(block, shared); }

void wait_for_warp(unsigned mask, unsigned long long offer) {
    if (mask != ~0U) violation("only full warp masks are implemented");
    running->pause(status::at_warp_barrier, offer);
}

unsigned long long offer_of(unsigned lane, unsigned long long if_exited) {
    return running->offer_of(lane).value_or(if_exited);
}

void touch(const void* address, unsigned long bytes, bool is_write) {
    running->touch(reinterpret_cast<std::uintptr_t>(address), bytes, is_write ? use::write : use::read);
}

// The compiler puts a call before each of a kernel's loads and stores, and the linker sends it here.
#pragma GCC visibility push(default)
#define ACCESS_HOOKS(suffix, parameters, bytes)                                                              \
    void load##suffix parameters asm("__wrap___asan_load" #suffix);                                          \
    void load##suffix parameters { running->touch(address, bytes, use::read); }                              \
    void store##suffix parameters asm("__wrap___asan_store" #suffix);                                        \
    void store##suffix parameters { running->touch(address, bytes, use::write); }

ACCESS_HOOKS(1, (std::uintptr_t address), 1)
ACCESS_HOOKS(2, (std::uintptr_t address), 2)
ACCESS_HOOKS(4, (std::uintptr_t address), 4)
ACCESS_HOOKS(8, (std::uintptr_t address), 8)
ACCESS_HOOKS(16, (std::uintptr_t address), 16)
ACCESS_HOOKS(N, (std::uintptr_t address, std::size_t bytes), bytes)

void on_misalignment() asm("__wrap___ubsan_handle_type_mismatch_v1");
void on_misalignment() { running->fail(CUDA_ERROR_MISALIGNED_ADDRESS, "uses a misaligned address"); }
#pragma GCC visibility pop

} // namespace stand_in
