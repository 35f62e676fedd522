#pragma once

#include <kiln/core/config.hpp>
#include <kiln/jit/kernel_state.hpp>

namespace kiln {

KILN_API void kernel::queue(const launch_config& config, std::span<detail::kernel_argument> arguments) const {
    state_->check(arguments);
    const detail::launch_shape size{state_->checked_grid(config.grid), state_->checked_block(config.block),
                                    state_->granted_shared_bytes(config.shared_bytes)};
    if (std::min({size.grid[0], size.grid[1], size.grid[2]}) == 0) return;

    struct buffers {
        std::vector<void*> parameters;
        std::vector<detail::access> accesses;
    };
    buffers& lists = detail::per_thread<buffers>::get();
    lists.parameters.clear();
    lists.accesses.assign({{state_->anchor.get(), state_->module_use}});
    bool may_use_raw_pointers = false;
    for (detail::kernel_argument& each : arguments) {
        lists.parameters.push_back(each.value ? const_cast<void*>(each.value) : &each.word);
        lists.accesses.push_back({each.memory, each.intent});
        may_use_raw_pointers = may_use_raw_pointers || each.may_hold_pointer;
    }

    detail::refuse_launch_while_tracing(name());
    detail::pending_read::complete_all();

    // A stream would keep such a kernel in its place, so a graph must too.
    detail::recorder* const separated = may_use_raw_pointers ? detail::active_recorder : nullptr;
    if (separated) separated->separate();
    detail::launch(stream_for(state_->context), state_->loaded, size, lists.parameters.data(),
                   lists.accesses);
    if (separated) separated->separate();
}

KILN_API const std::string& kernel::name() const noexcept { return state_->loaded.name; }

KILN_API kernel_attributes kernel::attributes() const noexcept { return state_->attributes; }

KILN_API int kernel::best_block_size(detail::any_integer shared_bytes) const {
    const unsigned bytes = state_->granted_shared_bytes(shared_bytes);
    const detail::active_context cuda{state_->context.native};
    int blocks = 0;
    int threads = 0;
    cuda->check(cuda->best_block_size(&blocks, &threads, native(), nullptr, bytes, 0),
                "choosing a block size");
    return threads;
}

KILN_API int kernel::blocks_per_multiprocessor(detail::any_integer block_size,
                                               detail::any_integer shared_bytes) const {
    const auto threads = static_cast<int>(state_->checked_block(std::int64_t{block_size})[0]);
    const unsigned bytes = state_->granted_shared_bytes(shared_bytes);
    const detail::active_context cuda{state_->context.native};
    int blocks = 0;
    cuda->check(cuda->resident_blocks(&blocks, native(), threads, bytes), "working out a kernel's occupancy");
    return blocks;
}

KILN_API CUfunc_st* kernel::native() const noexcept { return state_->loaded.function; }

} // namespace kiln
