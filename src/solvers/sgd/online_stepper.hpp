#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "data/mapped_array.hpp"
#include "kernels/adaptive.hpp"
#include "losses/loss_registry.hpp"
#include "solvers/sgd/online_centering.hpp"

namespace stampede {

struct OnlineSettings {
    LossSettings loss;
    std::optional<double> step_size;
    double l2 = 0;
    double l1 = 0;
    bool has_intercept = true;
    /// Starts the intercept at the first label, so that the weights do not absorb the labels' mean.
    bool initializes_intercept = false;
    /// Set if a default parameter of the loss depends on the label scale, which is estimated from the first labels.
    std::function<LossSettings(double label_scale)> make_scaled_loss{};
};

/// Sparse rows in CSR format. Column 0 is the intercept, and every row weight is positive.
struct OnlineRows {
    std::size_t count = 0;
    const std::uint64_t* starts = nullptr;
    const std::uint32_t* columns = nullptr;
    const double* values = nullptr;
    const double* targets = nullptr;
    const double* weights = nullptr;
    const double* score_offsets = nullptr;
};

class OnlineStepper {
public:
    explicit OnlineStepper(OnlineSettings settings);

    /// New columns have zero weights.
    void resize_columns(std::size_t column_count);
    /// `weights` has one element per output, here and in `get_weights`.
    void set_initial_weights(std::size_t column, const double* weights);
    void get_weights(std::size_t column, double* weights) const;

    /// Scores each row, and then updates the weights with it.
    void process_rows(const OnlineRows& rows);

    [[nodiscard]] const OnlineSettings& get_settings() const { return settings_; }
    [[nodiscard]] std::optional<double> get_mean_loss() const { return losses_.get_mean(); }
    [[nodiscard]] std::optional<double> get_recent_loss() const { return recent_losses_.get_mean(); }

private:
    struct WeightedMean {
        double sum = 0;
        double total_weight = 0;

        /// `decay` multiplies the weights of all earlier values.
        void add_value(double value, double weight, double decay = 1) {
            sum = decay * sum + value * weight;
            total_weight = decay * total_weight + weight;
        }
        [[nodiscard]] std::optional<double> get_mean() const {
            return total_weight > 0 ? std::optional(sum / total_weight) : std::nullopt;
        }
    };

    void process_row(AdaptiveRow row, double target, double row_weight, double score_offset, double* scores);
    void initialize_intercept(double target, double row_weight, double score_offset);
    void update_label_scale(double label);
    /// Adjusts the intercepts for a column whose shift increases by `change`.
    void compensate_shift(std::size_t column, double change);
    /// The weight after the lazy penalty of all rows since its column last occurred.
    [[nodiscard]] AdaptiveWeight get_penalized_weight(std::size_t column, std::size_t output) const;

    OnlineSettings settings_;
    std::unique_ptr<LossFunction> loss_;
    std::size_t output_count_;
    std::size_t score_stride_;
    bool is_residual_loss_;
    bool uses_implicit_step_;
    bool has_penalty_;
    double step_size_;
    float epsilon_;

    double initial_exposure_ = 0;  ///< Σ weight·exp(offset), up to the first positive label.
    std::vector<double> first_labels_;
    OnlineCentering centering_;
    MappedArray<AdaptiveWeight> weights_;
    MappedArray<double> penalized_step_sums_;  ///< For each column, `step_sum_` when its penalty was last applied.
    double row_count_ = 0;
    double step_sum_ = 0;  ///< Of the rows' step sizes.
    WeightedMean squared_norms_;
    WeightedMean squared_residuals_;
    WeightedMean losses_;
    WeightedMean recent_losses_;

    Buffer<float> centered_values_;
    Buffer<float> weight_scratch_;
    Buffer<float> scores_;
    Buffer<float> derivatives_;
    Buffer<float> zeros_;
    Buffer<double> loss_scratch_;
};

}  // namespace stampede
