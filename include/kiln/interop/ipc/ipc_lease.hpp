#pragma once

#include <kiln/core/error.hpp>
#include <kiln/core/format.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace kiln::detail {

inline std::uint64_t random_number() {
    std::uint64_t number = 0;
    if (::getrandom(&number, sizeof number, 0) != sizeof number)
        throw io_error("ipc: the system gives no random numbers: " + std::generic_category().message(errno));
    return number;
}

/// Tells other processes that something is still shared, which the driver cannot. It is a lock on an empty
/// file, so it ends with its process however that ends. The driver's own IPC needs that folder too.
class ipc_lease {
public:
    ipc_lease() : descriptor_(::open(path_of(id).c_str(), O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444)) {
        if (descriptor_ >= 0 && ::flock(descriptor_, LOCK_EX) == 0) return;
        const std::string cause = std::generic_category().message(errno);
        end();
        throw io_error(fmt::format("ipc::share: '{}': {}", path_of(id), cause));
    }
    ipc_lease(const ipc_lease&) = delete;
    ipc_lease& operator=(const ipc_lease&) = delete;
    ~ipc_lease() { end(); }

    const std::uint64_t id = random_number();

    static bool is_held(std::uint64_t id) {
        const std::string path = path_of(id);
        const int descriptor = ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
        if (descriptor < 0 && errno == ENOENT) return false;
        if (descriptor < 0)
            throw io_error(fmt::format("ipc::open: '{}': {}", path, std::generic_category().message(errno)));
        const bool is_abandoned = ::flock(descriptor, LOCK_SH | LOCK_NB) == 0;
        if (is_abandoned) ::unlink(path.c_str());
        ::close(descriptor);
        return !is_abandoned;
    }

private:
    static std::string path_of(std::uint64_t id) { return fmt::format("/dev/shm/kiln-ipc-{:016x}", id); }

    void end() const noexcept {
        if (descriptor_ < 0) return;
        // A forked child must not end its parent's lease.
        if (::getpid() == process_) ::unlink(path_of(id).c_str());
        ::close(descriptor_);
    }

    const pid_t process_ = ::getpid();
    const int descriptor_;
};

} // namespace kiln::detail
