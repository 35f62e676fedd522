#include "support/check.hpp"
#include "support/records.hpp"
#include "support/scratch_folder.hpp"

#include <kiln/npz.hpp>
#include <kiln/safetensors.hpp>

#include <sys/resource.h>

#include <csignal>
#include <thread>

using namespace kiln;
using namespace testing;

namespace {

enum class file_format : std::uint8_t { stored, deflated, safetensors };

void save_as(file_format format, const std::filesystem::path& path, const std::vector<named_array>& arrays) {
    if (format == file_format::safetensors) return save_safetensors(path, arrays);
    save_npz(path, arrays, {.compressed = format == file_format::deflated});
}

array_file load_as(file_format format, const std::filesystem::path& path) {
    return format == file_format::safetensors ? load_safetensors(path) : load_npz(path);
}

struct several_arrays {
    scratch_folder folder;
    std::filesystem::path path = folder / "mes données";

    array_file with_header(const std::string& header, std::size_t data_bytes = 8) const {
        const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{header.size()});
        return load_safetensors(
            write_file(path, std::string{length.data(), 8} + header + std::string(data_bytes, '\0')));
    }

    /// Gives the only member other sizes in the index.
    static void claim(std::string& zip, std::uint32_t size, std::optional<std::uint32_t> packed_size = {}) {
        const std::size_t entry = zip.rfind("PK\1\2");
        std::memcpy(&zip[entry + 24], &size, 4);
        if (packed_size) std::memcpy(&zip[entry + 20], &*packed_size, 4);
    }
};

#define EACH_FORMAT GENERATE(file_format::stored, file_format::deflated, file_format::safetensors)

/// These two follow python_files.py.
std::vector<std::string> odd_names() {
    return {"",
            "a/b",
            "../up",
            "/root",
            "x.npy",
            "with space",
            "données/重み",
            "q\"\\\n",
            "bell\a",
            "ends/",
            std::string(5000, 'n')};
}

std::filesystem::path python_folder() {
    const char* folder = std::getenv("KILN_PYTHON_FILES");
    REQUIRE(folder);
    return folder;
}

/// Checks Python's file, and gives the same arrays, made here.
template <class Lacking>
std::vector<named_array> check_every_kind(const array_file& file) {
    std::vector<named_array> arrays;
    const auto check = [&]<class T>(const std::string& name, const gpu_array<T>& expected) {
        INFO(name);
        CHECK(file.type(name) == name_of(detail::dtype_of<T>));
        CHECK(file.shape(name) == expected.shape());
        const gpu_array<T> loaded = file.get<T>(name);
        CHECK((loaded.shape() == expected.shape() && loaded.to_vector() == expected.to_vector()));
        arrays.emplace_back(name, expected);
    };
    for_each_type<all_kinds>([&]<class T>(T) {
        if constexpr (!std::same_as<T, Lacking>) {
            std::vector<T> values(24);
            for (unsigned i = 0; i < 24; ++i) values[i] = static_cast<T>(static_cast<float>(i));
            check(std::string{name_of(detail::dtype_of<T>)}, to_gpu(values, {2, 3, 4}));
        }
    });
    for (int i = 0; const std::string& name : odd_names()) check(name, to_gpu({i++}));
    check("rank 0", full({}, 2.5));
    check("empty", zeros<float>({3, 0}));
    check("many pieces", counting({1'500'000}));
    CHECK(file.names().size() == arrays.size());
    return arrays;
}

} // namespace

TEST_CASE("Python's files are read, and others written for it", "[.][python]") {
    const std::filesystem::path folder = python_folder();
    save_npz(folder / "kiln_stored.npz", check_every_kind<bfloat16>(load_npz(folder / "stored.npz")));
    save_npz(folder / "kiln_deflated.npz", check_every_kind<bfloat16>(load_npz(folder / "deflated.npz")),
             {.compressed = true});
    const array_file tensors = load_safetensors(folder / "all.safetensors");
    save_safetensors(folder / "kiln.safetensors", check_every_kind<std::complex<double>>(tensors),
                     tensors.metadata());
    CHECK(tensors.get<double>("many pieces").to_vector() == counting<double>({1'500'000}).to_vector());

    const array_file odd = load_npz(folder / "odd.npz");
    for (const char* name : {"arr_0", "arr_1"}) CHECK_ELEMENTS(odd.get<float>(name), 0, 1, 2, 3, 4, 5);
    CHECK(odd.get<float>("zeros").to_vector() == std::vector<float>(5 << 20));
    CHECK_REFUSED(io_error, "member 'text': its element type '<U1'", odd.get<float>("text"));
    CHECK_REFUSED(io_error, "member 'objects': it holds pickled", odd.shape("objects"));

    CHECK(load_npz(folder / "none.npz").names().empty());
    CHECK(load_safetensors(folder / "none.safetensors").names().empty());
    save_npz(folder / "kiln_none.npz", {});
    save_safetensors(folder / "kiln_none.safetensors", {});
}

TEST_CASE("a member of over 4 GiB comes from Python and goes back", "[.][large_python]") {
    const std::filesystem::path given = *std::filesystem::directory_iterator{python_folder()};
    const file_format format = given.extension() != ".npz"            ? file_format::safetensors
                               : contains(given.native(), "deflated") ? file_format::deflated
                                                                      : file_format::stored;
    const array_file file = load_as(format, given);
    const auto large = file.get<std::int64_t>("large");
    CHECK(large(-1).item() == ((1 << 29) + 4) >> (format == file_format::deflated ? 20 : 0));
    save_as(format, python_folder() / ("kiln_" + given.filename().native()),
            {{"large", large}, {"rest", file.get<int>("rest")}});
}

TEST_CASE_METHOD(several_arrays, "views and expressions are saved, and members convert as they load") {
    const file_format format = EACH_FORMAT;
    const auto x = counting({2, 3});
    save_as(format, path, {{"a", transpose(x)}, {"b", x(1) * 100}, {"c", full({}, 1.5F)}});
    const array_file file = load_as(format, path);
    CHECK(file.names() == std::vector<std::string>{"a", "b", "c"});
    CHECK((file.contains("a") && !file.contains("a.npy") && file.metadata().empty()));
    CHECK(file.shape("a") == shape{3, 2});
    CHECK_ELEMENTS(file.get<double>("a"), 0, 3, 1, 4, 2, 5);
    CHECK_REFUSED(value_error, "member 'b' holds the int32 value 300, which does not fit int8",
                  file.get<std::int8_t>("b"));
    CHECK_REFUSED(value_error, "member 'c' holds float32, which does not convert to int32",
                  file.get<int>("c"));
    CHECK_REFUSED(io_error, "mes données': it has no member 'd?'; it has 'a', 'b', 'c'",
                  file.get<int>("d\x1b"));

    // An open file outlives its name.
    save_as(format, path, {{"b", x}});
    CHECK_ELEMENTS(file.get<int>("b"), 300, 400, 500);
}

TEST_CASE_METHOD(several_arrays,
                 "threads read members of many pieces from one file, which opening leaves alone") {
    const file_format format = GENERATE(file_format::stored, file_format::safetensors);
    const std::vector<int> values = counting({1'200'001}).to_vector();
    save_as(format, path, {{"x", to_gpu(values)}});
    const std::uint64_t allocations = stats().driver_allocations;
    const array_file file = load_as(format, path);
    CHECK(file.shape("x") == shape{1'200'001});
    CHECK(stats().driver_allocations == allocations);

    std::vector<std::int64_t> widened;
    std::thread other{[&] { widened = file.get<std::int64_t>("x").to_vector(); }};
    const std::vector<int> same = file.get<int>("x").to_vector();
    other.join();
    CHECK((same == values && std::ranges::equal(widened, values)));

    save_as(format, folder / "narrow", {{"x", astype<half>(to_gpu(values) % 2000)}});
    CHECK(all_of(load_as(format, folder / "narrow").get<float>("x") == to_gpu(values) % 2000).item());

    std::filesystem::resize_file(path, 3'000'000);
    CHECK_REFUSED(io_error, "member 'x': ", file.get<int>("x"));
}

TEST_CASE_METHOD(several_arrays,
                 "a file that is cut or changed anywhere is refused, or gives its own values") {
    const file_format format = EACH_FORMAT;
    save_as(format, path, {{"x", to_gpu({1, 2, 3})}});
    const std::string intact = read_file(path);
    const auto load = [&](const std::string& bytes) {
        return load_as(format, write_file(path, bytes)).get<int>("x");
    };
    for (std::size_t length = 0; length < intact.size(); ++length)
        CHECK_REFUSED(io_error, "mes données", load(intact.substr(0, length)));

    // Safetensors has no checksum for its elements.
    for (std::size_t at = 0; at < intact.size() - (format == file_format::safetensors ? 12 : 0); ++at) {
        for (const unsigned bits : {0x02U, 0xc0U}) {
            std::string changed = intact;
            changed[at] = static_cast<char>(static_cast<unsigned char>(changed[at]) ^ bits);
            INFO("byte " << at << " ^ " << bits);
            try {
                const std::vector<int> loaded = load(changed).to_vector();
                CHECK(loaded == std::vector{1, 2, 3});
            } catch (const io_error& refusal) {
                CHECK(contains(refusal.what(), "mes données"));
            }
        }
    }
}

TEST_CASE_METHOD(several_arrays, "an .npz that lies is refused before its array is allocated") {
    save_npz(path, {{"x", full(1000, std::uint8_t{7})}});
    const std::string stored = read_file(path);
    const auto load = [&](const std::string& bytes) {
        return load_npz(write_file(path, bytes)).get<std::uint8_t>("x");
    };
    std::string zip = stored;
    zip[500] = 8;
    CHECK_REFUSED(io_error, "member 'x': it is damaged (its CRC checksum is wrong)", load(zip));

    // Noise that deflating leaves as it is, under a header that claims a hundred times as much.
    constexpr std::uint32_t claimed = 20'000'000;
    std::vector<std::uint8_t> noise(claimed / 100);
    std::ranges::generate(noise,
                          [state = 1U]() mutable { return (state = state * 1664525U + 1013904223U) >> 24U; });
    const std::string header = detail::write_npy_header(detail::dtype::u8, {claimed});
    const std::string member = header + std::string{noise.begin(), noise.end()};
    zip_t* archive = zip_open(path.c_str(), ZIP_TRUNCATE, nullptr);
    zip_file_add(archive, "x.npy", zip_source_buffer(archive, member.data(), member.size(), 0), 0);
    zip_set_file_compression(archive, 0, ZIP_CM_DEFLATE, 1);
    REQUIRE(zip_close(archive) == 0);
    std::string deflated = read_file(path);

    const std::uint64_t allocations = stats().driver_allocations;
    claim(deflated, claimed + static_cast<std::uint32_t>(header.size()));
    CHECK_REFUSED(io_error, "member 'x': it ends after 200128 of its 20000128 bytes", load(deflated));
    claim(deflated, 4'000'000'000);
    CHECK_REFUSED(io_error, "bytes unpack to 4000000000", load(deflated));
    claim(zip = stored, 4'000'000'000, 4'000'000'000);
    CHECK_REFUSED(io_error, "member 'x': the index gives it 4000000000 bytes", load(zip));
    (zip = stored).replace(stored.find("(1000,)"), 7, "(9999,)");
    CHECK_REFUSED(io_error, "member 'x': the file ends too early: shape (9999,)", load(zip));
    (zip = stored).replace(stored.find("(1000,)"), 7, "(0100,)");
    CHECK_REFUSED(io_error, "needs 100 bytes, and 1000 are there", load(zip));
    CHECK(stats().driver_allocations == allocations);
}

TEST_CASE_METHOD(several_arrays, "a safetensors header that lies is refused as the file opens") {
    const auto entry = [](std::string_view name, std::string_view extents, std::string_view offsets,
                          std::string_view type = "F32") {
        return fmt::format(R"("{}":{{"dtype":"{}","shape":{},"data_offsets":{}}})", name, type, extents,
                           offsets);
    };
    const std::string first = entry("a", "[1]", "[0,4]") + ',';
    for (const auto& [members, cause] : std::initializer_list<std::pair<std::string, const char*>>{
             {entry("a", "[3]", "[0,8]"), "member 'a': shape (3,) of float32 needs 12 bytes"},
             {entry("a", "[1000000000000]", "[0,4000000000000]"), "member 'a': the file ends too early"},
             {entry("a", "[4294967296,4294967296]", "[0,8]"), "too large"},
             {entry("a", "[18446744073709551615]", "[0,8]"), "too large"},
             {entry("a", "[-2]", "[0,8]"), "member 'a': its shape"},
             {entry("a", "[2.0]", "[0,8]"), "member 'a': its shape"},
             {entry("a", "[2]", "[8,0]"), "member 'a': its data_offsets"},
             {entry("a", "[2]", "[0]"), "member 'a': its data_offsets"},
             {entry("a", "[1]", "[0,4]"), "4 bytes at its end belong to no member"},
             {entry("a", "[1]", "[4,8]"), "member 'a': its data starts at offset 4"},
             {first + entry("b", "[2]", "[0,8]"), "member 'b': its data starts at offset 0"},
             {first + entry("a", "[1]", "[4,8]"), "member 'a': the header lists it twice"},
             {R"("a":{"shape":[2],"data_offsets":[0,8]})", "member 'a': it has no dtype"},
             {R"("a":5)", "member 'a': its entry"},
             {R"("a":{"shape":)" + std::string(100'000, '['), "member 'a': its entry"},
             {R"("__metadata__":{"a":1})", "its metadata is not"},
             {first + "\"\xff\":{}", "the header is damaged near member 'a'"}}) {
        const std::string header = '{' + members + '}';
        CHECK_REFUSED(io_error, cause, with_header(header));
    }
    CHECK_REFUSED(io_error, "not a JSON object", with_header("[]"));

    const array_file mixed = with_header(fmt::format(R"({{"__metadata__":null,{}{},{}}}  )", first,
                                                     entry("f8", "[3]", "[4,7]", "F8_E4M3"),
                                                     entry("deep", "[1,1,1,1,1,1,1,1,1]", "[7,8]", "U8")));
    CHECK_ELEMENTS(mixed.get<float>("a"), 0);
    CHECK_REFUSED(io_error, "member 'f8': its element type 'F8_E4M3'", mixed.get<float>("f8"));
    CHECK_REFUSED(io_error, "member 'deep': it has more than 8 axes", mixed.shape("deep"));

    std::filesystem::resize_file(write_file(path, {"\0\0\0\5\0\0\0\0", 8}), 1 << 30);
    CHECK_REFUSED(io_error, "the header is damaged", load_safetensors(path));
    std::filesystem::resize_file(write_file(path, {"\0\0\0\x20\0\0\0\0", 8}), 1 << 30);
    CHECK_REFUSED(io_error, "the limit is 100000000", load_safetensors(path));
}

TEST_CASE_METHOD(several_arrays, "a file of another format is named as such") {
    save_npy(path, to_gpu({1}));
    CHECK_REFUSED(io_error, "read it with load_npy", load_npz(path));
    CHECK_REFUSED(io_error, "read it with load_npy", load_safetensors(path));
    save_npz(path, {{"x", to_gpu({1})}});
    CHECK_REFUSED(io_error, "open it with load_npz", load_npy<int>(path));
    CHECK_REFUSED(io_error, "it is a zip archive", load_safetensors(path));
    write_file(path, "version https://git-lfs.github.com/spec/v1\n");
    CHECK_REFUSED(io_error, "Git LFS pointer", load_safetensors(path));
    CHECK_REFUSED(io_error, "it is not an .npz", load_npz(path));
    CHECK_REFUSED(io_error, "it is a directory", load_npz(folder.path()));
    CHECK_REFUSED(io_error, "No such file", load_safetensors(folder / "missing"));
}

TEST_CASE_METHOD(several_arrays, "a refused or failed save of several arrays leaves the old file whole") {
    namespace fs = std::filesystem;
    const file_format format = EACH_FORMAT;
    fs::permissions(write_file(path, "old"), fs::perms::owner_read | fs::perms::owner_write);
    const auto x = counting({100'000});
    CHECK_REFUSED(value_error, "two arrays are named 'x'", save_as(format, path, {{"x", x}, {"x", x}}));
    CHECK_REFUSED(value_error, "UTF-8", save_as(format, path, {{"x", x}, {"\xff", x}}));
    if (format == file_format::safetensors) {
        CHECK_REFUSED(value_error, "__metadata__", save_as(format, path, {{"__metadata__", x}}));
        CHECK_REFUSED(value_error, "'z' holds complex128",
                      save_as(format, path, {{"z", zeros<std::complex<double>>(1)}}));
    } else {
        CHECK_REFUSED(value_error, "NUL", save_as(format, path, {{std::string{"a\0b", 3}, x}}));
        CHECK_REFUSED(value_error, "'b' holds bfloat16", save_as(format, path, {{"b", zeros<bfloat16>(1)}}));
    }
    const auto too_large = broadcast_to(x, {1 << 30, 100'000});
    CHECK_THROWS_AS(save_as(format, path, {{"x", x}, {"y", too_large}}), out_of_memory);

    rlimit usual{};
    ::getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit tiny{1000, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    ::setrlimit(RLIMIT_FSIZE, &tiny);
    const std::string message = message_of<io_error>([&] { save_as(format, path, {{"x", x}}); });
    ::setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    CHECK(contains(message, "File too large"));
    CHECK((read_file(path) == "old" && folder.count() == 1));

    fs::create_symlink(path.filename(), folder / "link");
    save_as(format, folder / "link", {{"../x", x}});
    CHECK((fs::is_symlink(folder / "link") && folder.count() == 2));
    CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
    CHECK(load_as(format, path).shape("../x") == x.shape());
}
