#pragma once

#include <string>

namespace kiln {

/// A header that exists only in memory.
struct module_header {
    /// What an `#include` spells.
    std::string name;
    /// Its source.
    std::string text;
};

} // namespace kiln
