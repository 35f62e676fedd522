#pragma once

// The names that the manual's excerpts use without declaring them. Only code that never runs may use these.

#include <kiln/kiln.hpp>

#include <numeric>

struct DLManagedTensorVersioned;

namespace given {

extern kiln::gpu_array<float> a, b, c, f, filter, frames, out, p, u, v, velocities, x;
extern kiln::gpu_array<std::complex<float>> z;
extern kiln::gpu_array<int> i;
extern kiln::pinned_vector<float> pinned_forces;
extern kiln::stream consumer_stream, producer_stream, slow;
extern kiln::kernel paint;
extern kiln::launch_config config;
extern std::string ready_token, row_token;
extern int argc, columns, count, n, rows;
extern char** argv;
extern float dt;
extern float* device_pointer;
extern CUstream_st* cuda_stream;
extern unsigned texture_name, vbo;
constexpr unsigned GL_TEXTURE_2D = 0x0de1;

void old_function(float*, CUstream_st*);
void* their_allocate(std::size_t, CUstream_st*);
void their_free(void*, std::size_t, CUstream_st*);
void send(const std::string&, const std::string&);

namespace functions_page {
extern kiln::gpu_array<float> k, y;
kiln::expr<float> costly(const kiln::expr<float>&);
} // namespace functions_page
namespace interop_page {
extern DLManagedTensorVersioned* in;
}
namespace kernels_page {
extern kiln::gpu_array<float> in;
}

} // namespace given
