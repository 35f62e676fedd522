#pragma once

#include <kiln/runtime/memory/device_ptr.hpp>

#include <algorithm>
#include <iterator>
#include <memory>

namespace kiln {
namespace detail {
[[noreturn]] void throw_bad_position(std::size_t position, std::size_t size);
}

/// A std::vector in pooled page-locked memory, which copies at full speed and without blocking. Every member
/// that reaches the elements first waits for the copies that use them; pointers and iterators taken earlier
/// do not.
template <plain_data T>
class pinned_vector {
public:
    /// @{ As in std::vector.
    using value_type = T;
    using size_type = std::size_t;
    using difference_type = std::ptrdiff_t;
    using reference = T&;
    using const_reference = const T&;
    using pointer = T*;
    using const_pointer = const T*;
    using iterator = T*;
    using const_iterator = const T*;
    using reverse_iterator = std::reverse_iterator<T*>;
    using const_reverse_iterator = std::reverse_iterator<const T*>;
    /// @}

    pinned_vector() = default;
    /// @{ As std::vector's. @throws shape_error for a negative count. @nowait
    template <std::integral I>
    explicit pinned_vector(I count, const T& value = T()) {
        resize(count, value);
    }
    template <std::input_iterator Iterator>
    pinned_vector(Iterator first, Iterator last) {
        if constexpr (std::forward_iterator<Iterator>) reserve(std::distance(first, last));
        for (; first != last; ++first) emplace_back(*first);
    }
    pinned_vector(std::initializer_list<T> values) : pinned_vector(values.begin(), values.end()) {}
    /// @}
    /// A deep copy. @nothrow @waits for the copies that write `other`.
    pinned_vector(const pinned_vector& other) : pinned_vector(other.begin(), other.end()) {}
    /// @{ Takes over the other's memory. Copies that are queued go on. @plain
    pinned_vector(pinned_vector&& other) noexcept { swap(other); }
    pinned_vector& operator=(pinned_vector other) noexcept {
        swap(other);
        return *this;
    }
    /// @}

    /// @{ Replaces the elements, in new memory. @throws shape_error for a negative count. @nowait
    void assign(detail::any_integer count, const T& value) {
        *this = pinned_vector(std::int64_t{count}, value);
    }
    template <std::input_iterator Iterator>
    void assign(Iterator first, Iterator last) {
        *this = pinned_vector(first, last);
    }
    void assign(std::initializer_list<T> values) { *this = values; }
    /// @}

    /// @{ As std::vector's. @nothrow @waits for the copies that use the elements; if const, that write them.
    T* data() {
        detail::await_on_host(memory_.get(), detail::use::write);
        return elements_;
    }
    const T* data() const {
        detail::await_on_host(memory_.get(), detail::use::read);
        return elements_;
    }
    T& operator[](std::integral auto position) { return data()[position]; }
    const T& operator[](std::integral auto position) const { return data()[position]; }
    /// @}
    /// @{ As std::vector's. @throws index_error for a position out of range. @waits as data() does.
    T& at(std::integral auto position) { return data()[checked(position)]; }
    const T& at(std::integral auto position) const { return data()[checked(position)]; }
    /// @}
    /// @{ As std::vector's. @nothrow @waits as data() does.
    T& front() { return *begin(); }
    const T& front() const { return *begin(); }
    T& back() { return *rbegin(); }
    const T& back() const { return *rbegin(); }

    iterator begin() { return data(); }
    iterator end() { return data() + size_; }
    const_iterator begin() const { return data(); }
    const_iterator end() const { return data() + size_; }
    const_iterator cbegin() const { return begin(); }
    const_iterator cend() const { return end(); }
    reverse_iterator rbegin() { return reverse_iterator{end()}; }
    reverse_iterator rend() { return reverse_iterator{begin()}; }
    const_reverse_iterator rbegin() const { return const_reverse_iterator{end()}; }
    const_reverse_iterator rend() const { return const_reverse_iterator{begin()}; }
    const_reverse_iterator crbegin() const { return rbegin(); }
    const_reverse_iterator crend() const { return rend(); }
    /// @}

    /// @{ As std::vector's. @plain
    bool empty() const noexcept { return size_ == 0; }
    size_type size() const noexcept { return size_; }
    size_type max_size() const noexcept { return (size_type{1} << 62U) / sizeof(T); }
    size_type capacity() const noexcept { return whole(memory_).bytes / sizeof(T); }
    /// @}
    /// @{ As std::vector's. @throws shape_error for a negative count. @waits if the elements move.
    void reserve(detail::any_integer count) {
        if (checked_count(count) > capacity()) move_to(checked_count(count));
    }
    void shrink_to_fit() {
        if (size_ < capacity()) move_to(size_);
    }
    /// @}

    /// @{ As std::vector's. @plain
    void clear() noexcept { size_ = 0; }
    void pop_back() noexcept { --size_; }
    /// @}
    /// @{ As std::vector's. @throws shape_error for a negative count. @waits as data() does.
    void push_back(const T& value) { emplace_back(value); }
    template <class... Arguments>
    T& emplace_back(Arguments&&... arguments) {
        const T value(std::forward<Arguments>(arguments)...);
        return *std::construct_at(open_gap(size_, 1), value);
    }
    template <class... Arguments>
    iterator emplace(const_iterator place, Arguments&&... arguments) {
        return insert(place, T(std::forward<Arguments>(arguments)...));
    }
    void resize(detail::any_integer count, const T& value = T()) {
        const size_type wanted = checked_count(count);
        if (wanted > size_) insert(elements_ + size_, wanted - size_, value);
        size_ = wanted;
    }

    iterator insert(const_iterator place, const T& value) { return insert(place, 1, value); }
    // Takes the value by copy: it may be an element that is about to move.
    iterator insert(const_iterator place, detail::any_integer count, T value) {
        T* gap = open_gap(offset_of(place), checked_count(count));
        std::uninitialized_fill_n(gap, checked_count(count), value);
        return gap;
    }
    template <std::input_iterator Iterator>
    iterator insert(const_iterator place, Iterator first, Iterator last) {
        const pinned_vector added(first, last);
        T* gap = open_gap(offset_of(place), added.size());
        std::uninitialized_copy(added.begin(), added.end(), gap);
        return gap;
    }
    iterator insert(const_iterator place, std::initializer_list<T> values) {
        return insert(place, values.begin(), values.end());
    }

    iterator erase(const_iterator place) { return erase(place, place + 1); }
    iterator erase(const_iterator first, const_iterator last) {
        T* kept = data() + offset_of(first);
        if (first != last) size_ = offset_of(std::copy(last, cend(), kept));
        return kept;
    }
    /// @}

    /// @{ Exchanges the memory. Copies that are queued go on. @plain
    void swap(pinned_vector& other) noexcept {
        std::swap(memory_, other.memory_);
        std::swap(elements_, other.elements_);
        std::swap(size_, other.size_);
    }
    friend void swap(pinned_vector& a, pinned_vector& b) noexcept { a.swap(b); }
    /// @}

    /// @{ Compares the elements. @nothrow @waits as data() does.
    friend bool operator==(const pinned_vector& a, const pinned_vector& b) {
        return std::equal(a.begin(), a.end(), b.begin(), b.end());
    }
    friend auto operator<=>(const pinned_vector& a,
                            const pinned_vector& b) requires std::three_way_comparable<T> {
        return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end());
    }
    /// @}

    friend detail::region region_of(const pinned_vector& vector) noexcept {
        return {vector.memory_.get(), address_of(vector.memory_.get()), vector.size_ * sizeof(T)};
    }

private:
    static size_type checked_count(std::int64_t count) {
        return detail::checked_bytes("pinned_vector", count, sizeof(T)) / sizeof(T);
    }

    size_type checked(std::integral auto position) const {
        if (static_cast<size_type>(position) >= size_) {
            detail::throw_bad_position(static_cast<size_type>(position), size_);
        }
        return static_cast<size_type>(position);
    }

    size_type offset_of(const T* place) const noexcept { return static_cast<size_type>(place - elements_); }

    void move_to(size_type room) {
        detail::storage_ptr fresh =
            detail::allocate_pinned_storage(state_of(context::current()), room * sizeof(T));
        T* moved = reinterpret_cast<T*>(address_of(fresh.get()));
        std::uninitialized_copy(cbegin(), cend(), moved);
        memory_ = std::move(fresh);
        elements_ = moved;
    }

    T* open_gap(size_type offset, size_type count) {
        if (size_ + count > capacity()) reserve(std::max(size_ + count, 2 * size_));
        T* gap = data() + offset;
        std::copy_backward(gap, elements_ + size_, elements_ + size_ + count);
        size_ += count;
        return gap;
    }

    detail::storage_ptr memory_;
    T* elements_ = nullptr;
    size_type size_ = 0;
};

} // namespace kiln
