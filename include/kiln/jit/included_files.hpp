#pragma once

#include <kiln/jit/compiler.hpp>
#include <kiln/jit/standard_headers.hpp>

#include <optional>
#include <set>

namespace kiln::detail {

/// Finds the files that a program may include, so that a change in one recompiles it. NVRTC does not report
/// them. It errs towards too many: it ignores #if, and takes every match of a name, not only the first.
class included_files {
public:
    /// A line for each file, without its path, so that a cache serves another machine too. Nothing if an
    /// #include names a macro, which cannot be followed.
    static std::optional<std::string> digest(const program_source& program) {
        included_files found{program};
        return found.is_complete_ ? std::optional{std::move(found.digest_)} : std::nullopt;
    }

    /// NVRTC prefers a header in memory to any file, so this leaves out those that the user has a header for.
    static program_source with_standard_headers(program_source program) {
        included_files found{program};
        for (const module_header& header : standard_headers()) {
            found.follow(header.name, folder_of(program.file_name));
            if (!found.own_names_.contains(header.name)) program.headers.push_back(header);
        }
        return program;
    }

private:
    explicit included_files(const program_source& program) {
        const std::string home = folder_of(program.file_name);
        folders_ = values_of(program.options, {"--include-path", "-I"});
        // The toolkit's headers change only with NVRTC, and are many.
        std::erase_if(folders_, [](const std::string& folder) {
            return is_toolkit_folder(folder) ||
                   (folder.ends_with("/cccl") && is_toolkit_folder(folder + "/.."));
        });
        folders_.push_back(home);
        for (const std::string& name : values_of(program.options, {"--pre-include", "-include"}))
            follow(name, ".");
        scan(program.text, home);
        for (const module_header& header : program.headers) {
            own_names_.insert(header.name);
            scan(header.text, home);
        }
    }

    static std::string_view without(std::string_view text, const char* leading) {
        return text.substr(std::min(text.find_first_not_of(leading), text.size()));
    }

    /// NVRTC takes "-Ix", "-I=x", "-I x", and "-I" followed by "x".
    static std::vector<std::string> values_of(const std::vector<std::string>& options,
                                              std::initializer_list<std::string_view> names) {
        std::vector<std::string> values;
        for (std::size_t i = 0; i < options.size(); ++i) {
            const std::string_view option = without(options[i], " ");
            for (const std::string_view name : names) {
                if (!option.starts_with(name)) continue;
                const std::string_view value = without(option.substr(name.size()), "= ");
                values.emplace_back(value.empty() && i + 1 < options.size() ? options[i + 1] : value);
            }
        }
        return values;
    }

    void scan(std::string_view text, const std::string& folder) {
        constexpr std::string_view directive = "include";
        for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
            end = std::min(text.find('\n', start), text.size());
            std::string_view line = without(text.substr(start, end - start), " \t");
            if (!line.starts_with('#')) continue;
            line = without(line.substr(1), " \t");
            if (!line.starts_with(directive)) continue;
            line = without(line.substr(directive.size()), " \t");
            if (line.starts_with('"') || line.starts_with('<'))
                follow(std::string{line.substr(1, line.find_first_of("\">", 1) - 1)}, folder);
            else
                is_complete_ = false;
        }
    }

    void follow(const std::string& name, const std::string& includers_folder) {
        if (name.starts_with('/')) return add(name, name);
        for (const module_header& header : standard_headers()) {
            if (header.name == name)
                digest_ += fmt::format("standard {:016x} {}\n", stable_hash(header.text), name);
        }
        add(name, includers_folder + '/' + name);
        for (const std::string& folder : folders_) add(name, fmt::format("{}/{}", folder, name));
    }

    void add(const std::string& name, const std::string& path) {
        struct stat status {};
        if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
        own_names_.insert(name);
        if (!seen_.emplace(status.st_dev, status.st_ino).second) return;
        input_file header{"kernel_module", path};
        const std::string text = header.read_rest();
        digest_ += fmt::format("file {} {:016x} {}\n", text.size(), stable_hash(text), name);
        scan(text, folder_of(path));
    }

    std::vector<std::string> folders_;
    std::set<std::pair<dev_t, ino_t>> seen_;
    std::set<std::string> own_names_;
    std::string digest_;
    bool is_complete_ = true;
};

} // namespace kiln::detail
