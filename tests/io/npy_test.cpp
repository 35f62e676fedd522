#include "support/check.hpp"
#include "support/records.hpp"
#include "support/scratch_folder.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

using namespace kiln;
using namespace testing;
namespace fs = std::filesystem;

namespace {

struct npy_files {
    scratch_folder folder;
    fs::path path = folder / "données du jour.npy";

    static std::string by_numpy(const std::string& key) { return records("files").at(key).bytes; }

    static std::string with_header(std::string_view header, std::string_view data = {"\1\0\2\0", 4}) {
        return std::string{"\x93NUMPY\1\0", 8} + static_cast<char>(header.size() % 256) +
               static_cast<char>(header.size() / 256) + std::string{header} + std::string{data};
    }

    template <class T>
    gpu_array<T> load(std::string_view bytes) const {
        return load_npy<T>(write_file(path, bytes));
    }
};

} // namespace

TEST_CASE_METHOD(npy_files, "NumPy's files load in every type, byte order, element order and version") {
    int files = 0;
    for (const auto& [key, file] : records("files")) {
        if (!key.starts_with("block/")) continue;
        INFO(key);
        const auto loaded = load<std::complex<double>>(file.bytes);
        std::vector<std::complex<double>> expected(24);
        for (unsigned i = 0; i < 24; ++i) expected[i] = contains(key, "bool") ? i > 0 : i;
        CHECK(loaded.shape() == shape{2, 3, 4});
        CHECK(loaded.to_vector() == expected);
        ++files;
    }
    CHECK(files == 31);
    CHECK_ELEMENTS(load<std::complex<float>>(by_numpy("complex-big-endian")), {1, 2});
    CHECK(load<float>(by_numpy("zero-dimensional")).shape() == shape{});
    CHECK(load<float>(by_numpy("zero-dimensional")).item() == 2.5);
    CHECK(load<float>(by_numpy("empty")).shape() == shape{3, 0});
}

TEST_CASE_METHOD(npy_files, "a saved file has the bytes that NumPy writes") {
    for_each_type<all_kinds>([&]<class T>(T) {
        if constexpr (!std::same_as<T, bfloat16>) {
            const std::string expected = by_numpy(fmt::format("block/{}", name_of(detail::dtype_of<T>)));
            save_npy(folder / "saved.npy", load<T>(expected));
            CHECK(read_file(folder / "saved.npy") == expected);
        }
    });
    save_npy(path, full({}, 2.5));
    CHECK(read_file(path) == by_numpy("zero-dimensional"));
    save_npy(path, zeros<float>({3, 0}));
    CHECK(read_file(path) == by_numpy("empty"));

    const auto large = transpose(counting({1100, 1000})) + 1;
    save_npy(path, large);
    CHECK(all_of(load_npy<std::int64_t>(path) == large).item());
}

TEST_CASE_METHOD(npy_files, "a header may have any key order, quotes and padding") {
    for (const std::string& header :
         {std::string{R"({"shape":(2L,),"fortran_order":True,"descr":"=i2"})"},
          std::string{"{ 'descr' : '<i2' ,\n'fortran_order' : False , 'shape' : ( 1 , 2 , ) , }"} +
              std::string(5001, ' ')}) {
        CHECK_ELEMENTS(load<int>(with_header(header)), 1, 2);
    }
    CHECK(sum(load<bool>(with_header("{'descr':'|b1','fortran_order':False,'shape':(4,)}"))).item() == 2);
}

TEST_CASE_METHOD(npy_files, "a file of another kind is refused with its cause") {
    for (const auto& [key, cause] : {std::pair{"objects", "pickled Python objects"},
                                     {"records", "structured type"},
                                     {"strings", "'<U2'"},
                                     {"nine-axes", "more than 8 axes"},
                                     {"npz", ".npz"},
                                     {"pickle", "Python pickle"},
                                     {"csv", "CSV"}}) {
        const std::string bytes = by_numpy(key);
        CHECK_REFUSED(io_error, cause, load<float>(bytes));
    }
    CHECK_REFUSED(io_error, "version is 4.0", load<float>({"\x93NUMPY\4\0\0\0", 10}));
    CHECK_REFUSED(io_error, "missing.npy': No such file", load_npy<float>(folder / "missing.npy"));
    CHECK_REFUSED(io_error, "it is a directory", load_npy<float>(folder.path()));
    CHECK_REFUSED(io_error, "NUL", load_npy<float>(path.native() + '\0' + "more"));
    ::mkfifo((folder / "pipe").c_str(), 0600);
    CHECK_REFUSED(io_error, "not a regular file", load_npy<float>(folder / "pipe"));
    CHECK_REFUSED(value_error, "holds float64, which does not convert to int32",
                  load<int>(by_numpy("block/float64")));
}

TEST_CASE_METHOD(npy_files, "a damaged file is refused before anything is allocated") {
    const std::uint64_t allocations = stats().driver_allocations;
    const std::string intact = by_numpy("block/int16");
    CHECK_REFUSED(io_error, "empty", load<float>(""));
    for (std::size_t length = 1; length < intact.size(); ++length)
        CHECK_REFUSED(io_error, "ends too early", load<float>(intact.substr(0, length)));

    const auto shaped = [](std::string_view extents) {
        return with_header(fmt::format("{{'descr':'<i2','fortran_order':False,'shape':{}}}", extents));
    };
    CHECK_REFUSED(io_error, "needs 2000000000000 bytes, and 4 are there",
                  load<float>(shaped("(1000000,1000000)")));
    CHECK_REFUSED(io_error, "too large", load<float>(shaped("(4294967296,4294967296)")));
    CHECK_REFUSED(io_error, "too large", load<float>(shaped("(0,4294967296,4294967296)")));
    for (const char* extents :
         {"(2)", "(-2,)", "(99999999999999999999,)", "(1 2)", "(,)", "[2]", "(2,),'extra':1", "(2,)}"}) {
        CHECK_REFUSED(io_error, "the header is damaged", load<float>(shaped(extents)));
    }
    for (const char* header : {"", "{", "{}", "{'descr", "{'descr':'<i2'}", "{'\x1b[2J':1}"}) {
        const std::string message = message_of<io_error>([&] { load<float>(with_header(header)); });
        CHECK((contains(message, "the header is damaged") && !contains(message, "\x1b")));
    }
    CHECK(stats().driver_allocations == allocations);
}

TEST_CASE_METHOD(npy_files, "a failed save leaves the old file whole") {
    write_file(path, "old");
    const auto large = counting({100'000});
    rlimit usual{};
    ::getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit tiny{1000, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    ::setrlimit(RLIMIT_FSIZE, &tiny);
    const std::string message = message_of<io_error>([&] { save_npy(path, large); });
    ::setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);

    CHECK(contains(message, "File too large"));
    CHECK(read_file(path) == "old");
    CHECK(folder.count() == 1);
    CHECK_REFUSED(io_error, "No such file", save_npy(folder / "missing/a.npy", large));
    CHECK_REFUSED(io_error, "not a regular file", save_npy(folder.path(), large));
}

TEST_CASE_METHOD(npy_files, "saving follows a link and keeps the file's permissions") {
    fs::permissions(write_file(path, "old"), fs::perms::owner_read | fs::perms::owner_write);
    fs::create_symlink(path.filename(), folder / "link.npy");
    save_npy(folder / "link.npy", to_gpu({1, 2}));
    CHECK(fs::is_symlink(folder / "link.npy"));
    CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
    CHECK_ELEMENTS(load_npy<int>(path), 1, 2);
}

TEST_CASE_METHOD(npy_files, "saving follows a chain of links to a new file, and refuses a loop") {
    fs::create_directory(folder / "inner");
    fs::create_symlink(folder / "inner/second", folder / "first");
    fs::create_symlink("../new.npy", folder / "inner/second");
    save_npy(std::string_view{(folder / "first").native()}, to_gpu({3}));
    CHECK_ELEMENTS(load_npy<int>((folder / "new.npy").c_str()), 3);
    CHECK_ELEMENTS(load_npy<int>(fs::directory_entry{folder / "first"}), 3);

    fs::create_symlink("loop", folder / "loop");
    CHECK_REFUSED(io_error, "its symbolic links form a loop", save_npy(folder / "loop", to_gpu({3})));
}

TEST_CASE_METHOD(npy_files, "an integer that does not fit the wanted type is refused") {
    save_npy(path, to_gpu<std::int64_t>({-2147483648, 2147483647}));
    CHECK_ELEMENTS(load_npy<int>(path), -2147483647 - 1, 2147483647);
    CHECK_REFUSED(value_error, "the int64 value -2147483648, which does not fit int16",
                  load_npy<std::int16_t>(path));
    save_npy(path, to_gpu<std::int64_t>({1, 2147483648}));
    CHECK_REFUSED(value_error, "the int64 value 2147483648, which does not fit int32", load_npy<int>(path));
    save_npy(path, to_gpu<std::uint64_t>({255, std::uint64_t{1} << 63U}));
    CHECK_REFUSED(value_error, "value 9223372036854775808, which does not fit int64",
                  load_npy<std::int64_t>(path));
    CHECK_REFUSED(value_error, "value 9223372036854775808, which does not fit uint8",
                  load_npy<std::uint8_t>(path));
}
