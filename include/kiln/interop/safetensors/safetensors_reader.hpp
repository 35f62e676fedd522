#pragma once

#include <kiln/core/layout.hpp>
#include <kiln/interop/safetensors/format.hpp>
#include <kiln/io/array_file.hpp>

#include <istream>

namespace kiln {
namespace detail::safetensors {

/// The header's text, a block at a time, so that a false length costs no memory.
class header_text final : public std::streambuf {
public:
    header_text(input_file& input, std::size_t length) : input_(input), left_(length) {}

private:
    int_type underflow() override {
        block_ = input_.read_up_to(std::min<std::size_t>(left_, 1 << 16));
        left_ -= block_.size();
        setg(block_.data(), block_.data(), block_.data() + block_.size());
        return block_.empty() ? traits_type::eof() : traits_type::to_int_type(block_[0]);
    }

    input_file& input_;
    std::size_t left_;
    std::string block_;
};

class reader final : public member_reader {
public:
    explicit reader(const std::string& path) : member_reader("load_safetensors", path) {
        const std::size_t length = read_header_length();
        data_start_ = input.position() + length;
        read_header(length);
        check_offsets();
        for (const auto& [name, number] : numbers) names.push_back(name);
    }

    stored_array describe(std::string_view name) const override {
        const member& found = members_[number_of(name)];
        if (!found.obstacle.empty()) fail(name, found.obstacle);
        return found.header;
    }

    node_ptr load(std::string_view name, dtype type, const npy_converters& converters) const override {
        const stored_array header = describe(name);
        const std::size_t first = data_start_ + members_[number_of(name)].begin;
        const auto read = [&](std::size_t start, std::span<std::byte> piece) {
            try {
                input.read_at(first + start, piece.data(), piece.size());
            } catch (const io_error& cause) {
                fail(name, std::string_view{cause.what()}.substr(input.label().size() + 2));
            }
        };
        return load_elements({label_of(name), header, piece_order::any, read}, type, converters);
    }

private:
    using json = nlohmann::json;

    struct member {
        std::size_t begin, end;
        /// The key in `numbers`.
        std::string_view name;
        stored_array header{};
        /// Why kiln cannot hold it. That does not keep the others from being read.
        std::string obstacle{};
    };

    std::size_t read_header_length() {
        if (input.size() == 0) input.fail("the file is empty");
        std::uint64_t length = 0;
        input.read(&length, sizeof length);
        if (length <= std::min(input.remaining(), longest_header)) return length;

        const std::string_view start{reinterpret_cast<const char*>(&length), sizeof length};
        if (start == "version ")
            input.fail("it is a Git LFS pointer; fetch the file itself, with git lfs pull");
        if (start.starts_with("PK\3\4"))
            input.fail(
                "it is a zip archive, such as an .npz or PyTorch's checkpoint, and not a safetensors file");
        if (start.starts_with("\x93NUMPY")) input.fail("it is an .npy file; read it with load_npy");
        if (start.starts_with("\x1f\x8b\x08")) input.fail("it is compressed with gzip; unpack it first");
        if (length <= longest_header)
            input.fail(fmt::format("the file ends too early, inside its header of {} bytes", length));
        input.fail(
            fmt::format("it is not a safetensors file, or it is damaged: its header would have {} bytes, "
                        "and the limit is {}",
                        length, longest_header));
    }

    /// Each entry is taken and dropped as soon as it ends, and is bounded until then.
    void read_header(std::size_t length) {
        using event = json::parse_event_t;
        constexpr int most_events = 1000;
        std::string name;
        int events = 0;
        const auto on_event = [&](int depth, event seen, json& parsed) {
            if (depth == 0) {
                if (seen != event::object_start && seen != event::object_end)
                    input.fail("the header is damaged: it is not a JSON object");
            } else if (depth == 1 && seen == event::key) {
                name = parsed.get<std::string>();
                events = 0;
            } else if (depth == 1 && seen == event::object_end) {
                if (name == metadata_key)
                    parsed.get_to(metadata);
                else
                    add_member(name, parsed);
                return false;
            } else if (name == metadata_key) {
                if (!(depth == 1 ? seen == event::object_start || (seen == event::value && parsed.is_null())
                                 : parsed.is_string()))
                    input.fail("the header is damaged: its metadata is not a table of strings");
            } else if ((depth == 1 && seen != event::object_start) || ++events > most_events) {
                fail(name, "its entry in the header is not a dtype, a shape and data_offsets");
            }
            return true;
        };
        header_text text{input, length};
        std::istream stream{&text};
        try {
            const json emptied = json::parse(stream, on_event);
        } catch (const json::exception& cause) {
            input.fail(fmt::format("the header is damaged{}: {}",
                                   name.empty() ? "" : fmt::format(" near member '{}'", printable(name)),
                                   printable(cause.what())));
        }
    }

    std::vector<std::uint64_t> numbers_in(const std::string& name, json& entry, const char* key) const {
        const json& list = entry[key];
        if (!list.is_array() ||
            !std::all_of(list.begin(), list.end(), std::mem_fn(&json::is_number_unsigned)))
            fail(name, fmt::format("its {} is not a list of whole numbers from 0 up", key));
        return list.get<std::vector<std::uint64_t>>();
    }

    void add_member(const std::string& name, json& entry) {
        const auto [place, is_new] = numbers.emplace(name, members_.size());
        if (!is_new) fail(name, "the header lists it twice");
        const std::vector extents = numbers_in(name, entry, "shape"),
                          offsets = numbers_in(name, entry, "data_offsets");
        if (offsets.size() != 2 || offsets[0] > offsets[1])
            fail(name, "its data_offsets are not a start and an end");
        if (!entry["dtype"].is_string()) fail(name, "it has no dtype");
        member& added = members_.emplace_back(member{offsets[0], offsets[1], place->first});

        const auto code = entry["dtype"].get<std::string>();
        const auto* known = std::ranges::find(type_codes, code);
        if (code.empty() || known == type_codes.end()) {
            added.obstacle = fmt::format("its element type '{}' is not one that kiln has", printable(code));
        } else if (extents.size() > max_rank) {
            added.obstacle = fmt::format("it has more than {} axes", max_rank);
        } else {
            added.header = {.type = static_cast<dtype>(known - type_codes.begin()), .extents = extents};
            check_size(added);
        }
    }

    void check_size(const member& added) const {
        const stored_array& header = added.header;
        std::size_t bytes = 0;
        try {
            bytes =
                static_cast<std::size_t>(checked_size("the header", header.extents)) * bytes_of(header.type);
        } catch (const shape_error& cause) {
            fail(added.name, cause.what());
        }
        if (bytes == added.end - added.begin) return;
        fail(added.name,
             fmt::format("shape {} of {} needs {} bytes, and its data_offsets span {}",
                         to_string(header.extents), name_of(header.type), bytes, added.end - added.begin));
    }

    void check_offsets() const {
        std::vector<const member*> in_order;
        in_order.reserve(members_.size());
        for (const member& each : members_) in_order.push_back(&each);
        std::ranges::sort(in_order, {}, [](const member* each) { return std::pair{each->begin, each->end}; });
        const std::size_t room = input.size() - data_start_;
        std::size_t reached = 0;
        for (const member* each : in_order) {
            if (each->begin != reached) {
                fail(each->name, fmt::format("its data starts at offset {}, and what precedes it ends at {}",
                                             each->begin, reached));
            }
            if (each->end > room) {
                fail(each->name,
                     fmt::format("the file ends too early: its data ends at offset {}, and {} bytes "
                                 "are there",
                                 each->end, room));
            }
            reached = each->end;
        }
        if (reached < room)
            input.fail(fmt::format("{} bytes at its end belong to no member", room - reached));
    }

    std::size_t data_start_ = 0;
    std::vector<member> members_;
};

} // namespace detail::safetensors

/// Opens a safetensors file, and reads and checks its header alone.
/// @throws io_error if it cannot be read or understood. @nowait @header{safetensors}
inline array_file load_safetensors(const detail::file_path& path) {
    return array_file{std::make_shared<detail::safetensors::reader>(path.native)};
}

} // namespace kiln
