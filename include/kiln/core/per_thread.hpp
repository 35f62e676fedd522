#pragma once

#include <cxxabi.h>

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

namespace kiln::detail {

/// A T for each thread. Unlike a plain thread_local it stays usable in the destructors of globals and of
/// older thread_locals, which run after it is gone: it is then made again.
template <class T>
class per_thread {
public:
    static T& get() {
        if (!instance()) {
            instance() = new T();
            // A thread_local's destructor would run only once. The address keeps this shared library loaded.
            static char in_this_library;
            abi::__cxa_thread_atexit([](void*) { delete std::exchange(instance(), nullptr); }, nullptr,
                                     &in_this_library);
        }
        return *instance();
    }

    /// Null before the first get() and after the thread's clean-up.
    static T* if_alive() noexcept { return instance(); }

private:
    static T*& instance() noexcept {
        thread_local T* pointer = nullptr;
        return pointer;
    }
};

/// Like per_thread, for what a user's host function may need again while it is in use: each level of nesting
/// gets a T of its own.
template <class T>
class per_thread_level {
public:
    per_thread_level() {
        if (levels_.depth == levels_.made.size()) levels_.made.push_back(std::make_unique<T>());
        mine_ = levels_.made[levels_.depth++].get();
    }
    per_thread_level(const per_thread_level&) = delete;
    per_thread_level& operator=(const per_thread_level&) = delete;
    ~per_thread_level() { --levels_.depth; }

    T* operator->() const noexcept { return mine_; }
    T& operator*() const noexcept { return *mine_; }

private:
    struct levels {
        std::vector<std::unique_ptr<T>> made;
        std::size_t depth = 0;
    };

    levels& levels_ = per_thread<levels>::get();
    T* mine_ = nullptr;
};

/// Keeps a thread's used objects for its next requests, so that a warm statement calls no malloc. They come
/// back as they were left.
template <class T>
class recycler {
public:
    recycler() { spares_.reserve(capacity); }

    static T* take() {
        auto& spares = per_thread<recycler>::get().spares_;
        if (spares.empty()) return new T();
        T* object = spares.back().release();
        spares.pop_back();
        return object;
    }

    static void give(T* object) noexcept {
        recycler* local = per_thread<recycler>::if_alive();
        if (local && local->spares_.size() < capacity) {
            local->spares_.emplace_back(object);
        } else {
            delete object;
        }
    }

private:
    static constexpr std::size_t capacity = 1024;
    std::vector<std::unique_ptr<T>> spares_;
};

/// The count behind a ref<T>.
class reference_count {
public:
    void restart() noexcept { count_.store(1, std::memory_order_relaxed); }
    void add() noexcept { count_.fetch_add(1, std::memory_order_relaxed); }

    bool is_shared() const noexcept { return count_.load(std::memory_order_relaxed) > 1; }

    std::size_t count() const noexcept {
        return static_cast<std::size_t>(count_.load(std::memory_order_acquire));
    }

    /// True when that was the last reference. A sole owner needs no atomic update: nobody can add to it.
    bool drop() noexcept {
        return count_.load(std::memory_order_acquire) == 1 ||
               count_.fetch_sub(1, std::memory_order_acq_rel) == 1;
    }

private:
    std::atomic<long> count_{1};
};

} // namespace kiln::detail
