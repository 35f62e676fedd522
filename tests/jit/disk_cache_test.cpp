#include "support/check.hpp"
#include "support/scratch_folder.hpp"

#include <kiln/jit/disk_cache.hpp>

using namespace testing;
using kiln::detail::disk_cache;
namespace fs = std::filesystem;

namespace {

constexpr std::uint64_t roomy = 1 << 20;
const std::string image{"an image\0with a NUL\nand a newline", 33};

fs::path only_file(const scratch_folder& folder) {
    REQUIRE(folder.count() == 1);
    return fs::directory_iterator { folder.path() } -> path();
}

} // namespace

TEST_CASE("the disk cache returns what another process stored, under that key alone") {
    const scratch_folder folder;
    disk_cache{folder / "new/cache", roomy}.store("key", image);
    const disk_cache cache{folder / "new/cache", roomy};
    CHECK(cache.find("key") == image);
    CHECK(!cache.find("other key"));
    CHECK(fs::status(folder / "new/cache").permissions() == fs::perms::owner_all);
}

TEST_CASE("a truncated, flipped or foreign entry is a miss, and is replaced") {
    const scratch_folder folder;
    disk_cache cache{folder.path(), roomy};
    cache.store("key", image);
    const fs::path entry = only_file(folder);
    const std::string intact = read_file(entry);

    for (std::size_t i = 0; i < intact.size(); ++i) {
        write_file(entry, intact.substr(0, i));
        CHECK(!cache.find("key"));
        std::string flipped = intact;
        flipped[i] ^= 1;
        write_file(entry, flipped);
        CHECK(!cache.find("key"));
    }
    write_file(entry, intact + "x");
    CHECK(!cache.find("key"));

    const scratch_folder elsewhere;
    disk_cache{elsewhere.path(), roomy}.store("yek", image);
    write_file(entry, read_file(only_file(elsewhere)));
    CHECK(!cache.find("key"));

    cache.store("key", image);
    CHECK(read_file(only_file(folder)) == intact);
}

TEST_CASE("a folder that cannot be used only costs time") {
    const scratch_folder folder;
    write_file(folder / "file", "in the way");
    fs::create_directory(folder / "open");
    fs::permissions(folder / "open", fs::perms::all);
    for (const fs::path& place : {folder / "file", folder / "file/below", folder / "open", fs::path{}}) {
        disk_cache cache{place, roomy};
        cache.store("key", image);
        CHECK(!cache.find("key"));
    }
    CHECK(read_file(folder / "file") == "in the way");
}

TEST_CASE("past its cap the cache evicts the least recently used, and only its own files") {
    const scratch_folder folder;
    const std::vector<fs::path> foreign{write_file(folder / "notes.txt", std::string(9000, 'x')),
                                        write_file(folder / "mine.kiln-kernel", "x"),
                                        write_file(folder / ".kiln-draft-being-written", "x")};
    const fs::path abandoned = write_file(folder / ".kiln-draft-abandoned", "x");
    fs::last_write_time(abandoned, fs::last_write_time(abandoned) - std::chrono::hours{2});

    disk_cache cache{folder.path(), 4000};
    for (const char* key : {"a", "b", "c"}) {
        cache.store(key, std::string(1000, 'x'));
        for (const auto& file : fs::directory_iterator{folder.path()})
            fs::last_write_time(file, file.last_write_time() - std::chrono::seconds{5});
    }
    CHECK(cache.find("a"));
    cache.store("d", std::string(1000, 'x'));

    CHECK(!cache.find("b"));
    CHECK((cache.find("a") && cache.find("c") && cache.find("d")));
    CHECK(!fs::exists(abandoned));
    for (const fs::path& file : foreign) CHECK(fs::exists(file));
}

TEST_CASE("the environment chooses the cache's folder and cap") {
    const scoped_variable home{"HOME", "/home/user"};
    const scoped_variable no_folder{"KILN_CACHE_DIR", std::nullopt};
    const scoped_variable no_root{"XDG_CACHE_HOME", std::nullopt};
    CHECK(disk_cache::folder_from_environment() == "/home/user/.cache/kiln");
    const scoped_variable root{"XDG_CACHE_HOME", "/caches"};
    CHECK(disk_cache::folder_from_environment() == "/caches/kiln");
    const scoped_variable chosen{"KILN_CACHE_DIR", "here"};
    CHECK(disk_cache::folder_from_environment() == "here");

    const scoped_variable cap{"KILN_CACHE_MAX_MB", "3"};
    CHECK(disk_cache::max_bytes_from_environment() == 3 << 20);
    const scoped_variable nonsense{"KILN_CACHE_MAX_MB", "3GB"};
    CHECK_REFUSED(kiln::value_error, "KILN_CACHE_MAX_MB is '3GB'", disk_cache::max_bytes_from_environment());
}
