/* C++ objects with constructors, streams, clocks and exceptions, each of which is a rank's own. */
#include <cassert>
#include <chrono>
#include <filesystem>
#include <fstream>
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

static void throw_uncaught(int rank, const std::string &thrower)
{
    if (rank == 0) {
        std::set_terminate([] { std::cerr << "own handler\n"; });
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (std::to_string(rank) == thrower) {
        throw std::runtime_error("nobody catches this");
    }
}

// NOLINTNEXTLINE(bugprone-exception-escape): one case is about an uncaught exception.
int main(int argc, char **argv)
{
    std::ios::sync_with_stdio(false);
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc > 1) {
        throw_uncaught(rank, argv[1]);
    }
    long drawn = 0;
    std::ifstream("/dev/urandom").read(reinterpret_cast<char *>(&drawn), sizeof drawn);
    std::clog << "drew " + std::to_string(drawn) + "\n";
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
