// Uploads, computes and downloads at the same time, on three streams and with no event: kiln sees which work
// uses which array, and inserts the waits. It keeps order per array, so each chunk has arrays of its own.

#include <kiln/kiln.hpp>

#include <charconv>
#include <chrono>
#include <cmath>

namespace {

constexpr int chunk_count = 32;
constexpr float eccentricity = 0.5F;

/// Solves Kepler's equation, x = angle + eccentricity * sin(x), for each of its angles.
struct chunk {
    chunk(std::int64_t size, int number, std::int64_t iterations)
        : rounds(iterations), host_angles(size), host_solutions(size), angles(kiln::zeros<float>({size})),
          solutions(angles) {
        kiln::copy(kiln::linspace<float>(0.1 * number, 0.1 * (number + 1), size), host_angles);
    }

    void upload() { kiln::copy_async(host_angles, angles); }
    void download() { kiln::copy_async(solutions, host_solutions); }

    void compute() {
        kiln::expr<float> x = angles;
        for (int round = 0; round < rounds; ++round) x = angles + factor * sin(x);
        solutions = x;
    }

    void erase_results() {
        angles = 0;
        solutions = 0;
        download();
    }

    bool is_solved() const {
        for (std::size_t i = 0; i < host_angles.size(); i += 101) {
            const float x = host_solutions[i];
            if (!(std::abs(x - eccentricity * std::sin(x) - host_angles[i]) < 1e-4F)) return false;
        }
        return true;
    }

    std::int64_t rounds;
    kiln::pinned_vector<float> host_angles, host_solutions;
    kiln::gpu_array<float> angles, solutions;
    kiln::gpu_array<float> factor = kiln::full({}, eccentricity);
};

struct stage {
    const char* name;
    void (chunk::*work)();
    kiln::stream queue{};

    void run(chunk& piece) const {
        const kiln::stream_scope on{queue};
        (piece.*work)();
    }
};

/// The best of three runs, in milliseconds. `prepare` is not timed.
double time_of(auto prepare, auto action) {
    std::chrono::duration<double, std::milli> best = std::chrono::hours{1};
    for (int run = 0; run < 3; ++run) {
        prepare();
        kiln::context::current().synchronize();
        const auto start = std::chrono::steady_clock::now();
        action();
        kiln::context::current().synchronize();
        best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
    }
    return best.count();
}

bool compare_pipelines(std::int64_t chunk_size, std::int64_t rounds) {
    std::vector<chunk> chunks;
    chunks.reserve(chunk_count);
    for (int i = 0; i < chunk_count; ++i) chunks.emplace_back(chunk_size, i, rounds);
    const std::array<stage, 3> stages{
        {{"upload", &chunk::upload}, {"compute", &chunk::compute}, {"download", &chunk::download}}};
    fmt::print("{} chunks of {} floats on {}\n", chunk_count, chunk_size,
               kiln::context::current().device().name());

    double slowest = 0;
    for (const stage& step : stages) {
        const double alone = time_of([] {},
                                     [&] {
                                         for (chunk& piece : chunks) step.run(piece);
                                     });
        fmt::print("{:<15}{:8.2f} ms\n", step.name, alone);
        slowest = std::max(slowest, alone);
    }

    // Some buses carry less each way when both are busy. No pipeline can then be faster than this.
    const auto copy_both_ways = [&] {
        for (chunk& piece : chunks) {
            stages.front().run(piece);
            stages.back().run(piece);
        }
    };
    fmt::print("{:<15}{:8.2f} ms\n", "both copies", time_of([] {}, copy_both_ways));

    const auto erase_results = [&] {
        for (chunk& piece : chunks) piece.erase_results();
    };
    const auto report = [&](const char* name, auto pipeline) {
        const double together = time_of(erase_results, pipeline);
        fmt::print("{:<15}{:8.2f} ms, {:.2f} times the slowest stage\n", name, together, together / slowest);
        return std::all_of(chunks.begin(), chunks.end(),
                           [](const chunk& piece) { return piece.is_solved(); });
    };
    const auto chunk_by_chunk = [&] {
        for (chunk& piece : chunks)
            for (const stage& step : stages) step.run(piece);
    };
    const auto stage_by_stage = [&] {
        for (const stage& step : stages)
            for (chunk& piece : chunks) step.run(piece);
    };
    return report("chunk by chunk", chunk_by_chunk) && report("stage by stage", stage_by_stage);
}

/// 0 unless the text is a whole number.
std::int64_t number_in(std::string_view text) {
    std::int64_t number = 0;
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
    return failure == std::errc{} && *end == '\0' ? number : 0;
}

} // namespace

int main(int argc, char** argv) {
    std::int64_t chunk_size = argc > 1 ? number_in(argv[1]) : 1;
    const std::int64_t rounds = argc > 2 ? number_in(argv[2]) : 112;
    if (argc > 3 || chunk_size < 1 || rounds < 16) {
        fmt::print(stderr, "usage: streams [FLOATS_IN_A_CHUNK [ROUNDS]], with at least 16 rounds\n");
        return 2;
    }
    try {
        // The host device finishes work at once, so it has no overlap to show at any size.
        if (argc == 1) chunk_size = kiln::context::current().device().is_host() ? 1 << 12 : 1 << 22;
        if (compare_pipelines(chunk_size, rounds)) return 0;
        fmt::print(stderr, "streams: the results are wrong\n");
    } catch (const kiln::error& refused) {
        fmt::print(stderr, "streams: {}\n", refused.what());
    }
    return 1;
}
