#pragma once

#include <kiln/plan/assignment.hpp>
#include <kiln/plan/node_table.hpp>
#include <kiln/plan/overlap.hpp>

namespace kiln::detail {

/// Knows which of a statement's values read each array, and so which targets must wait for all of them.
class readers {
public:
    void find(std::span<const assignment> statement) {
        statement_ = statement;
        places_.clear();
        met_.clear();
        arrays_.clear();
        for (std::size_t i = 0; i < statement.size(); ++i) mark(*statement[i].value, i);
    }

    /// Whether no other assignment reads or writes what this one writes.
    bool has_target_to_itself(std::size_t index) const {
        const node& target = *statement_[index].target;
        for (std::size_t other = 0; other < statement_.size(); ++other) {
            if (other != index && may_overlap(target, *statement_[other].target)) return false;
        }
        return std::none_of(arrays_.begin(), arrays_.end(), [&](std::size_t place) {
            return met_[place].reader != index && may_overlap(target, *met_[place].value);
        });
    }

private:
    static constexpr std::size_t several = ~std::size_t{0};

    struct met_node {
        const node* value;
        std::size_t reader;
    };

    /// A node is entered at most twice: by its first reader, and by its second.
    void mark(const node& root, std::size_t reader) {
        for (work_.assign(1, &root); !work_.empty();) {
            const node* next = work_.back();
            work_.pop_back();
            if (const std::size_t* place = places_.find(next)) {
                std::size_t& known = met_[*place].reader;
                if (known == reader || known == several) continue;
                known = several;
            } else {
                if (is_in_memory(*next)) arrays_.push_back(met_.size());
                places_.insert(next, 0, met_.size());
                met_.push_back({next, reader});
            }
            work_.insert(work_.end(), next->inputs().begin(), next->inputs().end());
        }
    }

    std::span<const assignment> statement_;
    node_table<std::size_t> places_;
    std::vector<met_node> met_;
    std::vector<std::size_t> arrays_;
    std::vector<const node*> work_;
};

} // namespace kiln::detail
