#pragma once

#include <kiln/core/config.hpp>
#include <kiln/jit/kernel_module.hpp>
#include <kiln/jit/module_state.hpp>

namespace kiln {
namespace detail {

inline context_state& context_for_module() {
    return current_gpu("kernel_module",
                       "cannot run CUDA C++; kiln::elementwise with a host lambda works there");
}

inline void check_texts(const program_source& source) {
    // NVRTC would stop reading at one, and compile something else.
    const auto refuse_nul = [](std::string_view what, const std::string& text) {
        if (text.find('\0') != std::string::npos)
            throw value_error(fmt::format("kernel_module: {} holds a NUL character", what));
    };
    refuse_nul("the source", source.text);
    for (const std::string& option : source.options) refuse_nul("an option", option);
    for (const module_header& header : source.headers) {
        module_state::check_name(header.name);
        refuse_nul(header.name, header.text);
    }
    for (const std::string& name : source.templates) module_state::check_name(name);
}

inline std::shared_ptr<module_state> compile_module(program_source source) {
    check_texts(source);
    return std::make_shared<module_state>(context_for_module(), std::move(source));
}

inline std::shared_ptr<const link_input> compile_part(program_source source) {
    check_texts(source);
    if (!is_relocatable(source)) source.options.emplace_back("-rdc=true");
    return from_caches(context_for_module(), source, [&](const std::string& binary) {
        return std::make_shared<const link_input>(source.file_name, binary);
    });
}

} // namespace detail

KILN_API kernel_module::kernel_module(std::string_view source, const std::vector<std::string>& options,
                                      const module_extras& extras)
    : state_(detail::compile_module(
          {"module.cu", std::string{source}, options, extras.headers, extras.templates})) {}

KILN_API kernel_module kernel_module::from_file(const std::string& path,
                                                const std::vector<std::string>& options,
                                                const module_extras& extras) {
    detail::input_file source{"kernel_module::from_file", path};
    return kernel_module{
        detail::compile_module({path, source.read_rest(), options, extras.headers, extras.templates})};
}

KILN_API kernel_module kernel_module::load(std::string_view binary) {
    return kernel_module{std::make_shared<detail::module_state>(detail::context_for_module(), binary)};
}

KILN_API kernel_module kernel_module::link(const std::vector<part>& parts) {
    if (parts.empty()) throw value_error("kernel_module::link: there are no parts; give at least one");
    std::vector<const detail::link_input*> inputs;
    inputs.reserve(parts.size());
    for (const part& each : parts) inputs.push_back(each.code_.get());
    return load(detail::loaded_module::linked(detail::context_for_module(), inputs));
}

KILN_API kernel kernel_module::kernel(std::string_view name) const {
    return kiln::kernel{state_->kernel(name)};
}

KILN_API detail::storage_ptr kernel_module::find_global(std::string_view name,
                                                        std::size_t element_bytes) const {
    return state_->global(name, element_bytes);
}

KILN_API std::string kernel_module::binary() const { return state_->binary(); }

KILN_API context kernel_module::context() const noexcept { return kiln::context{state_->context}; }

KILN_API kernel_module::part::part(std::string_view source, const std::vector<std::string>& options,
                                   const module_extras& extras)
    : code_(
          detail::compile_part({"part.cu", std::string{source}, options, extras.headers, extras.templates})) {
}

KILN_API kernel_module::part kernel_module::part::from_file(const std::string& path,
                                                            const std::vector<std::string>& options,
                                                            const module_extras& extras) {
    detail::input_file file{"kernel_module::part::from_file", path};
    const std::string contents = file.read_rest();
    for (const char* ending : {".cubin", ".ptx", ".fatbin", ".o", ".a"}) {
        if (path.ends_with(ending)) return load(path, contents);
    }
    return part{detail::compile_part({path, contents, options, extras.headers, extras.templates})};
}

KILN_API kernel_module::part kernel_module::part::load(const std::string& name, std::string_view binary) {
    return part{std::make_shared<const detail::link_input>(name, binary)};
}

KILN_API std::string kernel_module::part::binary() const { return detail::pack_module(code_->program); }

} // namespace kiln
