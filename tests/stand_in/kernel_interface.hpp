#pragma once

// What a compiled kernel and the stand-in driver know of each other. It includes nothing, because every
// kernel's compile reads it.

namespace stand_in {

/// An image is a listing of its symbols that ends in a NUL, then this, then a shared library, then the
/// options and the source.
struct image_header {
    static constexpr const char* listing_start = ".target stand_in\n";

    unsigned long long library_bytes = 0;
    unsigned long long source_bytes = 0;
};

/// A library exports one for each kernel, as stand_in_kernel_NAME.
struct kernel_entry {
    void (*run_thread)(void** parameters);
    /// The library's own memory, which holds constants and shared variables.
    const char* library_start;
    const char* library_end;
    /// From here to the end are the variables with no initial value, the shared ones among them.
    char* statics_start;
    unsigned cluster_blocks;
};

/// And one of these, as stand_in_parameters_NAME.
struct parameter_list {
    unsigned count;
    unsigned bytes[32]; // NOLINT(modernize-avoid-c-arrays): <array> would slow every kernel's compile.
};

/// The array stand_in_variables has one for each variable, and then one without a name.
struct variable_entry {
    const char* name;
    const void* address;
    unsigned long bytes;
    bool is_constant;
};

struct extents {
    unsigned x, y, z;
};

struct launch_extents {
    extents grid, block;
};

/// Counted as if the launch had one dimension.
struct thread_place {
    unsigned thread, block, threads, blocks;
};

#pragma GCC visibility push(default)
thread_place this_thread();
void signal_host();
void wait_for_block();
void wait_for_cluster();
/// Where another block of the cluster has that shared variable.
void* in_block(unsigned block, void* shared);
/// Waits for the warp's live threads. Until the next such wait, offer_of gives what each brought.
void wait_for_warp(unsigned mask, unsigned long long offer);
unsigned long long offer_of(unsigned lane, unsigned long long if_exited);
void touch(const void* address, unsigned long bytes, bool is_write);
launch_extents this_launch();
/// Gives four channels.
void sample(unsigned long long texture, float x, float y, float z, double* channels);
void* surface_element(unsigned long long surface, int x_bytes, int y, int z);
#pragma GCC visibility pop

} // namespace stand_in
