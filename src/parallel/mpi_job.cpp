#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/format.hpp"
#include "parallel/mpi/world.hpp"
#include "stampede/parallel.hpp"

namespace stampede {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): MPI itself reads and changes the environment as it starts.

std::optional<std::string> get_environment_variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

/// The module is installed beside the library. Open MPI's plug-ins need its symbols to be global.
auto* load_join_function() {
    static constexpr char kAddressInLibrary = 0;
    Dl_info library{};
    dladdr(&kAddressInLibrary, &library);
    const auto path = std::filesystem::path(library.dli_fname).replace_filename(STAMPEDE_MPI_MODULE);
    void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
    void* function = module != nullptr ? dlsym(module, "stampede_join_world") : nullptr;
    if (function != nullptr) return reinterpret_cast<decltype(&stampede_join_world)>(function);
    throw UsageError(std::string("several ranks need a build with Open MPI (libopenmpi-dev): ") + dlerror());
}

[[noreturn]] void throw_ranks_not_connected(std::string_view rank_count) {
    throw UsageError(format_text(
        "the launcher started {} processes, but Open MPI cannot connect them; launch with mpirun or with srun's PMIx "
        "plug-in, or for independent fits unset SLURM_STEP_NUM_TASKS, PMI_SIZE and PMIX_RANK",
        rank_count));
}

}  // namespace

std::shared_ptr<Cluster> join_mpi_job() {
    // Slurm sets SLURM_NTASKS in a batch script too, but SLURM_STEP_NUM_TASKS only in the tasks of srun.
    const auto mpi_size =
        get_environment_variable("OMPI_COMM_WORLD_SIZE").or_else([] { return get_environment_variable("PMI_SIZE"); });
    const auto launched_size = mpi_size.or_else([] { return get_environment_variable("SLURM_STEP_NUM_TASKS"); });
    const bool has_process_manager = mpi_size || get_environment_variable("PMIX_RANK");
    if (launched_size == "1" || (!launched_size && !has_process_manager)) return nullptr;
    if (launched_size && !has_process_manager) throw_ranks_not_connected(*launched_size);
    // Ranks on one host communicate through shared memory, and probing for network adapters takes 0.2 s.
    if (mpi_size && get_environment_variable("OMPI_COMM_WORLD_LOCAL_SIZE") == mpi_size)
        setenv("OMPI_MCA_pml", "ob1", 0);
    std::shared_ptr<Cluster> world;
    if (const char* error = load_join_function()(world)) throw UsageError(error);
    if (world->size() > 1) return world;
    if (launched_size) throw_ranks_not_connected(*launched_size);
    return nullptr;
}

// NOLINTEND(concurrency-mt-unsafe)

}  // namespace stampede
