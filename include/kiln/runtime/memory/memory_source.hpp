#pragma once

#include <kiln/runtime/device/native_context.hpp>
#include <kiln/runtime/device/stats.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace kiln::detail {

enum class memory_kind : std::uint8_t { pageable, pinned, device };

/// Where a pool gets its segments. Both directions are slow, and neither orders any work.
class memory_source {
public:
    static constexpr std::size_t alignment = 512;

    memory_source(const native_context& context, memory_kind on_gpu)
        : context_(context), kind_(context.is_host() ? memory_kind::pageable : on_gpu) {}

    memory_kind kind() const noexcept { return kind_; }

    /// Null when there is not that much.
    std::byte* allocate(std::size_t bytes) const {
        // The host may promise more than it has, and kill the process when the pages are touched.
        const bool is_systems = kind_ != memory_kind::device || context_.is_integrated;
        if (is_systems && bytes > host_bytes(_SC_PHYS_PAGES)) return nullptr;
        // Tools such as compute-sanitizer report a failed driver call as an error, so a hopeless one is not
        // made. The system's free memory tells nothing, since it leaves out the caches that would make room.
        if (!is_systems && bytes >= large_request && bytes > free_bytes()) return nullptr;
        void* address = kind_ == memory_kind::pageable ? ask_system(bytes) : ask_driver(bytes);
        if (address) ++counters.driver_allocations;
        return static_cast<std::byte*>(address);
    }

    void free(std::byte* address) const {
        if (kind_ == memory_kind::pageable) return std::free(address);
        const active_context cuda{context_};
        const bool is_pinned = kind_ == memory_kind::pinned;
        cuda->check(is_pinned ? cuda->pinned_free(address) : cuda->memory_free(device_address(address)),
                    "freeing memory");
    }

    std::size_t free_bytes() const {
        if (kind_ != memory_kind::device) return available_on_host();
        const active_context cuda{context_};
        std::size_t available = 0;
        std::size_t total = 0;
        cuda->check(cuda->memory_info(&available, &total), "reading the device's free memory");
        return available;
    }

private:
    static constexpr std::size_t large_request = std::size_t{1} << 30U;

    static std::size_t host_bytes(int pages) {
        return static_cast<std::size_t>(::sysconf(pages) * ::sysconf(_SC_PAGESIZE));
    }

    /// The count of free pages leaves out the caches that would make room.
    [[gnu::cold]] static std::size_t available_on_host() {
        std::size_t kibibytes = 0;
        std::FILE* figures = std::fopen("/proc/meminfo", "re");
        if (!figures) return host_bytes(_SC_AVPHYS_PAGES);
        const int read =
            std::fscanf(figures, "MemTotal: %*u kB MemFree: %*u kB MemAvailable: %zu", &kibibytes);
        std::fclose(figures);
        return read == 1 ? kibibytes * 1024 : host_bytes(_SC_AVPHYS_PAGES);
    }

    /// Huge pages are quicker to touch first, and to read across.
    static void* ask_system(std::size_t bytes) {
        constexpr std::size_t huge_page = 2 << 20;
        if (bytes < 2 * huge_page) return std::aligned_alloc(alignment, bytes);
        void* address = nullptr;
        if (::posix_memalign(&address, huge_page, bytes) != 0) return nullptr;
        ::madvise(address, bytes, MADV_HUGEPAGE);
        return address;
    }

    void* ask_driver(std::size_t bytes) const {
        const active_context cuda{context_};
        void* address = nullptr;
        CUresult result = CUDA_SUCCESS;
        if (kind_ == memory_kind::pinned) {
            result =
                cuda->pinned_allocate(&address, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
        } else {
            CUdeviceptr number = 0;
            result = cuda->memory_allocate(&number, bytes);
            address = reinterpret_cast<void*>(number);
        }
        if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
        cuda->check(result, "allocating memory");
        return address;
    }

    const native_context& context_;
    memory_kind kind_;
};

} // namespace kiln::detail
