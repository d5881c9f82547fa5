#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include "bindings.hpp"
#include "interruptible_task.hpp"
#include "settings.hpp"
#include "stampede/train.hpp"
#include "stampede/tune.hpp"
#include "stampede/validation.hpp"

namespace stampede::python {
namespace {

namespace nb = nanobind;

nb::dict convert_to_python(const Progress& progress) {
    nb::dict record;
    record["epoch"] = progress.epoch;
    record["iteration"] = progress.iteration;
    record["seconds"] = progress.seconds;
    record["step"] = progress.step;
    record["objective"] = progress.objective;
    record["gap"] = progress.gap;
    record["gradient_norm"] = progress.gradient_norm;
    record["valid_loss"] = progress.valid_loss;
    return record;
}

nb::dict convert_to_python(const PathPoint& point) {
    nb::dict record;
    record["l1"] = point.l1;
    record["l2"] = point.l2;
    record["score"] = point.score;
    record["standard_error"] = point.standard_error;
    record["nonzeros"] = point.nonzeros;
    record["epochs"] = point.epochs;
    record["stop"] = name_of(point.stop);
    return record;
}

template <class Item>
nb::list convert_to_python(const std::vector<Item>& items) {
    nb::list records;
    for (const Item& item : items) records.append(convert_to_python(item));
    return records;
}

/// The options of one fit, with a callback that records its history and checks for Ctrl-C.
struct TrainingRun {
    TrainingRun(const Settings& settings, bool measure_every_epoch)
        : options(parse_options(train_option_table(), settings)) {
        options.history = measure_every_epoch;
        options.callback = [this](const Progress& progress) {
            task.throw_if_cancelled();
            history.emplace_back(progress).model = nullptr;
            return true;
        };
    }

    [[nodiscard]] nb::dict make_report(const Fit& fit) const {
        nb::dict result;
        result["model"] = nb::cast(fit.model, nb::rv_policy::copy);
        result["solver"] = name_of(fit.summary.solver);
        result["epochs"] = fit.summary.epochs;
        result["objective"] = fit.summary.objective;
        result["gap"] = fit.summary.gap;
        result["stop"] = name_of(fit.summary.stop);
        result["history"] = convert_to_python(history);
        return result;
    }

    InterruptibleTask task;
    std::vector<Progress> history;
    TrainOptions options;
};

nb::dict fit_model(const Dataset& data, const Settings& settings, bool history, const std::optional<Model>& start) {
    TrainingRun run(settings, history);
    return run.make_report(
        run.task.run([&] { return start ? train(data, run.options, *start) : train(data, run.options); }));
}

nb::dict fit_validated(const Dataset& data, const Settings& settings, bool history, const std::optional<Model>& start,
                       double fraction, const Settings& validation_settings) {
    TrainingRun run(settings, history);
    ValidationOptions validation = parse_options(validation_option_table(), validation_settings);
    validation.start = start;
    return run.make_report(run.task.run([&] {
        const HoldOut rows = hold_out(data, fraction, run.options);
        return train_validated(rows.train, rows.valid, run.options, validation).fit;
    }));
}

nb::dict fit_tuned(const Dataset& data, const Settings& settings, bool history, const Settings& tune_settings) {
    TrainingRun run(settings, history);
    TuneOptions tuning = parse_options(tune_option_table(), tune_settings);
    tuning.after_epoch = [&] { run.task.throw_if_cancelled(); };
    const Tuned tuned = run.task.run([&] { return tune(data, run.options, tuning); });
    nb::dict result = run.make_report(tuned.fit);
    result["path"] = convert_to_python(tuned.path);
    result["chosen_index"] = tuned.chosen;
    return result;
}

}  // namespace

void bind_training(nb::module_& module) {
    using nb::literals::operator""_a;
    module.def("count_available_threads", available_threads);
    module.def("train", fit_model, "data"_a, "settings"_a, "history"_a, "start"_a.none());
    module.def("train_validated", fit_validated, "data"_a, "settings"_a, "history"_a, "start"_a.none(), "fraction"_a,
               "validation"_a);
    module.def("tune", fit_tuned);
}

}  // namespace stampede::python
