#pragma once

#include <cstdint>
#include <unordered_map>
#include <unordered_set>

namespace kiln::detail {

/// Keeps fusion from multiplying compiles: a few kinds of statement can follow one another in many orders.
class form_budget {
public:
    void note_statement(std::uint64_t form) {
        if (!statements_.insert(form).second || statements_.size() + groups_.size() < capacity) return;
        *this = {};
    }

    /// Whether a group of that form is worth a kernel of its own.
    bool allows(std::uint64_t form) {
        if (groups_.size() >= capacity) *this = {};
        int& sightings = groups_[form];
        if (sightings >= sightings_worth_compiling) return true;
        if (allowed_ >= allowance + allowed_per_statement * statements_.size())
            return ++sightings == sightings_worth_compiling;
        ++allowed_;
        sightings = sightings_worth_compiling;
        return true;
    }

private:
    static constexpr std::size_t allowance = 32;
    static constexpr std::size_t allowed_per_statement = 2;
    static constexpr int sightings_worth_compiling = 200;
    static constexpr std::size_t capacity = 4096;

    std::unordered_set<std::uint64_t> statements_;
    std::unordered_map<std::uint64_t, int> groups_;
    std::size_t allowed_ = 0;
};

} // namespace kiln::detail
