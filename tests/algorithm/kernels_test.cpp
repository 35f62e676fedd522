// Tests that reach beneath the public API.

#include "fixtures.hpp"

#include <kiln/algorithm/text/look_back.hpp>
#include <kiln/algorithm/text/sort.hpp>
#include <kiln/exec/cuda/kernel/kernel_writer.hpp>
#include <kiln/jit/compiler.hpp>
#include <kiln/runtime/order/stream_state.hpp>

#include <filesystem>
#include <fstream>
#include <map>

using namespace kiln;
using namespace testing;

namespace {

constexpr std::uint64_t own_total = 1, whole_total = 2;

/// Runs one block that looks back from the end of the statuses.
template <class T>
std::uint64_t look_back(std::string_view name, std::string_view chain, std::string_view call,
                        const gpu_array<T>& statuses, const gpu_array<T>& group_statuses,
                        std::int64_t earlier, const detail::operation* combine, bool rounds = false) {
    using namespace detail;
    const auto result = zeros<std::uint64_t>({});
    launch({.name = name,
            .text = {kernel_text::warp_scans, chain, "$kernel_head const auto total = ", call,
                     "; if (threadIdx.x == 5) *job.result = total; }"},
            .constants = {{"rounds", rounds}},
            .types = {{"count_t", dtype_of<T>}},
            .combine = combine,
            .job = {{"count_t* statuses", region_of(*node_of(statuses)), use::write},
                    {"count_t* group_statuses", region_of(*node_of(group_statuses)), use::write},
                    {"unsigned long long* result", region_of(*node_of(result)), use::write},
                    {"earlier", earlier}},
            .blocks = 1},
           {.threads = 32, .resident_blocks = 1}, stream_for(*node_of(result)->context));
    return result.item();
}

} // namespace

// Whole kernels meet these states only when their blocks happen to overlap in time.
TEST_CASE("a look-back combines in order, and stops at the nearest whole total", "[look_back]") {
    const auto compose = elementwise<std::uint64_t(std::uint64_t, std::uint64_t)>(
        "compose", R"((unsigned long long f, unsigned long long g) {
        return (f >> 32) * (g >> 32) << 32 | (unsigned)((g >> 32) * f + g); })");
    for (const unsigned earlier : {1U, 2U, 31U, 32U, 33U, 64U, 95U, 300U, 1100U}) {
        const unsigned groups = earlier / 32;
        for (const unsigned back : {1U, 2U, 9U, 32U}) {
            const unsigned nearest_whole = groups - std::min(back, groups);
            // Part t is the map x -> (2t + 3) x + t, and these do not commute.
            std::uint32_t slope = 1, offset = 0;
            const auto statuses = [&](unsigned count, unsigned first_counted, bool starts_whole) {
                std::vector<std::uint64_t> words;
                for (unsigned part = 0; part < count; ++part) {
                    const std::uint64_t made =
                        starts_whole && (part == first_counted || part == 0) ? whole_total : own_total;
                    words.insert(words.end(), {made << 32U | part, made << 32U | (2 * part + 3)});
                    if (part < first_counted) continue;
                    slope *= 2 * part + 3;
                    offset = offset * (2 * part + 3) + part;
                }
                words.resize(words.size() + 2);
                return to_gpu(words);
            };
            const auto of_groups = statuses(groups, nearest_whole, true);
            const auto of_tiles = statuses(earlier, 32 * groups, false);
            CAPTURE(earlier, nearest_whole);
            for (const bool rounds : {false, true}) {
                CHECK(look_back("look_back", detail::kernel_text::tile_chain,
                                "chain(job, job.earlier, count_t{}, job.earlier, false).whole()", of_tiles,
                                of_groups, earlier, &operation_of(compose),
                                rounds) == (std::uint64_t{slope} << 32U | offset));
            }
        }
    }
}

TEST_CASE("a sort's look-back adds a digit's counts up to the nearest whole total", "[look_back]") {
    for (const unsigned earlier : {1U, 7U, 8U, 9U, 30U}) {
        for (const unsigned nearest_whole : {0U, earlier / 2, earlier - 1}) {
            std::vector<std::uint64_t> words;
            std::uint64_t expected = 0;
            for (unsigned tile = 0; tile < earlier; ++tile) {
                for (unsigned digit = 0; digit < 32; ++digit)
                    words.push_back((tile * tile + digit) * 4 +
                                    (tile == nearest_whole || tile == 0 ? whole_total : own_total));
                if (tile >= nearest_whole) expected += tile * tile + 5;
            }
            CAPTURE(earlier, nearest_whole);
            CHECK(look_back("count_before", detail::kernel_text::digit_chain,
                            "count_before(job.statuses + job.earlier * threads + threadIdx.x, job.earlier)",
                            to_gpu(words), {}, earlier, nullptr) == expected);
        }
    }
}

// The stand-in builds kernels with the host's compiler, which accepts some things that NVRTC does not.
TEST_CASE("NVRTC compiles the longest kernel of each name that the stand-in ran", "[nvrtc]") {
    std::map<std::string, std::string> longest;
    for (const auto& file : std::filesystem::directory_iterator{detail::environment("KILN_STAND_IN_CACHE")}) {
        // Other tests may be writing drafts here.
        if (file.path().extension() != ".kiln-kernel") continue;
        std::ifstream entry{file.path()};
        std::string word;
        std::size_t key_bytes = 0;
        entry >> word >> word >> key_bytes >> word >> word;
        std::string key(key_bytes + 1, '\0');
        entry.read(key.data(), std::ssize(key));
        const std::string source = key.substr(key.find("\nsource\n") + 8);
        const std::size_t head = source.rfind("(const job_t job");
        std::string name = contains(source, "draw_poisson")   ? "poisson"
                           : contains(source, "random_block") ? "draw"
                           : contains(source, "users_")       ? "users"
                                                              : "";
        if (head != std::string::npos) {
            const std::size_t start = source.rfind(' ', head);
            name = source.substr(start, head - start);
        }
        if (!name.empty() && source.size() > longest[name].size()) longest[name] = source;
    }
    CHECK(longest.size() >= 12);
    const detail::compiler nvrtc{90, 13};
    for (const auto& [name, source] : longest) {
        INFO(source);
        CHECK(nvrtc.compile(source, detail::generated_source(name, {}, {}, source).options)
                  .starts_with("\177ELF"));
    }
}
