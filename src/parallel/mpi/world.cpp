// The only code that links MPI. It is a separate module, which `join_mpi_job` loads.

#include "parallel/mpi/world.hpp"

#include <mpi.h>

#include <algorithm>
#include <cstddef>

namespace stampede {
namespace {

MPI_Datatype get_datatype(std::span<float> /*numbers*/) {
    return MPI_FLOAT;
}

MPI_Datatype get_datatype(std::span<double> /*numbers*/) {
    return MPI_DOUBLE;
}

MPI_Datatype get_datatype(std::span<std::uint32_t> /*numbers*/) {
    return MPI_UINT32_T;
}

/// MPI's counts are of type int, and a reduction may allocate a copy of its buffer.
template <class T, class Visit>
void for_each_block(std::span<T> values, Visit visit) {
    constexpr std::size_t kMaxBlockSize = std::size_t{1} << 22U;
    for (std::size_t first = 0; first < values.size(); first += kMaxBlockSize) {
        visit(values.data() + first, static_cast<int>(std::min(kMaxBlockSize, values.size() - first)));
    }
}

std::size_t query_communicator(int (*query)(MPI_Comm, int*), MPI_Comm communicator) {
    int result = 0;
    query(communicator, &result);
    return static_cast<std::size_t>(result);
}

bool is_finalized() {
    int flag = 0;
    MPI_Finalized(&flag);
    return flag != 0;
}

/// No call returns an error: MPI's default error handler aborts the job.
class World final : public Cluster {
public:
    World() {
        int is_initialized = 0;
        MPI_Initialized(&is_initialized);
        owns_mpi_ = is_initialized == 0;
        int thread_level = 0;
        if (owns_mpi_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &thread_level);
        // A duplicate communicator separates these messages from those of an application that uses MPI itself.
        MPI_Comm_dup(MPI_COMM_WORLD, &communicator_);
        MPI_Comm host = MPI_COMM_NULL;
        MPI_Comm_split_type(communicator_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
        local_rank_count_ = query_communicator(MPI_Comm_size, host);
        MPI_Comm_free(&host);
    }
    World(const World&) = delete;
    World& operator=(const World&) = delete;

    ~World() override {
        if (is_finalized()) return;
        MPI_Comm_free(&communicator_);
        if (owns_mpi_) MPI_Finalize();
    }

    [[nodiscard]] std::size_t rank() const override { return query_communicator(MPI_Comm_rank, communicator_); }
    [[nodiscard]] std::size_t size() const override { return query_communicator(MPI_Comm_size, communicator_); }
    [[nodiscard]] std::size_t neighbours() const override { return local_rank_count_; }

    /// Collective. The process is multithreaded, but only the calling thread makes MPI calls.
    [[nodiscard]] bool has_thread_support() const {
        int thread_level = MPI_THREAD_SINGLE;
        int is_main_thread = 0;
        MPI_Query_thread(&thread_level);
        MPI_Is_thread_main(&is_main_thread);
        int is_sufficient =
            static_cast<int>(thread_level >= (is_main_thread != 0 ? MPI_THREAD_FUNNELED : MPI_THREAD_SERIALIZED));
        MPI_Allreduce(MPI_IN_PLACE, &is_sufficient, 1, MPI_INT, MPI_MIN, communicator_);
        return is_sufficient != 0;
    }

    void add(Numbers numbers) override {
        const auto allreduce = [&](auto values) {
            for_each_block(values, [&](void* block, int count) {
                MPI_Allreduce(MPI_IN_PLACE, block, count, get_datatype(values), MPI_SUM, communicator_);
            });
        };
        std::visit(allreduce, numbers);
    }

    void broadcast(std::span<char> bytes, std::size_t root) override {
        for_each_block(bytes, [&](char* block, int count) {
            MPI_Bcast(block, count, MPI_BYTE, static_cast<int>(root), communicator_);
        });
    }

private:
    MPI_Comm communicator_ = MPI_COMM_NULL;
    std::size_t local_rank_count_ = 1;
    bool owns_mpi_ = false;
};

}  // namespace
}  // namespace stampede

const char* stampede_join_world(std::shared_ptr<stampede::Cluster>& world) {
    static std::weak_ptr<stampede::Cluster> current_world;
    world = current_world.lock();
    if (world) return nullptr;
    if (stampede::is_finalized())
        return "MPI is finalized and cannot restart; keep the cluster that join_mpi_job returned";
    const auto new_world = std::make_shared<stampede::World>();
    current_world = world = new_world;
    if (new_world->has_thread_support()) return nullptr;
    return "MPI's thread level is too low: it must be MPI_THREAD_FUNNELED, or MPI_THREAD_SERIALIZED outside the main "
           "thread";
}
