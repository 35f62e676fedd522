#pragma once

#include <kiln/core/hash.hpp>
#include <kiln/core/layout.hpp>

#include <charconv>
#include <vector>

namespace kiln::detail {

/// What another process needs to open an array or an event. As text it is one word that needs no quoting:
/// "kiln-ipc-1", the members in order, and a checksum, with colons between them.
struct ipc_token {
    /// An element type's name, or "event".
    std::string holds;
    std::string device_uuid;
    std::uint64_t process = 0;
    std::uint64_t lease = 0;
    /// The driver's.
    std::array<unsigned char, 64> handle{};
    /// The size of the memory, and where in it the first element lies.
    std::uint64_t bytes = 0;
    std::uint64_t offset = 0;
    shape extents{};
    strides steps{};

    std::string text() const {
        std::string digits;
        for (const unsigned char byte : handle) digits += fmt::format("{:02x}", byte);
        return sealed(fmt::format("{}1:{}:{}:{}:{}:{}:{}:{}:{}:{}", signature, holds, device_uuid, process,
                                  lease, digits, bytes, offset, list(extents), list(steps)));
    }

    static ipc_token parse(std::string_view text) {
        // A token often arrives as a line.
        text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
        if (!text.starts_with(signature)) refuse("it does not start with kiln-ipc");
        const std::vector<std::string_view> fields = split(text, ':');
        if (fields[0].substr(signature.size()) != "1") refuse("it is from another version of kiln");
        ipc_token token;
        if (fields.size() != 11 || sealed(text.substr(0, text.rfind(':'))) != text ||
            fields[5].size() != 2 * token.handle.size())
            refuse("it is cut short or altered");

        token.holds = fields[1];
        token.device_uuid = fields[2];
        token.process = number<std::uint64_t>(fields[3]);
        token.lease = number<std::uint64_t>(fields[4]);
        for (std::size_t i = 0; i < token.handle.size(); ++i)
            token.handle[i] = number<unsigned char>(fields[5].substr(2 * i, 2), 16);
        token.bytes = number<std::uint64_t>(fields[6]);
        token.offset = number<std::uint64_t>(fields[7]);
        for (const std::string_view each : split(fields[8], ','))
            token.extents.push_back(number<std::int64_t>(each));
        for (const std::string_view each : split(fields[9], ','))
            token.steps.push_back(number<std::int64_t>(each));
        return token;
    }

private:
    static constexpr std::string_view signature = "kiln-ipc-";

    [[noreturn]] static void refuse(std::string_view cause) {
        throw value_error(fmt::format("ipc::open: the token is malformed: {}; pass all of token()", cause));
    }

    static std::string sealed(std::string_view body) {
        return fmt::format("{}:{:016x}", body, stable_hash(body));
    }

    static std::string list(const shape& numbers) {
        std::string text;
        for (const std::int64_t each : numbers) text += fmt::format("{}{}", text.empty() ? "" : ",", each);
        return text;
    }

    static std::vector<std::string_view> split(std::string_view text, char separator) {
        std::vector<std::string_view> parts;
        for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
            end = std::min(text.find(separator, start), text.size());
            parts.push_back(text.substr(start, end - start));
        }
        return parts;
    }

    template <class Number>
    static Number number(std::string_view text, int base = 10) {
        Number value = 0;
        const char* end = text.data() + text.size();
        const auto [stop, failure] = std::from_chars(text.data(), end, value, base);
        if (failure != std::errc{} || stop != end) refuse("a field is no number");
        return value;
    }
};

} // namespace kiln::detail
