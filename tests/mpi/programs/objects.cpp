/* C++ objects with constructors, streams, clocks and exceptions, each of which is a rank's own. */
#include <cassert>
#include <chrono>
#include <filesystem>
#include <iostream>
#include <mpi.h>
#include <stdexcept>
#include <thread>
#include <vector>

static std::vector<int> values(3, 1);

static struct Farewell {
    ~Farewell()
    {
        std::cout << "sum " << values[0] + values[1] << "\n";
    }
} farewell;

int main(int argc, char **argv)
{
    std::ios::sync_with_stdio(false);
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    values[0] += 10 * rank;
    if (rank == 1) {
        std::cout << std::hex;
    }
    auto start = std::chrono::steady_clock::now();
    std::this_thread::sleep_for(std::chrono::seconds(50));
    try {
        try {
            throw std::runtime_error(std::to_string(rank));
        } catch (...) {
            MPI_Barrier(MPI_COMM_WORLD);
            throw;
        }
    } catch (const std::exception &error) {
        auto taken = std::chrono::steady_clock::now() - start;
        std::cerr << "caught " + std::string(error.what()) + " after " +
                         std::to_string(taken / std::chrono::seconds(1)) + "\n";
    }
    auto home = std::filesystem::current_path();
    if (rank == 0) {
        std::filesystem::current_path("/");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    assert(std::filesystem::current_path() == (rank == 0 ? "/" : home));
    return MPI_Finalize();
}
