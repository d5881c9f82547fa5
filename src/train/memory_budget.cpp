#include "train/memory_budget.hpp"

#include "base/format.hpp"
#include "data/limits.hpp"
#include "data/pager.hpp"
#include "solvers/solver_registry.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

constexpr double kMegabyte = 1 << 20U;
/// With this many classes, the labels are probably a regression target.
constexpr std::size_t kSuspiciousClassCount = 100;

double estimate_row_bytes(const Samples& samples) {
    if (samples.pager) return static_cast<double>(samples.pager->get_max_resident_bytes());
    const Rows& rows = samples.rows;
    const std::size_t bytes_per_entry = (rows.is_dense() ? 0 : sizeof *rows.columns) +
                                        (rows.values == nullptr ? 0 : sizeof *rows.values) +
                                        (rows.low_bits == nullptr ? 0 : sizeof *rows.low_bits);
    return static_cast<double>(rows.get_entry_count() * bytes_per_entry +
                               (rows.is_dense() ? 0 : rows.count * sizeof *rows.starts));
}

}  // namespace

MemoryBudget::MemoryBudget(const Samples& samples, const WeightLayout& layout, const TrainOptions& options,
                           int thread_count, std::size_t concurrent_fit_count)
    : communicator_(samples.communicator),
      layout_(layout),
      row_count_(samples.rows.count),
      thread_count_(thread_count),
      rule_state_count_(static_cast<double>(get_rule_traits(options.update.value_or(Update::plain)).state_count)),
      copy_count_(static_cast<double>(concurrent_fit_count) + (options.checkpoint ? 1 : 0) + (options.resume ? 1 : 0)),
      fixed_bytes_(kProgramBytes + estimate_row_bytes(samples)),
      limit_(static_cast<double>(samples.memory ? *samples.memory : get_memory_limit())) {}

double MemoryBudget::estimate_weight_bytes(Solver solver) const {
    const MemoryCost& cost = get_solver_descriptor(solver).memory;
    const double replica_bytes = cost.bytes_per_weight_and_thread * thread_count_;
    return static_cast<double>(layout_.size()) *
           (cost.bytes_per_weight + replica_bytes + rule_state_count_ * replica_bytes);
}

double MemoryBudget::estimate_peak_bytes(Solver solver, double extra_bytes) const {
    const double bytes_per_row = sizeof(double) + get_solver_descriptor(solver).memory.bytes_per_score *
                                                      static_cast<double>(layout_.get_padded_output_count());
    return fixed_bytes_ + copy_count_ * (estimate_weight_bytes(solver) +
                                         bytes_per_row * static_cast<double>(row_count_) + extra_bytes);
}

bool MemoryBudget::allows_solver(Solver solver, double extra_bytes) const {
    return !communicator_.any(estimate_peak_bytes(solver, extra_bytes) > limit_);
}

void MemoryBudget::require_memory(Solver solver, double extra_bytes) const {
    const double peak_bytes = estimate_peak_bytes(solver, extra_bytes);
    if (peak_bytes <= limit_) return;
    const bool is_weight_bound =
        2 * copy_count_ * (estimate_weight_bytes(solver) + extra_bytes) > peak_bytes - kProgramBytes;
    throw DataError(format_text(
        "a fit of {} features{} to {} rows with `solver={}` needs about {:.0f} MB, but {:.0f} MB are allowed; raise "
        "`memory`, or use {}{}",
        layout_.feature_count, layout_.output_count > 1 ? format_text(" times {} classes", layout_.output_count) : "",
        row_count_, name_of(solver), peak_bytes / kMegabyte, limit_ / kMegabyte,
        is_weight_bound ? "fewer features (for a table, `hash_bits`)" : "`online`, which stores no rows",
        layout_.output_count > kSuspiciousClassCount ? ", or `loss=squared` if the labels are a regression target"
                                                     : ""));
}

}  // namespace stampede
