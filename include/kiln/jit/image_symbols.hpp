#pragma once

#include <kiln/core/error.hpp>

#include <cxxabi.h>
#include <elf.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

namespace kiln::detail {

/// What a cubin, a fatbin or PTX defines. Reading it also proves that it is whole, which the driver cannot:
/// it takes an image without a length.
class image_symbols {
public:
    /// Symbols, as the driver wants them.
    std::vector<std::string> kernels;
    /// The user's own `__device__` and `__constant__` variables.
    std::vector<std::string> variables;
    bool has_writable_variables = false;
    /// False for a fatbin, whose contents only the driver can read.
    bool are_listed = true;

    explicit image_symbols(std::string_view image) {
        if (image.starts_with(ELFMAG))
            read_cubin(image);
        else if (image.starts_with("\x50\xed\x55\xba"))
            read_fatbin(image);
        else
            read_ptx(image.substr(0, image.find('\0')));
    }

    /// A symbol as the source names it: "ns::scale<float>" for "_ZN2ns5scaleIfEEvPT_".
    static std::string readable(const std::string& symbol) {
        if (!symbol.starts_with("_Z")) return symbol;
        const std::unique_ptr<char, decltype(&std::free)> demangled{
            abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free};
        if (!demangled) return symbol;
        std::string_view name = demangled.get();
        if (name.starts_with("void ")) name.remove_prefix(5);
        for (int depth = 0; !name.empty() && (depth > 0 || name.ends_with(')'));) {
            depth += static_cast<int>(name.back() == ')') - static_cast<int>(name.back() == '(');
            name.remove_suffix(1);
        }
        return std::string{name};
    }

    [[noreturn]] static void refuse(std::string_view cause) {
        throw value_error("kernel_module::from_binary: " + std::string{cause} +
                          "; pass all the bytes of binary(), or of a cubin, a fatbin or PTX");
    }

private:
    static std::string_view part_of(std::string_view image, std::uint64_t offset, std::uint64_t bytes) {
        if (offset > image.size() || bytes > image.size() - offset) refuse("the binary is cut short");
        return image.substr(offset, bytes);
    }

    template <class T>
    static T record_at(std::string_view table, std::uint64_t index) {
        T value{};
        std::memcpy(&value, part_of(table, index * sizeof value, sizeof value).data(), sizeof value);
        return value;
    }

    static std::string text_at(std::string_view strings, std::uint64_t offset) {
        part_of(strings, offset, 1);
        return std::string{strings.substr(offset, strings.find('\0', offset) - offset)};
    }

    /// NVRTC emits every constant of an included header as a variable, used or not.
    static bool is_toolkits(const std::string& symbol) {
        const std::string whole = readable(symbol);
        std::string_view name = whole;
        if (name.starts_with("_INTERNAL_")) name.remove_prefix(std::min(name.find("::") + 2, name.size()));
        constexpr std::array starts{"__",          "cuda::std::",          "cuda::__",
                                    "cuda::ptx::", "cuda::device::",       "cub::",
                                    "thrust::",    "cooperative_groups::", "nv::target::",
                                    "nvcuda::",    "precalc_xorwow_",      "mrg32k3aM",
                                    "cudartError"};
        return std::any_of(starts.begin(), starts.end(),
                           [&](const char* start) { return name.starts_with(start); });
    }

    void add_variable(std::string symbol, bool is_writable) {
        // The compiler's own: string literals, and the tables of mathematical functions.
        if (symbol.starts_with('$') || is_toolkits(symbol)) return;
        variables.push_back(std::move(symbol));
        has_writable_variables = has_writable_variables || is_writable;
    }

    void read_cubin(std::string_view image) {
        const auto header = record_at<Elf64_Ehdr>(image, 0);
        if (header.e_machine != EM_CUDA) refuse("the binary is not for a GPU");
        part_of(image, header.e_phoff, std::uint64_t{header.e_phnum} * header.e_phentsize);
        const std::string_view table = part_of(image, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
        const auto section = [&](std::uint64_t index) { return record_at<Elf64_Shdr>(table, index); };
        const auto contents = [&](const Elf64_Shdr& of) { return part_of(image, of.sh_offset, of.sh_size); };

        for (std::uint64_t i = 0; i < header.e_shnum; ++i) {
            if (section(i).sh_type == SHT_PROGBITS) contents(section(i));
            if (section(i).sh_type != SHT_SYMTAB) continue;
            const std::string_view symbols = contents(section(i));
            for (std::uint64_t j = 0; j < symbols.size() / sizeof(Elf64_Sym); ++j) {
                const auto symbol = record_at<Elf64_Sym>(symbols, j);
                if (symbol.st_shndx >= header.e_shnum) continue;
                add_symbol(symbol, text_at(contents(section(section(i).sh_link)), symbol.st_name),
                           text_at(contents(section(header.e_shstrndx)), section(symbol.st_shndx).sh_name));
            }
        }
    }

    void add_symbol(const Elf64_Sym& symbol, std::string name, std::string_view section) {
        constexpr unsigned is_entry = 0x10;
        const unsigned type = ELF64_ST_TYPE(symbol.st_info);
        const bool is_global = section.starts_with(".nv.global");
        // The device runtime brings kernels of its own.
        if (name.find("_cuda_device_runtime_cu_") != std::string::npos) return;
        if (type == STT_FUNC && (symbol.st_other & is_entry) != 0)
            kernels.push_back(std::move(name));
        else if (type == STT_OBJECT && (is_global || section == ".nv.constant3"))
            add_variable(std::move(name), is_global);
    }

    void read_fatbin(std::string_view image) {
        struct fatbin_header {
            std::uint32_t magic;
            std::uint16_t version;
            std::uint16_t header_bytes;
            std::uint64_t content_bytes;
        };
        const auto header = record_at<fatbin_header>(image, 0);
        part_of(image, header.header_bytes, header.content_bytes);
        are_listed = false;
        has_writable_variables = true;
    }

    void read_ptx(std::string_view text) {
        if (text.find(".target ") == std::string_view::npos) refuse("these bytes are no GPU code");
        while (!text.empty()) {
            std::string_view line = text.substr(0, text.find('\n'));
            text.remove_prefix(std::min(line.size() + 1, text.size()));
            if (!line.starts_with('.')) continue;
            constexpr std::string_view managed = ".attribute(.managed)";
            const std::size_t attribute = line.find(managed);
            const std::size_t past = attribute == std::string_view::npos ? 0 : attribute + managed.size();
            line = line.substr(0, line.find_first_of("([=;", past));
            line = line.substr(0, line.find_last_not_of(' ') + 1);
            const auto has = [&](std::string_view word) { return line.find(word) != std::string_view::npos; };
            std::string name{line.substr(line.rfind(' ') + 1)};
            if (has(".entry "))
                kernels.push_back(std::move(name));
            else if (has(".global ") || has(".const "))
                add_variable(std::move(name), has(".global "));
        }
    }
};

} // namespace kiln::detail
