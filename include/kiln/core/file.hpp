#pragma once

#include <kiln/core/callback.hpp>
#include <kiln/core/chrono.hpp>
#include <kiln/core/error.hpp>
#include <kiln/core/format.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace kiln::detail {

/// An open file whose failures are io_errors that name the operation and the path.
class file {
public:
    file(std::string_view operation, std::string path) : operation_(operation), path_(std::move(path)) {
        if (path_.find('\0') != std::string::npos) fail("the path holds a NUL character");
    }
    file(const file&) = delete;
    file& operator=(const file&) = delete;
    ~file() {
        if (descriptor_ >= 0) ::close(descriptor_);
    }

    /// How its messages start.
    std::string label() const { return fmt::format("{}: '{}'", operation_, path_.c_str()); }

    [[noreturn]] void fail(std::string_view cause) const {
        throw io_error(fmt::format("{}: {}", label(), cause));
    }

    /// The path, or where the symbolic links that it names end. Nothing need exist there.
    std::string behind_links() const {
        std::string target = path_;
        std::array<char, PATH_MAX> text{};
        for (int hops = 0; hops <= 40; ++hops) {
            const ssize_t length = ::readlink(target.c_str(), text.data(), text.size());
            if (length <= 0) return target;
            target.resize(text[0] == '/' ? 0 : target.rfind('/') + 1);
            target.append(text.data(), static_cast<std::size_t>(length));
        }
        fail("its symbolic links form a loop");
    }

protected:
    void check(bool succeeded) const {
        if (!succeeded) fail(std::generic_category().message(errno));
    }
    void open(const std::string& path, int flags, mode_t mode = 0) {
        descriptor_ = ::open(path.c_str(), flags | O_CLOEXEC, mode);
        check(descriptor_ >= 0);
    }
    void close() { check(::close(std::exchange(descriptor_, -1)) == 0); }
    int descriptor() const { return descriptor_; }
    const std::string& path() const { return path_; }

private:
    std::string_view operation_;
    std::string path_;
    int descriptor_ = -1;
};

class input_file : public file {
public:
    input_file(std::string_view operation, std::string name) : file(operation, std::move(name)) {
        // Without O_NONBLOCK, opening a pipe would hang before it could be refused.
        open(path(), O_RDONLY | O_NONBLOCK);
        struct stat status {};
        check(::fstat(descriptor(), &status) == 0);
        if (S_ISDIR(status.st_mode)) fail("it is a directory");
        if (!S_ISREG(status.st_mode)) fail("it is not a regular file");
        size_ = static_cast<std::size_t>(status.st_size);
    }

    std::size_t size() const { return size_; }
    std::size_t position() const { return position_; }
    std::size_t remaining() const { return size_ - std::min(position_, size_); }

    /// For a library to read and close.
    int another_descriptor() const {
        const int copy = ::fcntl(descriptor(), F_DUPFD_CLOEXEC, 0);
        check(copy >= 0);
        return copy;
    }

    /// Several threads may call it at once.
    void read_at(std::size_t start, void* destination, std::size_t bytes) const {
        for (std::size_t done = 0; done < bytes;) {
            const ssize_t count = ::pread(descriptor(), static_cast<char*>(destination) + done, bytes - done,
                                          static_cast<off_t>(start + done));
            if (count == 0) fail("the file ends too early");
            check(count > 0 || errno == EINTR);
            if (count > 0) done += static_cast<std::size_t>(count);
        }
    }

    void read(void* destination, std::size_t bytes) {
        read_at(position_, destination, bytes);
        position_ += bytes;
    }

    std::string read_up_to(std::size_t bytes) {
        std::string text(std::min(bytes, remaining()), '\0');
        read(text.data(), text.size());
        return text;
    }

    std::string read_rest() { return read_up_to(remaining()); }

private:
    std::size_t size_ = 0;
    std::size_t position_ = 0;
};

/// Writes beside its target and renames at the end, so readers see the old file or the whole new one.
class replacing_file : public file {
public:
    static constexpr std::string_view draft_prefix = ".kiln-draft-";

    replacing_file(std::string_view operation, std::string target, mode_t mode)
        : file(operation, std::move(target)) {
        static std::atomic<unsigned> drafts{0};
        const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
        std::string draft = fmt::format("{}{}{}-{}-{:x}", path().substr(0, path().rfind('/') + 1),
                                        draft_prefix, ::getpid(), drafts++, now);
        open(draft, O_WRONLY | O_CREAT | O_EXCL, mode);
        draft_ = std::move(draft);
    }
    ~replacing_file() {
        if (!draft_.empty()) ::unlink(draft_.c_str());
    }

    void write(std::string_view bytes) {
        while (!bytes.empty()) {
            const ssize_t count = ::write(descriptor(), bytes.data(), bytes.size());
            check(count >= 0 || errno == EINTR);
            if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
        }
    }

    /// Lets a library write the draft, or put another file in its place.
    void hand_over(callback<const std::string&> write_to) {
        struct stat status {};
        check(::fstat(descriptor(), &status) == 0);
        close();
        write_to(draft_);
        open(draft_, O_RDONLY);
        set_permissions(status.st_mode & 0777U);
    }

    void set_permissions(mode_t mode) { check(::fchmod(descriptor(), mode) == 0); }
    void flush_to_disk() { check(::fsync(descriptor()) == 0); }

    void publish() {
        close();
        check(::rename(draft_.c_str(), path().c_str()) == 0);
        draft_.clear();
    }

private:
    std::string draft_;
};

/// Has `write` fill a draft, and puts that in the place of a user's file.
inline void save_file(std::string_view operation, const std::string& path, callback<replacing_file&> write) {
    const file named{operation, path};
    // Renaming replaces whatever has the name, so a link is followed first, and only a plain file is
    // replaced.
    const std::string target = named.behind_links();
    struct stat existing {};
    const bool exists = ::stat(target.c_str(), &existing) == 0;
    if (exists && !S_ISREG(existing.st_mode)) named.fail("it exists and is not a regular file");
    if (exists && ::access(target.c_str(), W_OK) != 0) named.fail("it is read-only");

    replacing_file output{operation, target, 0666};
    if (exists) output.set_permissions(existing.st_mode & 0777U);
    write(output);
    output.flush_to_disk();
    output.publish();
}

} // namespace kiln::detail
