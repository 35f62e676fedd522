// The block of scaling.md, with its result printed.

#include <kiln/distributed.hpp>

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    {
        kiln::communicator world{MPI_COMM_WORLD}; // picks this rank's GPU
        kiln::stream_scope on{world.stream()};    // new arrays go there
        auto x = kiln::load_npy<float>(fmt::format("part{}.npy", world.rank()));
        float total = world.all_reduce(sum(x * x)).item();
        fmt::print("total {}\n", total);
    }
    MPI_Finalize();
}
