#pragma once

#include <string>
#include <vector>

namespace kiln::detail {

struct kernel_source {
    std::string name;
    std::string text;
    std::vector<std::string> options;
};

} // namespace kiln::detail
