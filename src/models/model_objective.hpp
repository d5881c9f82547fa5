#pragma once

#include <span>
#include <string>

#include "base/buffer.hpp"
#include "data/samples.hpp"
#include "data/targets.hpp"
#include "models/model_data.hpp"
#include "objective/linear_objective.hpp"
#include "objective/objective.hpp"
#include "objective/penalty.hpp"
#include "parallel/thread_pool.hpp"

namespace stampede {

/// What a `ModelType` builds its objective from. `samples` and `pool` must outlive the objective.
struct ObjectiveInputs {
    const Samples& samples;
    Targets targets;
    Penalty penalty;
    LinearObjectiveOptions settings;
    const ThreadPool& pool;
};

/// The training objective of one model type, and the conversions between a model and a solver's parameter vector.
class ModelObjective {
public:
    virtual ~ModelObjective() = default;

    [[nodiscard]] virtual Objective& get_objective() = 0;
    [[nodiscard]] virtual const Targets& get_targets() const = 0;

    /// The start point of a fit without an earlier model.
    [[nodiscard]] virtual Buffer<double> make_initial_parameters() const = 0;

    /// The start point that predicts as `earlier` does. Features and classes that it lacks start at zero.
    [[nodiscard]] virtual Buffer<double> import_parameters(const ModelData& earlier) const = 0;

    [[nodiscard]] virtual Coefficients export_coefficients(std::span<const double> parameters) const = 0;

    /// Text to append to `Summary::method`; empty if the rows are used unchanged.
    [[nodiscard]] virtual std::string describe_preconditioning() const = 0;
};

}  // namespace stampede
