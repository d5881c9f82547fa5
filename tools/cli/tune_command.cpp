#include <format>
#include <map>

#include "command.hpp"
#include "describe.hpp"
#include "fitting.hpp"
#include "report.hpp"
#include "stampede/tune.hpp"

namespace stampede::cli {
namespace {

constexpr std::size_t kWeightPathCount = 8;

/// Models from the strongest penalty to the weakest.
using PathModels = std::map<double, Model, std::greater<>>;

Record describe_point(const PathPoint& point) {
    return {{"l1", point.l1},
            {"l2", point.l2},
            {"score", point.score},
            {"standard_error", point.standard_error},
            {"nonzeros", point.nonzeros},
            {"epochs", point.epochs},
            {"stop", name_of(point.stop)}};
}

/// The chosen model's largest weights at each point of the path. Models of one data set have the same feature indices.
List describe_weight_paths(const Model& chosen, const PathModels& models) {
    return make_table(chosen.largest_weights(kWeightPathCount), [&](const NamedWeight& largest) -> Record {
        std::size_t feature = 0;
        while (chosen.feature_name(feature) != largest.feature) ++feature;
        List weights;
        for (const auto& [strength, model] : models) {
            // A fold that lacks a class has different output indices.
            const bool has_same_classes = model.classes() == chosen.classes();
            weights.push_back(has_same_classes ? Value(model.weights()[feature * model.outputs() + largest.output])
                                               : Value());
        }
        const auto name =
            chosen.outputs() == 1 ? largest.feature : largest.feature + " → " + chosen.classes()[largest.output];
        return {{"name", name}, {"weights", weights}};
    });
}

class TuneCommand : public Command {
public:
    Syntax make_syntax() override {
        Syntax syntax{.name = "tune",
                      .purpose = "Choose the penalty by cross-validation, then fit and save the best model",
                      .operands = "DATA...",
                      .min_operand_count = 1,
                      .example = "stampede tune clicks.svm --penalty l1 -o clicks.model --report tune.html",
                      .short_o = "model"};
        syntax.bind(OptionTable<TuneCommand>{option(&TuneCommand::model_, kModelOption)}, *this);
        syntax.bind(Report::make_option_table(), report_);
        syntax.bind(Console::make_option_table(), console_);
        syntax.bind(tune_option_table(), tune_options_);
        syntax.bind(train_option_table(), options_);
        syntax.bind(read_option_table(), read_options_);
        syntax.bind(make_reader_threads_table(), read_options_);
        return syntax;
    }

    void run(const Invocation& invocation) override {
        if (invocation.cluster) throw UsageError("tune runs in one process; run it without an MPI launcher");
        check_outputs({model_, report_.get_path()}, invocation.operands, {read_options_.weight_file});
        const auto loaded = load_dataset(invocation.operands, read_options_, console_);

        PathModels models;
        auto tune_options = tune_options_;
        tune_options.callback = [&](const PathPoint& point, const Model& model, std::size_t done, std::size_t total) {
            if (report_.get_path()) models.emplace(point.l1 + point.l2, model);
            console_.show_progress(
                "tuning", static_cast<double>(done) / static_cast<double>(total),
                std::format("{} of {}, {} {:.6g}", done, total, name_of(tune_options_.metric), point.score));
        };
        const auto tuned = tune(loaded.data, options_, tune_options);
        finish_fit(tuned.fit, model_, console_);
        warn_about_selection(tuned);

        auto record = describe_fit(loaded, tuned.fit);
        append(record, {{"tune_seconds", tuned.seconds},
                        {"folds", tune_options_.folds},
                        {"metric", name_of(tune_options_.metric)},
                        {"best", describe_point(tuned.path[tuned.chosen])},
                        {"path", make_table(tuned.path, describe_point)}});
        report_.save(invocation, record, [&]() -> Record {
            return {{"largest", describe_largest_weights(tuned.fit.model)},
                    {"weight_paths", describe_weight_paths(tuned.fit.model, models)}};
        });
        console_.print_result(record);
    }

private:
    void warn_about_selection(const Tuned& tuned) {
        if (tuned.path.size() > 1 && tuned.chosen + 1 == tuned.path.size()) {
            console_.print_notice("the weakest penalty that was tried is the best; --values can try weaker ones");
        }
        if (tuned.path[tuned.chosen].stop == Stop::max_epochs) {
            console_.warn("a fold had not converged at the chosen penalty; increase --max-epochs");
        }
    }

    Console console_;
    Report report_;
    TrainOptions options_;
    TuneOptions tune_options_;
    ReadOptions read_options_;
    OptionalPath model_;
};

}  // namespace

std::unique_ptr<Command> make_tune() {
    return std::make_unique<TuneCommand>();
}

}  // namespace stampede::cli
