#pragma once

#include <kiln/interop/npz/zip_handles.hpp>
#include <kiln/io/array_file.hpp>
#include <kiln/io/npy_header.hpp>

#include <mutex>

namespace kiln {
namespace detail::npz {

/// One member's bytes, from its start. It reads like an input_file.
class member_input {
public:
    member_input(const member_reader& owner, zip_t* archive, std::string_view name)
        : owner_(owner), name_(name) {
        const std::size_t number = owner.number_of(name);
        if (zip_stat_index(archive, number, ZIP_FL_ENC_RAW, &entry_) != 0) fail(zip_strerror(archive));
        check_entry();
        handle_.reset(zip_fopen_index(archive, number, 0));
        if (!handle_) fail(fmt::format("it is damaged ({})", zip_strerror(archive)));
    }

    [[noreturn]] void fail(std::string_view cause) const { owner_.fail(name_, cause); }

    std::size_t size() const { return entry_.size; }
    std::size_t packed_size() const { return entry_.comp_size; }
    std::size_t remaining() const { return entry_.size - position_; }

    void read(void* destination, std::size_t bytes) {
        if (bytes > remaining()) fail("the file ends too early");
        for (std::size_t done = 0; done < bytes;) {
            const std::size_t count = read_some(static_cast<char*>(destination) + done, bytes - done);
            if (count == 0) fail(fmt::format("it ends after {} of its {} bytes", position_, size()));
            done += count;
        }
    }

    std::string read_up_to(std::size_t bytes) {
        std::string text(std::min(bytes, remaining()), '\0');
        read(text.data(), text.size());
        return text;
    }

    /// libzip compares the checksum only when it meets the end.
    void finish() {
        char beyond = 0;
        if (read_some(&beyond, 1) != 0) fail(fmt::format("it is longer than its {} bytes", size()));
    }

private:
    void check_entry() const {
        if (entry_.encryption_method != ZIP_EM_NONE) fail("it is encrypted");
        if (entry_.comp_method != ZIP_CM_STORE && entry_.comp_method != ZIP_CM_DEFLATE) {
            fail(fmt::format(
                "it is compressed by zip method {}; kiln reads what NumPy writes, stored or deflated",
                entry_.comp_method));
        }
        if (packed_size() > owner_.input.size())
            fail(fmt::format("the index gives it {} bytes, and the file has {}", packed_size(),
                             owner_.input.size()));
        constexpr std::size_t best_deflation = 1032;
        if (entry_.comp_method == ZIP_CM_STORE ? size() != packed_size()
                                               : size() / best_deflation > packed_size())
            fail(fmt::format("the index says that its {} bytes unpack to {}", packed_size(), size()));
    }

    std::size_t read_some(void* destination, std::size_t bytes) {
        const zip_int64_t count = zip_fread(handle_.get(), destination, bytes);
        if (count < 0) {
            const bool is_checksum = zip_error_code_zip(zip_file_get_error(handle_.get())) == ZIP_ER_CRC;
            fail(fmt::format("it is damaged ({})",
                             is_checksum ? "its CRC checksum is wrong" : zip_file_strerror(handle_.get())));
        }
        position_ += static_cast<std::size_t>(count);
        return static_cast<std::size_t>(count);
    }

    const member_reader& owner_;
    std::string_view name_;
    zip_stat_t entry_{};
    zip_handle<zip_file_t> handle_;
    std::size_t position_ = 0;
};

class reader final : public member_reader {
public:
    explicit reader(const std::string& path) : member_reader("load_npz", path) {
        open_archive();
        const auto count = static_cast<std::size_t>(zip_get_num_entries(archive_.get(), 0));
        for (std::size_t number = 0; number < count; ++number) {
            const char* stored_name = zip_get_name(archive_.get(), number, ZIP_FL_ENC_RAW);
            std::string_view name = stored_name ? stored_name : "";
            if (name.ends_with('/')) continue;
            if (name.ends_with(".npy")) name.remove_suffix(4);
            // As in NumPy, a member that was appended hides an older one of its name.
            if (numbers.insert_or_assign(std::string{name}, number).second) names.emplace_back(name);
        }
    }

    stored_array describe(std::string_view name) const override {
        const std::lock_guard lock{mutex_};
        member_input member{*this, archive_.get(), name};
        return read_header(member);
    }

    node_ptr load(std::string_view name, dtype type, const npy_converters& converters) const override {
        const std::lock_guard lock{mutex_};
        member_input member{*this, archive_.get(), name};
        const stored_array header = read_header(member);
        require_credible_size(member, name);
        const auto read = [&](std::size_t, std::span<std::byte> piece) {
            member.read(piece.data(), piece.size());
            // Before the last piece is converted, so that damage is not taken for a value that does not fit.
            if (member.remaining() == 0) member.finish();
        };
        if (member.remaining() == 0) member.finish();
        return load_elements({label_of(name), header, piece_order::ascending, read}, type, converters);
    }

private:
    void open_archive() {
        const std::string start = input.read_up_to(npy_magic.size());
        if (start.empty()) input.fail("the file is empty");
        if (start == npy_magic) input.fail("it is a single array, in an .npy file; read it with load_npy");
        const int descriptor = input.another_descriptor();
        int code = 0;
        archive_.reset(zip_fdopen(descriptor, 0, &code));
        if (archive_) return;
        ::close(descriptor);
        if (start.starts_with("PK"))
            input.fail(fmt::format("its index is damaged, or the file is cut short ({})", zip_message(code)));
        if (start.starts_with("\x1f\x8b")) input.fail("it is compressed with gzip; unpack it first");
        input.fail("it is not an .npz file, which is a zip archive; write one with numpy.savez");
    }

    static stored_array read_header(member_input& member) {
        const stored_array header = read_npy_header(member);
        const std::size_t bytes =
            static_cast<std::size_t>(checked_size("load_npz", header.extents)) * bytes_of(header.type);
        if (bytes != member.remaining()) {
            member.fail(fmt::format("shape {} of {} needs {} bytes, and {} are there",
                                    to_string(header.extents), name_of(header.type), bytes,
                                    member.remaining()));
        }
        return header;
    }

    /// A few bytes may claim to unpack to a thousand times as many. Before a large array is allocated, an
    /// eighth of it must be seen to exist.
    void require_credible_size(const member_input& member, std::string_view name) const {
        const std::size_t proof = member.size() / 8;
        if (proof <= std::max<std::size_t>(member.packed_size(), 1 << 20)) return;
        member_input again{*this, archive_.get(), name};
        std::vector<char> piece(1 << 16);
        for (std::size_t seen = 0; seen < proof; seen += piece.size()) again.read(piece.data(), piece.size());
    }

    /// libzip serves one thread at a time.
    mutable std::mutex mutex_;
    zip_handle<zip_t> archive_;
};

} // namespace detail::npz

/// Opens what numpy.savez or savez_compressed wrote, and reads its index alone.
/// @throws io_error if it cannot be read or understood. @nowait @header{npz}
inline array_file load_npz(const detail::file_path& path) {
    return array_file{std::make_shared<detail::npz::reader>(path.native)};
}

} // namespace kiln
