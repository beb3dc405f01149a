/// All that knows MPI. It is a library of its own that is loaded on demand, so that the tools run where there is none.
#include <mpi.h>

#include <algorithm>
#include <cstddef>

extern "C" {

void backsolve_mpi_start(int* rank, int* size) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  MPI_Comm_size(MPI_COMM_WORLD, size);
}

void backsolve_mpi_add_up(double* values, std::size_t count) {
  constexpr std::size_t most = 1U << 27U;
  for (std::size_t first = 0; first < count; first += most)
    MPI_Allreduce(MPI_IN_PLACE, values + first, static_cast<int>(std::min(most, count - first)), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
}

/// A failure ends all ranks, which would otherwise wait for this one.
void backsolve_mpi_end(int failure) { failure != 0 ? MPI_Abort(MPI_COMM_WORLD, failure) : MPI_Finalize(); }
}
