#pragma once

#include <kiln/core/call_site.hpp>
#include <kiln/core/format.hpp>

#include <dlfcn.h>
#include <link.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>
#include <unwind.h>

#include <array>
#include <cstdio>
#include <map>
#include <mutex>
#include <vector>

namespace kiln::detail {

/// binutils' addr2line at work on one program or library. It stays, since starting it may take seconds.
class addr2line {
public:
    struct frame {
        std::string function, place;
    };

    explicit addr2line(std::string module) {
        std::array<int, 2> ends{};
        if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
        posix_spawn_file_actions_t actions;
        ::posix_spawn_file_actions_init(&actions);
        for (const int standard : {STDIN_FILENO, STDOUT_FILENO})
            ::posix_spawn_file_actions_adddup2(&actions, ends[1], standard);
        std::string name = "addr2line", options = "-afie";
        const std::array<char*, 4> arguments{name.data(), options.data(), module.data(), nullptr};
        pid_t child = 0;
        if (::posix_spawnp(&child, name.c_str(), &actions, nullptr, arguments.data(), environ) != 0)
            std::fputs("kiln: lines cannot be named without addr2line; install the package binutils\n",
                       stderr);
        ::posix_spawn_file_actions_destroy(&actions);
        ::close(ends[1]);
        channel_ = ::fdopen(ends[0], "r");
    }
    addr2line(const addr2line&) = delete;
    addr2line& operator=(const addr2line&) = delete;
    ~addr2line() {
        if (channel_) std::fclose(channel_);
    }

    /// The function at an offset, and those that it is inlined in.
    std::vector<frame> frames_at(std::uintptr_t offset) {
        // The answer for address 0 shows where the first one ends.
        const std::string question = fmt::format("{:#x}\n0\n", offset);
        std::vector<frame> frames;
        if (!channel_ || ::send(::fileno(channel_), question.data(), question.size(), MSG_NOSIGNAL) < 0)
            return frames;
        read_line();
        for (std::string function = read_line(); !function.empty() && !function.starts_with("0x");
             function = read_line())
            frames.push_back({function, read_line()});
        read_line();
        read_line();
        return frames;
    }

private:
    std::string read_line() {
        std::string line;
        for (int letter = 0; (letter = std::fgetc(channel_)) != EOF && letter != '\n';)
            line += static_cast<char>(letter);
        return line;
    }

    std::FILE* channel_ = nullptr;
};

/// Finds the user's line on a thread's stack.
class line_finder {
public:
    const call_site* find() {
        const std::lock_guard lock{mutex_};
        found_ = nullptr;
        ::_Unwind_Backtrace(
            [](_Unwind_Context* frame, void* self) {
                auto& finder = *static_cast<line_finder*>(self);
                // A return address may belong to the next line.
                finder.found_ = finder.site_at(::_Unwind_GetIP(frame) - 1);
                return finder.found_ ? _URC_END_OF_STACK : _URC_NO_REASON;
            },
            this);
        return found_ ? found_ : interned("an unknown line", 0);
    }

private:
    /// Whether it is kiln's or the standard library's. The file tells of inlined code, and the mangled name
    /// of code that was built without -g.
    static bool is_library(const addr2line::frame& each) {
        std::string_view folder = __FILE__;
        folder = folder.substr(0, folder.rfind("runtime/watch/"));
        if (each.place.find(folder) != std::string::npos ||
            each.place.find("/include/c++/") != std::string::npos)
            return true;
        if (!each.function.starts_with("_Z")) return false;
        const std::string_view scope = std::string_view{each.function}.substr(
            std::min(each.function.find_first_not_of("_ZNKRO"), each.function.size()));
        return scope.starts_with("4kiln") || scope.starts_with("St") || scope.starts_with("3fmt");
    }

    const call_site* interned(const std::string& file, int line) {
        return &sites_.try_emplace({file, line}, call_site{file, line}).first->second;
    }

    /// Null for code that is not the user's.
    const call_site* site_at(std::uintptr_t address) {
        const auto [known, is_new] = by_address_.try_emplace(address);
        Dl_info symbol{};
        link_map* module = nullptr;
        if (!is_new || ::dladdr1(reinterpret_cast<void*>(address), &symbol, reinterpret_cast<void**>(&module),
                                 RTLD_DL_LINKMAP) == 0)
            return known->second;

        // A forked child must not share its parent's conversations.
        if (std::exchange(process_, ::getpid()) != ::getpid()) readers_.clear();
        const std::string path =
            *module->l_name != 0 ? module->l_name : fmt::format("/proc/{}/exe", process_);
        const std::uintptr_t offset = address - module->l_addr;
        for (const addr2line::frame& each :
             readers_.try_emplace(path, path).first->second.frames_at(offset)) {
            if (is_library(each)) continue;
            const std::size_t colon = each.place.rfind(':');
            const long line =
                colon == std::string::npos ? 0 : std::strtol(&each.place[colon + 1], nullptr, 10);
            return known->second = line > 0 ? interned(each.place.substr(0, colon), static_cast<int>(line))
                                            : interned(fmt::format("{}+{:#x}", symbol.dli_fname, offset), 0);
        }
        return nullptr;
    }

    std::mutex mutex_;
    const call_site* found_ = nullptr;
    pid_t process_ = 0;
    std::map<std::string, addr2line> readers_;
    std::map<std::uintptr_t, const call_site*> by_address_;
    std::map<std::pair<std::string, int>, call_site> sites_;
};

} // namespace kiln::detail
