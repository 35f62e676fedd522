#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

namespace kiln::detail {

using placeholders = std::map<std::string_view, std::string>;

/// Replaces each `$name`. A replacement of several lines keeps the indentation of the line it lands in, and
/// an empty one that stands alone takes its line with it.
inline std::string fill_in(std::string_view text, const placeholders& values) {
    constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyzRTU_";
    std::string result;
    for (std::size_t dollar = text.find('$'); dollar != std::string_view::npos; dollar = text.find('$')) {
        result += text.substr(0, dollar);
        const std::size_t end = std::min(text.find_first_not_of(name_letters, dollar + 1), text.size());
        std::string_view replacement = values.at(text.substr(dollar + 1, end - dollar - 1));
        text.remove_prefix(end);

        const std::size_t line_start = result.rfind('\n') + 1;
        const std::size_t indent =
            std::min(result.find_first_not_of(' ', line_start), result.size()) - line_start;
        if (replacement.ends_with('\n')) replacement.remove_suffix(1);
        if (replacement.empty() && line_start + indent == result.size() && text.starts_with('\n')) {
            result.resize(line_start);
            text.remove_prefix(1);
        }
        for (const char letter : replacement) {
            result += letter;
            if (letter == '\n') result.append(indent, ' ');
        }
    }
    return result += text;
}

} // namespace kiln::detail
