#pragma once

#include <kiln/core/error.hpp>
#include <kiln/core/format.hpp>

#include <algorithm>

namespace kiln::detail {

/// Checks that the text of a user's function is one parameter list and one body, so that it cannot spill into
/// the kernel around it. All else is NVRTC's to judge.
class user_source_checker {
public:
    static void check(std::string_view name, std::string_view source, std::size_t parameters) {
        const bool is_identifier = !name.empty() && name.size() <= 64 && !is_digit(name.front()) &&
                                   std::all_of(name.begin(), name.end(), is_in_word);
        if (!is_identifier) {
            throw value_error(fmt::format(
                "elementwise: '{}' is no name for a function; use up to 64 ASCII letters, digits and "
                "underscores, and start with no digit",
                name));
        }
        user_source_checker{name, source}.check_structure(parameters);
    }

private:
    user_source_checker(std::string_view name, std::string_view source) : name_(name), source_(source) {}

    static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
    static bool is_in_word(char letter) {
        return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
               (letter >= 'A' && letter <= 'Z');
    }

    void check_structure(std::size_t parameters) {
        // Each of these would hide brackets or lines from the scan below.
        for (const std::string_view disguise :
             {std::string_view{"\0", 1}, {"\\\n"}, {"\\\r"}, {"R\""}, {"<%"}, {"%>"}, {"%:"}}) {
            next_ = source_.find(disguise);
            if (next_ != std::string_view::npos)
                refuse("has a null character, a line splice, a raw string or a digraph");
        }
        next_ = 0;
        if (next_token() != '(') refuse("does not start with its parameter list");
        if (const std::size_t given = read_group(')'); given != parameters)
            refuse(fmt::format("has {} parameters where its signature has {}", given, parameters));
        if (next_token() != '{') refuse("has no body after its parameter list");
        read_group('}');
        char after = next_token();
        if (after == ';') after = next_token();
        if (after != '\0') refuse("goes on after its body");
    }

    /// Reads up to the closing bracket, and counts the items between commas.
    std::size_t read_group(char closer) {
        std::string awaited(1, closer);
        std::size_t commas = 0;
        std::size_t tokens = 0;
        for (; !awaited.empty(); ++tokens) {
            const char token = next_token();
            if (const std::size_t kind = std::string_view{"([{"}.find(token);
                kind != std::string_view::npos) {
                awaited += ")]}"[kind];
            } else if (token == awaited.back()) {
                awaited.pop_back();
            } else if (token == '\0' || token == ')' || token == ']' || token == '}') {
                refuse(fmt::format("lacks a '{}'", awaited.back()));
            } else if (token == ',' && awaited.size() == 1) {
                ++commas;
            }
        }
        return tokens > 1 ? commas + 1 : 0;
    }

    /// The first character of the next token, or 0 at the end.
    char next_token() {
        while (next_ < source_.size()) {
            const std::string_view rest = source_.substr(next_);
            const char first = rest.front();
            if (rest.starts_with("//") || rest.starts_with("#pragma unroll")) {
                next_ += first == '#' ? 1 : std::min(rest.find_first_of("\r\n"), rest.size());
            } else if (rest.starts_with("/*")) {
                const std::size_t end = rest.find("*/", 2);
                if (end == std::string_view::npos) refuse("has a comment that never ends");
                next_ += end + 2;
            } else if (first == '#') {
                refuse("has a directive other than #pragma unroll");
            } else if (first == '"' || first == '\'') {
                skip_quoted(first);
                return first;
            } else if (is_in_word(first)) {
                const auto goes_on = [&](char letter) {
                    return is_in_word(letter) || (letter == '\'' && is_digit(first));
                };
                next_ += static_cast<std::size_t>(std::find_if_not(rest.begin(), rest.end(), goes_on) -
                                                  rest.begin());
                return first;
            } else {
                ++next_;
                if (static_cast<unsigned char>(first) > ' ') return first;
            }
        }
        return '\0';
    }

    void skip_quoted(char quote) {
        for (++next_; next_ < source_.size() && source_[next_] != '\n';
             next_ += source_[next_] == '\\' ? 2U : 1U) {
            if (source_[next_] != quote) continue;
            ++next_;
            return;
        }
        refuse("has a quotation that never ends");
    }

    [[noreturn]] void refuse(std::string_view fault) const {
        const std::string_view read = source_.substr(0, next_);
        throw value_error(fmt::format("elementwise: the source of {} {} (line {}); write it like \"(float a, "
                                      "float b) {{ return a + b; }}\"",
                                      name_, fault, 1 + std::count(read.begin(), read.end(), '\n')));
    }

    std::string_view name_;
    std::string_view source_;
    std::size_t next_ = 0;
};

} // namespace kiln::detail
