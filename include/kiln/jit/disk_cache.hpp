#pragma once

#include <kiln/core/environment.hpp>
#include <kiln/core/file.hpp>
#include <kiln/core/hash.hpp>

#include <dirent.h>

#include <algorithm>
#include <charconv>
#include <ctime>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace kiln::detail {

/// Compiled kernels on disk, a file each. Whatever goes wrong is a miss, which only costs a compile.
///
/// A file is one line, "kiln-kernel VERSION KEY_BYTES IMAGE_BYTES CHECKSUM", then the key and the image. The
/// whole key is compared, so the hash in the file's name may collide. The driver takes an image without a
/// length, so nothing reaches it that the checksum has not vouched for.
class disk_cache {
public:
    disk_cache(std::string folder, std::uint64_t max_bytes)
        : folder_(std::move(folder)), max_bytes_(max_bytes) {}

    static std::string folder_from_environment() {
        if (std::string chosen = environment("KILN_CACHE_DIR"); !chosen.empty()) return chosen;
        if (const std::string root = environment("XDG_CACHE_HOME"); root.starts_with('/'))
            return root + "/kiln";
        if (const std::string home = environment("HOME"); !home.empty()) return home + "/.cache/kiln";
        return {};
    }

    static std::uint64_t max_bytes_from_environment() {
        const std::string setting = environment("KILN_CACHE_MAX_MB");
        std::uint32_t megabytes = 512;
        const char* end = setting.data() + setting.size();
        const auto [stop, failure] = std::from_chars(setting.data(), end, megabytes);
        if (!setting.empty() && (failure != std::errc{} || stop != end)) {
            throw value_error(
                fmt::format("KILN_CACHE_MAX_MB is '{}'; set it to a whole number, or to 0 for no "
                            "disk cache",
                            setting));
        }
        return std::uint64_t{megabytes} << 20U;
    }

    std::optional<std::string> find(std::string_view key) const {
        if (!is_usable()) return std::nullopt;
        try {
            const std::string path = path_of(key);
            input_file stored{"reading the kernel cache", path};
            const std::string entry = stored.read_up_to(largest_entry);
            const std::size_t line_end = entry.find('\n');
            if (line_end == std::string::npos || entry.size() <= line_end + key.size()) return std::nullopt;
            std::string image = entry.substr(line_end + 1 + key.size());
            if (entry != encode(key, image)) return std::nullopt;
            // The time of the last change doubles as the time of the last use.
            ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
            return image;
        } catch (const io_error&) {
            return std::nullopt;
        }
    }

    [[gnu::cold]] void store(std::string_view key, std::string_view image) {
        if (max_bytes_ > 0) make_folder();
        if (!is_usable()) return;
        const std::string entry = encode(key, image);
        try {
            replacing_file output{"writing the kernel cache", path_of(key), 0644};
            output.write(entry);
            output.publish();
        } catch (const io_error&) {
            return;
        }
        const std::lock_guard lock{mutex_};
        if (known_bytes_ && *known_bytes_ + entry.size() <= max_bytes_) {
            *known_bytes_ += entry.size();
        } else {
            known_bytes_ = evict();
        }
    }

    /// The first so many lines of the stored keys, each once.
    [[gnu::cold]] std::vector<std::string> key_starts(int lines) const {
        std::vector<std::string> starts;
        if (!is_usable()) return starts;
        for_each_file([&](std::string_view name, const std::string& path, const struct stat&) {
            if (!is_entry(name)) return;
            try {
                const std::string text = input_file{"reading the kernel cache", path}.read_up_to(512);
                const std::size_t first = text.find('\n') + 1;
                std::size_t end = first;
                for (int i = 0; i < lines && end > 0; ++i) end = text.find('\n', end) + 1;
                if (end == 0) return;
                std::string start = text.substr(first, end - first);
                if (std::find(starts.begin(), starts.end(), start) == starts.end())
                    starts.push_back(std::move(start));
            } catch (const io_error&) {
                // It was evicted meanwhile.
            }
        });
        // The same one then wins on every run.
        std::sort(starts.begin(), starts.end());
        return starts;
    }

    /// Entries are code, so a folder that another user could fill is not trusted.
    bool is_usable() const {
        struct stat status {};
        return max_bytes_ > 0 && ::stat(folder_.c_str(), &status) == 0 && (status.st_mode & S_IWOTH) == 0 &&
               (status.st_uid == ::geteuid() || status.st_uid == 0);
    }

    [[gnu::cold]] void make_folder() const {
        for (std::size_t end = 0; end != std::string::npos;) {
            end = folder_.find('/', end + 1);
            ::mkdir(folder_.substr(0, end).c_str(), 0700);
        }
    }

private:
    static constexpr int format_version = 1;
    static constexpr std::string_view suffix = ".kiln-kernel";
    static constexpr std::size_t hash_digits = 16;
    static constexpr std::size_t largest_entry = std::size_t{256} << 20U;

    static std::string encode(std::string_view key, std::string_view image) {
        return fmt::format("kiln-kernel {} {} {} {:016x}\n{}{}", format_version, key.size(), image.size(),
                           stable_hash(image, stable_hash(key)), key, image);
    }

    static bool is_entry(std::string_view name) {
        return name.find_first_not_of("0123456789abcdef") == hash_digits &&
               name.substr(hash_digits) == suffix;
    }

    std::string path_of(std::string_view key) const {
        return fmt::format("{}/{:016x}{}", folder_, stable_hash(key), suffix);
    }

    template <class Visit>
    void for_each_file(Visit visit) const {
        const auto close = [](DIR* opened) { ::closedir(opened); };
        const std::unique_ptr<DIR, decltype(close)> listing{::opendir(folder_.c_str()), close};
        while (const dirent* item = listing ? ::readdir(listing.get()) : nullptr) {
            const std::string_view name = item->d_name;
            const std::string path = fmt::format("{}/{}", folder_, name);
            struct stat status {};
            if (::lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) visit(name, path, status);
        }
    }

    /// Removes the least recently used entries past the cap, and drafts that a killed writer left. Returns
    /// the bytes that remain.
    [[gnu::cold]] std::uint64_t evict() const {
        struct listed {
            std::pair<std::time_t, long> used;
            std::uint64_t bytes;
            std::string path;
        };
        std::vector<listed> entries;
        std::uint64_t total = 0;
        for_each_file([&](std::string_view name, const std::string& path, const struct stat& status) {
            if (is_entry(name)) {
                const auto bytes = static_cast<std::uint64_t>(status.st_size);
                entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, bytes, path});
                total += bytes;
            } else if (name.starts_with(replacing_file::draft_prefix) &&
                       std::time(nullptr) - status.st_mtime > 3600) {
                ::unlink(path.c_str());
            }
        });
        if (total <= max_bytes_) return total;

        std::sort(entries.begin(), entries.end(),
                  [](const listed& a, const listed& b) { return a.used < b.used; });
        // Going below the cap spares the next stores another listing.
        for (auto next = entries.begin(); total > max_bytes_ / 10 * 9; ++next) {
            ::unlink(next->path.c_str());
            total -= next->bytes;
        }
        return total;
    }

    std::string folder_;
    std::uint64_t max_bytes_;
    std::mutex mutex_;
    std::optional<std::uint64_t> known_bytes_;
};

} // namespace kiln::detail
