#pragma once

#include <kiln/core/dtype.hpp>
#include <kiln/core/error.hpp>
#include <kiln/core/format.hpp>
#include <kiln/core/promotion.hpp>

#include <dlfcn.h>

#include <array>
#include <span>

namespace kiln::detail {

/// A routine of BLAS's or LAPACK's kind: a function for each of float, double and their complex numbers.
template <class Signature>
struct routine_by_type {
    std::array<Signature*, 4> functions;

    Signature* operator[](dtype type) const {
        return functions[(kind_of(type) == kind::complex ? 2U : 0U) +
                         (real_part_of(type) == dtype::f64 ? 1U : 0U)];
    }
};

/// An optional library, opened for good. A table of functions derives from it.
class opened_library {
public:
    /// Takes the first of the paths that opens.
    opened_library(std::string_view title, std::string package, std::span<const std::string> paths)
        : title_(title), package_(std::move(package)) {
        std::string attempts;
        for (const std::string& path : paths) {
            handle_ = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
            if (handle_) return;
            attempts += fmt::format("\n  {}", ::dlerror());
        }
        throw unsupported(
            fmt::format("{} was not found. Install {}, or add the folder of {} to LD_LIBRARY_PATH. Tried:{}",
                        title_, package_, paths[0], attempts));
    }

protected:
    std::string_view title() const { return title_; }

    template <class Function>
    Function find_if_present(const char* name) const {
        return reinterpret_cast<Function>(::dlsym(handle_, name));
    }

    template <class Function>
    Function find(const char* name) const {
        if (const auto found = find_if_present<Function>(name)) return found;
        throw unsupported(
            fmt::format("{} lacks {}; install the newest release of {}", title_, name, package_));
    }

    /// Each name has one of the `letters` between a prefix and a stem.
    template <class Routine>
    Routine find_by_type(std::string_view prefix, std::string_view letters, std::string_view stem,
                         std::string_view complex_stem = {}) const {
        Routine found{};
        for (std::size_t i = 0; i < found.functions.size(); ++i) {
            const std::string name = fmt::format("{}{}{}", prefix, letters[i],
                                                 i < 2 || complex_stem.empty() ? stem : complex_stem);
            found.functions[i] = find<typename decltype(found.functions)::value_type>(name.c_str());
        }
        return found;
    }

private:
    std::string_view title_;
    std::string package_;
    void* handle_ = nullptr;
};

/// Whether `open` finds its library. Ask only once, since a search that fails is slow.
bool is_installed(auto open) {
    try {
        open();
        return true;
    } catch (const unsupported&) {
        return false;
    }
}

} // namespace kiln::detail
