#pragma once

#include <kiln/core/callback.hpp>
#include <kiln/plan/assignment.hpp>
#include <kiln/rewrite/equal_terms.hpp>
#include <kiln/rewrite/rules.hpp>

namespace kiln::detail {

/// Rewrites a statement's values in one walk from the leaves up: it merges equal terms, and tries the rules
/// on each. The user's nodes stay as they are. It keeps its buffers, so a warm walk allocates nothing.
class simplifier {
public:
    /// These two return what lives until `clear`.
    std::span<const assignment> rewrite(std::span<const assignment> statement, const fold_policy& folds) {
        merge_safely(statement.size(), [&] {
            for (const assignment& each : statement)
                statement_.push_back({each.target, walk(const_cast<node&>(*each.value), folds)});
        });
        return statement_;
    }
    std::span<const node_ptr> rewrite(std::span<const node_ptr> values, const fold_policy& folds) {
        merge_safely(values.size(), [&] {
            for (const node_ptr& each : values) values_.push_back(node_ptr::share(walk(*each, folds)));
        });
        return values_;
    }

    /// The names of the rules that changed something.
    std::vector<std::string_view> fired() const {
        std::vector<std::string_view> names;
        if (has_merged_) names.emplace_back("equal terms");
        for (std::size_t i = 0; i < rewrite_rules.size(); ++i) {
            if (has_fired_[i]) names.push_back(rewrite_rules[i].name);
        }
        return names;
    }

    void clear() {
        rewritten_.clear();
        terms_.restart(equal_terms::any_distance);
        path_.clear();
        statement_.clear();
        values_.clear();
        made_.clear();
        has_merged_ = false;
        has_fired_ = {};
    }

private:
    struct visit {
        node* original;
        std::size_t done = 0;
        std::array<node*, max_arity> operands{};
    };

    /// Between the kernels of a long formula, a merged term waits in a temporary until its last use. So there
    /// only neighbours are merged, and few wait at once.
    void merge_safely(std::size_t results, callback<> walk_all) {
        walk_all();
        if (!has_merged_ || terms_.would_fit_one_kernel(results)) return;
        constexpr std::size_t neighbourhood = 32;
        clear();
        terms_.restart(neighbourhood);
        walk_all();
    }

    /// Null if the node's operands must be walked first.
    node* known(node& original) {
        if (original.as<scalar_value>()) return &original;
        if (node* const* found = rewritten_.find(&original)) return *found;
        if (original.arity > 0) return nullptr;
        node* first = first_like(original);
        rewritten_.insert(&original, 0, first);
        return first;
    }

    node* walk(node& root, const fold_policy& folds) {
        node* result = known(root);
        if (!result) path_.push_back({&root});
        while (!path_.empty()) {
            visit& top = path_.back();
            if (top.done < top.original->arity) {
                node* next = top.original->operands[top.done];
                if (node* operand = known(*next))
                    top.operands[top.done++] = operand;
                else
                    path_.push_back({next});
                continue;
            }
            result = first_like(*after_rules(*with_operands(top), folds));
            rewritten_.insert(top.original, 0, result);
            path_.pop_back();
            if (!path_.empty()) path_.back().operands[path_.back().done++] = result;
        }
        return result;
    }

    node* first_like(node& term) {
        node* first = terms_.first_like(term);
        has_merged_ = has_merged_ || first != &term;
        return first;
    }

    node* with_operands(const visit& whole) {
        node& original = *whole.original;
        if (std::equal(original.inputs().begin(), original.inputs().end(), whole.operands.begin()))
            return &original;
        node& made = *made_.emplace_back(without_operands(original));
        for (std::size_t i = 0; i < original.arity; ++i)
            attach("rewrite", made, node_ptr::share(whole.operands[i]));
        return &made;
    }

    node* after_rules(node& term, const fold_policy& folds) {
        const bool is_real = term.type == dtype::f32 || term.type == dtype::f64;
        if (!is_real || term.operands[0]->size == 0) return &term;
        for (std::size_t i = 0; i < rewrite_rules.size(); ++i) {
            if (term.arity != rewrite_rules[i].arity) continue;
            if (node_ptr better = rewrite_rules[i].apply(term, folds)) {
                has_fired_[i] = true;
                return made_.emplace_back(std::move(better)).get();
            }
        }
        return &term;
    }

    node_table<node*> rewritten_;
    equal_terms terms_;
    std::vector<visit> path_;
    std::vector<assignment> statement_;
    std::vector<node_ptr> values_;
    std::vector<node_ptr> made_;
    bool has_merged_ = false;
    std::array<bool, rewrite_rules.size()> has_fired_{};
};

} // namespace kiln::detail
