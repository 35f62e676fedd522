#pragma once

#include "support/check.hpp"
#include "support/records.hpp"

namespace testing {

inline void check_record(const char* file, const std::string& key, const kiln::detail::node_ptr& actual,
                         tolerance allowed) {
    const std::string found = differences(actual, records(file).at(key), allowed);
    INFO(key << ": " << found);
    CHECK(found.empty());
}

} // namespace testing
