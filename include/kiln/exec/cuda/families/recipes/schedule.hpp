#pragma once

#include <kiln/exec/cuda/families/recipes/recipe.hpp>
#include <kiln/exec/cuda/kernel/definition_writer.hpp>
#include <kiln/exec/cuda/kernel/schedule.hpp>

namespace kiln::detail::families::recipes {

/// The algorithm has chosen it, so the scheduler does not list this family.
class schedule final : public detail::schedule {
public:
    /// A program with no outputs stands for none.
    schedule(const recipe& algorithm, const kernel_form& chosen, const program& code)
        : detail::schedule(algorithm.name, code), algorithm_(algorithm), rows_(code.kept_size()),
          length_(code.reduced_size()) {
        form = chosen;
        blocks = algorithm.blocks;
    }

    void list_form(form_list add) const override {
        for (const recipe::constant& each : algorithm_.constants) add({}, each.value);
        for (const recipe::alias& each : algorithm_.types) add({}, static_cast<int>(each.type));
        add({}, algorithm_.combine ? algorithm_.combine->fingerprint : 0);
        add({}, algorithm_.part ? algorithm_.part->fingerprint() : 0);
    }

    void list_geometry(argument_list& list, bool) const override {
        list.numbers({{"rows", rows_}, {"length", length_}});
    }

    void list_job(argument_list& list) const {
        for (const job_member& each : algorithm_.job) each.list_in(list);
        if (algorithm_.part) algorithm_.part->list_job(list);
    }

    inline kernel_source write(const program& code) const override;

private:
    std::string own_text(std::string_view kernel_name, bool is_fed, definition_writer& definitions) const;

    const recipe& algorithm_;
    std::int64_t rows_;
    std::int64_t length_;
};

} // namespace kiln::detail::families::recipes
