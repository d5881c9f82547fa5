#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "base/buffer.hpp"
#include "solvers/optimizer.hpp"
#include "solvers/sgd/sgd_config.hpp"

namespace stampede {

/// Lock-free updates on single terms: `hogwild`, `sag`, `saga`, `svrg`, and with one worker `sgd`.
std::unique_ptr<Optimizer> make_hogwild(Objective& objective, const SgdConfig& config, std::span<const double> start);

/// Synchronous updates on batches: `minibatch`, and `sgd` if `SgdConfig::is_synchronous`.
std::unique_ptr<Optimizer> make_mini_batch(Objective& objective, const SgdConfig& config,
                                           std::span<const double> start);

/// Iterate averaging and the check schedule, which both optimizers use.
class StochasticOptimizer : public Optimizer {
public:
    std::span<const double> get_weights() override { return solution_; }
    [[nodiscard]] bool should_check_convergence(double tol) const override;
    [[nodiscard]] bool is_finite() const override { return is_finite_; }
    [[nodiscard]] std::string describe_settings() const override { return config_.describe_settings(); }

    void serialize(StateArchive& archive) override {
        Optimizer::serialize(archive);
        archive(config_, epoch_count_, had_nonzero_gradient_, solution_, snapshot_count_, is_finite_);
    }

protected:
    StochasticOptimizer(Objective& objective, const SgdConfig& config, std::span<const double> start)
        : Optimizer(objective), config_(config), solution_(Buffer<double>::copy_from(start)) {}

    [[nodiscard]] std::size_t get_snapshots_per_epoch() const;

    /// Makes `iterate` the solution, or adds it to the average.
    template <class Real>
    void record_snapshot(const Real* iterate);

    SgdConfig config_;
    std::size_t epoch_count_ = 0;
    bool had_nonzero_gradient_ = true;  ///< For any term of the last epoch.

private:
    Buffer<double> solution_;
    std::size_t snapshot_count_ = 0;
    bool is_finite_ = true;
};

}  // namespace stampede
