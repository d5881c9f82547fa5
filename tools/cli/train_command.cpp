#include <charconv>

#include "command.hpp"
#include "describe.hpp"
#include "fitting.hpp"
#include "metered_cluster.hpp"
#include "online_fit.hpp"
#include "report.hpp"
#include "signals.hpp"
#include "stampede/error.hpp"
#include "stampede/output_file.hpp"
#include "stampede/tune.hpp"
#include "stampede/validation.hpp"
#include "weight_path.hpp"

namespace stampede::cli {
namespace {

/// A number is always a fraction, even if a file has that name; ./0.2 names the file.
std::optional<double> parse_fraction(const std::string& text) {
    double number = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), number).ptr != text.data() + text.size())
        return std::nullopt;
    check_range("valid", number, strictly_between(0, 1));
    return number;
}

class TrainCommand : public Command {
public:
    Syntax make_syntax() override {
        using T = TrainCommand;
        Syntax syntax{.name = "train",
                      .purpose = "Fit a model to LIBSVM files or tables, and save it",
                      .operands = "DATA...",
                      .min_operand_count = 1,
                      .example = "stampede train clicks.svm -o clicks.model",
                      .short_o = "model"};
        syntax.bind(OptionTable<T>{option(&T::model_path_, kModelOption),
                                   option(&T::history_path_,
                                          {"history", "Output", "FILE.csv", "Objective, gap, step and cost by epoch"}),
                                   option(&T::weight_path_, {"path", "Output", "FILE.csv", "Weights by epoch"})},
                    *this);
        syntax.bind(Report::make_option_table(), report_);
        syntax.bind(Console::make_option_table(), console_);
        syntax.bind(train_option_table(), options_);
        syntax.bind(OptionTable<T>{option(&T::init_path_, {"init", "Solver", "MODEL",
                                                           "Start from a model, and inherit its columns and loss"})},
                    *this);
        syntax.bind(OptionTable<T>{option(&T::valid_, {"valid", "Validation", "FILE|FRACTION",
                                                       "Validation set, evaluated after each epoch"})},
                    *this);
        syntax.bind(validation_option_table(), validation_);
        syntax.bind(tune_option_table(), split_options_, {"split"});
        online_.bind_to(syntax);
        syntax.bind(read_option_table(), read_options_);
        syntax.bind(make_reader_threads_table(), read_options_);
        return syntax;
    }

    void run(const Invocation& invocation) override {
        const bool is_online = online_.is_requested(invocation);
        if (invocation.cluster) configure_distributed_run(*invocation.cluster, is_online);
        const auto fraction = valid_ ? parse_fraction(*valid_) : std::nullopt;
        if (validation_.patience && !valid_) throw UsageError("--patience needs --valid FILE or --valid FRACTION");
        if (invocation.given.contains("split") && !fraction) throw UsageError("--split needs --valid FRACTION");
        if (is_root_rank_) check_files(invocation);
        if (init_path_) validation_.start = Model::load(*init_path_);
        if (is_online)
            return online_.run(
                {make_paths(invocation.operands), options_, read_options_, validation_.start, model_path_}, console_);
        if (validation_.start) read_options_.like = validation_.start->get_input_schema();
        const auto cluster = invocation.cluster ? std::make_shared<MeteredCluster>(*invocation.cluster) : nullptr;
        const auto loaded = load_dataset(invocation.operands, read_options_, console_, cluster);

        FitProgress display(console_, options_.tol);
        std::optional<WeightPath> path;
        if (weight_path_ && is_root_rank_) path.emplace(*weight_path_);
        auto options = options_;
        options.history = history_path_ || report_.get_path();
        options.callback = [&](const Progress& progress) {
            display.show(progress);
            if (path) path->add(progress);
            return !has_deferred_signal();
        };
        if (options.checkpoint) defer_signals();
        Record validation_record;
        const auto fit = valid_ ? fit_with_validation(loaded.data, fraction, options, validation_record)
                                : fit_without_validation(loaded.data, options);

        if (!is_root_rank_) return;
        if (fit.summary.stop == Stop::cancelled) {
            console_.warn("interrupted; continue with --resume " + options.checkpoint->string());
            exit_interrupted();
        }
        finish_fit(fit, model_path_, console_);
        if (history_path_) save_file(*history_path_, to_csv(describe_history(fit.summary.history)));
        if (path) path->commit();
        auto record = describe_fit(loaded, fit);
        if (cluster) append(record, cluster->describe());
        append(record, validation_record);
        report_.save(invocation, record, [&]() -> Record {
            return {{"history", describe_history(fit.summary.history)},
                    {"largest", describe_largest_weights(fit.model)}};
        });
        console_.print_result(record);
    }

private:
    /// Every rank ends with the same model, so only rank 0 prints and writes files.
    void configure_distributed_run(const Cluster& cluster, bool is_online) {
        if (is_online) throw UsageError("--online is sequential; run it without mpirun");
        is_root_rank_ = cluster.rank() == 0;
        if (!is_root_rank_) console_.mute();
    }

    void check_files(const Invocation& invocation) const {
        check_outputs({model_path_, history_path_, weight_path_, report_.get_path(), options_.checkpoint},
                      invocation.operands, {read_options_.weight_file, valid_});
        check_outputs({history_path_, weight_path_, report_.get_path(), options_.checkpoint}, {}, {init_path_});
        check_outputs({model_path_, history_path_, weight_path_, report_.get_path()}, {}, {options_.resume});
    }

    Fit fit_without_validation(const Dataset& data, const TrainOptions& options) {
        return validation_.start ? train(data, options, *validation_.start) : train(data, options);
    }

    Fit fit_with_validation(const Dataset& data, std::optional<double> fraction, const TrainOptions& options,
                            Record& record) {
        auto read_options = read_options_;
        read_options.weight_file.reset();  // Its lines belong to the training rows.
        // The loss determines whether the split is stratified, and an inherited one must not be inferred again.
        auto split_train_options = options;
        if (validation_.start && !options.loss) split_train_options.loss = validation_.start->settings().loss;
        const auto split = fraction ? hold_out(data, *fraction, split_train_options, split_options_.split)
                                    : HoldOut{data, read_like(data, {*valid_}, attach_console(console_, read_options))};
        auto result = train_validated(split.train, split.valid, options, validation_);
        record = {{"kept_epoch", result.kept_epoch}, {"valid_loss", result.valid_loss}};
        return std::move(result.fit);
    }

    Console console_;
    Report report_;
    TrainOptions options_;
    ValidationOptions validation_;
    TuneOptions split_options_;
    ReadOptions read_options_;
    OnlineFit online_;
    OptionalPath model_path_;
    OptionalPath history_path_;
    OptionalPath weight_path_;
    OptionalPath init_path_;
    OptionalPath valid_;
    bool is_root_rank_ = true;
};

}  // namespace

std::unique_ptr<Command> make_train() {
    return std::make_unique<TrainCommand>();
}

}  // namespace stampede::cli
