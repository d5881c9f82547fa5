#pragma once

#include "data/feature_space.hpp"
#include "data/targets.hpp"
#include "losses/loss_registry.hpp"
#include "objective/penalty.hpp"
#include "stampede/options.hpp"

/// Resolves the options to the loss and the penalty of a fit.

namespace stampede {

/// Whether the options set no penalty and no norm constraint.
bool uses_default_l2(const TrainOptions& options);

/// Throws `UsageError` if the samples have offsets that are meaningless under the loss of `targets`.
void validate_score_offsets(const Samples& samples, const Targets& targets);

/// Throws `UsageError` if the table has an exposure column, but the score is not a logarithm.
void validate_exposure(const Vocabulary& vocabulary, Loss selected_loss);

/// The loss of `targets`, with the parameters in `options` or else their defaults for this label scale.
LossSettings make_loss_settings(const Targets& targets, const TrainOptions& options, double label_scale = 1);

/// A loss with the defaults that depend on the labels.
struct ResolvedLoss {
    LossSettings settings;
    double label_scale = 1;  ///< See `compute_label_scale`; 1 if no default depends on it.
    double l2_factor = 1;    ///< See `LossDescriptor::compute_l2_factor`; 1 if the default L2 strength does not apply.
};

ResolvedLoss resolve_loss(const Targets& targets, const TrainOptions& options, const ThreadPool& pool,
                          const Communicator& communicator);

/// The settings of a model that `solver` fits under this loss and these penalties.
ModelSettings make_model_settings(const LossSettings& loss, double l2, double l1, bool intercept, Solver solver);

/// `default_l2` applies if `uses_default_l2(options)`.
Penalty make_penalty(const TrainOptions& options, double default_l2, const WeightLayout& layout);

}  // namespace stampede
