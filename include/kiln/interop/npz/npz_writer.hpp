#pragma once

#include <kiln/interop/npz/zip_handles.hpp>
#include <kiln/io/array_file.hpp>
#include <kiln/io/npy_header.hpp>
#include <kiln/plan/node_data.hpp>

#include <cstring>
#include <deque>

namespace kiln {

/// How save_npz writes. @header{npz}
struct npz_options {
    /// Deflates the members, as numpy.savez_compressed does.
    bool compressed = false;
};

namespace detail::npz {

/// Hands libzip an array as an .npy file. An expression is computed only while its member is written.
class member_source {
public:
    member_source(node_ptr value, std::exception_ptr& failure)
        : value_(std::move(value)), header_(write_npy_header(value_->type, value_->extents)),
          failure_(failure) {}

    /// No exception may pass through libzip.
    static zip_int64_t callback(void* self, void* data, zip_uint64_t length,
                                zip_source_cmd_t command) noexcept {
        auto& source = *static_cast<member_source*>(self);
        try {
            return source.answer(data, length, command);
        } catch (...) {
            source.failure_ = std::current_exception();
            return -1;
        }
    }

private:
    zip_int64_t answer(void* data, std::size_t length, zip_source_cmd_t command) {
        switch (command) {
        case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
        case ZIP_SOURCE_STAT: {
            auto& entry = *static_cast<zip_stat_t*>(data);
            entry.size = header_.size() + static_cast<std::size_t>(value_->size) * bytes_of(value_->type);
            entry.valid |= ZIP_STAT_SIZE;
            return sizeof entry;
        }
        case ZIP_SOURCE_OPEN:
            elements_.emplace(value_);
            unread_ = header_;
            return 0;
        case ZIP_SOURCE_READ: {
            if (unread_.empty()) unread_ = elements_->next();
            const std::size_t count = unread_.copy(static_cast<char*>(data), length);
            unread_.remove_prefix(count);
            return static_cast<zip_int64_t>(count);
        }
        case ZIP_SOURCE_CLOSE: elements_.reset(); return 0;
        case ZIP_SOURCE_ERROR: {
            const std::array<int, 2> codes{ZIP_ER_READ, EIO};
            std::memcpy(data, codes.data(), sizeof codes);
            return sizeof codes;
        }
        default: return 0;
        }
    }

    node_ptr value_;
    std::string header_;
    std::exception_ptr& failure_;
    std::optional<element_pieces> elements_;
    std::string_view unread_;
};

class writer {
public:
    writer(const file& named, const std::string& draft) : named_(named) {
        int code = 0;
        archive_.reset(zip_open(draft.c_str(), ZIP_CREATE | ZIP_TRUNCATE, &code));
        if (!archive_) named.fail(zip_message(code));
    }

    void add(const named_array& array, const npz_options& options) {
        zip_source_t* source = zip_source_function(archive_.get(), member_source::callback,
                                                   &sources_.emplace_back(array.value, failure_));
        check(source != nullptr);
        const bool is_ascii =
            std::ranges::all_of(array.name, [](unsigned char letter) { return letter < 0x80; });
        const zip_int64_t number = zip_file_add(archive_.get(), (array.name + ".npy").c_str(), source,
                                                is_ascii ? ZIP_FL_ENC_GUESS : ZIP_FL_ENC_UTF_8);
        if (number < 0) {
            zip_source_free(source);
            check(zip_error_code_zip(zip_get_error(archive_.get())) == ZIP_ER_INVAL);
            throw value_error(
                fmt::format("save_npz: the name '{}' is not printable UTF-8", printable(array.name)));
        }
        // NumPy's level, and its date of 1980, which makes the bytes depend on the arrays alone.
        const auto member = static_cast<zip_uint64_t>(number);
        check(zip_set_file_compression(archive_.get(), member,
                                       options.compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                       options.compressed ? 6 : 0) == 0);
        check(zip_file_set_dostime(archive_.get(), member, 0, 0x21, 0) == 0);
    }

    void finish() {
        const bool is_written = zip_close(archive_.get()) == 0;
        if (is_written) static_cast<void>(archive_.release());
        if (failure_) std::rethrow_exception(failure_);
        check(is_written);
    }

private:
    void check(bool succeeded) const {
        if (!succeeded) named_.fail(zip_strerror(archive_.get()));
    }

    const file& named_;
    std::exception_ptr failure_;
    /// They outlive the archive, which calls them as it ends.
    std::deque<member_source> sources_;
    zip_handle<zip_t> archive_;
};

inline void require_savable(const named_array& array) {
    constexpr std::size_t longest_name = 65535 - 4;
    if (array.name.size() > longest_name || array.name.find('\0') != std::string::npos) {
        throw value_error(fmt::format("save_npz: the name '{}' has a NUL character, or over {} bytes",
                                      printable(array.name), longest_name));
    }
    if (array.value->type == dtype::bf16) {
        throw value_error(
            fmt::format("save_npz: '{}' holds bfloat16, which NumPy lacks; save astype<float>(a), "
                        "which loses nothing, or use save_safetensors",
                        printable(array.name)));
    }
}

} // namespace detail::npz

/// Writes exactly that path. If it fails, a file that was there stays whole.
/// @throws value_error for bfloat16, or a name that is repeated, too long or not printable UTF-8.
/// @throws io_error if it cannot be written. @waits for the elements. @header{npz}
inline void save_npz(const detail::file_path& path, const std::vector<named_array>& arrays,
                     const npz_options& options = {}) {
    detail::require_distinct_names("save_npz", arrays);
    std::ranges::for_each(arrays, detail::npz::require_savable);
    detail::save_file("save_npz", path.native, [&](detail::replacing_file& output) {
        // libzip writes no file for an archive without members, which is its end record alone.
        if (arrays.empty()) return output.write("PK\5\6" + std::string(18, '\0'));
        output.hand_over([&](const std::string& draft) {
            detail::npz::writer archive{output, draft};
            for (const named_array& each : arrays) archive.add(each, options);
            archive.finish();
        });
    });
}

} // namespace kiln
