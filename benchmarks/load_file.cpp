// Prints the milliseconds that it takes to open a file and load all its members as floats: first with empty
// pools, and then the quickest of three. compare_files.py runs it. Usage: kiln_load_file
// FILE.npz|FILE.safetensors

#include <kiln/npz.hpp>
#include <kiln/safetensors.hpp>

namespace {

double milliseconds_to_load(const std::string& path) {
    const auto start = std::chrono::steady_clock::now();
    const kiln::array_file file =
        path.ends_with(".npz") ? kiln::load_npz(path) : kiln::load_safetensors(path);
    std::vector<kiln::gpu_array<float>> arrays;
    for (const std::string& name : file.names()) arrays.push_back(file.get<float>(name));
    kiln::context::current().synchronize();
    return std::chrono::duration<double, std::milli>{std::chrono::steady_clock::now() - start}.count();
}

} // namespace

int main(int argc, char** argv) try {
    if (argc != 2) throw kiln::value_error("give one .npz or .safetensors file");
    kiln::to_gpu({1}).item(); // Starts the device.
    const double first = milliseconds_to_load(argv[1]);
    fmt::print("{:.1f} {:.1f}\n", first,
               std::min({milliseconds_to_load(argv[1]), milliseconds_to_load(argv[1]),
                         milliseconds_to_load(argv[1])}));
    return 0;
} catch (const kiln::error& failure) {
    fmt::print(stderr, "kiln_load_file: {}\n", failure.what());
    return 1;
}
