#include "describe.hpp"

namespace stampede::cli {
namespace {

void add_columns(Record& record, const std::vector<ColumnSummary>& columns) {
    if (columns.empty()) return;
    record.push_back({"columns", make_table(columns, [](const ColumnSummary& column) -> Record {
                          return {
                              {"column", column.name}, {"role", name_of(column.role)}, {"features", column.features}};
                      })});
}

}  // namespace

Record describe_data(const Dataset& data) {
    return {{"rows", rows_on_all_ranks(data)}, {"features", data.features()}, {"nonzeros", data.nonzeros()}};
}

Record describe_fit(const LoadedDataset& loaded, const Fit& fit) {
    const auto& summary = fit.summary;
    const auto describe_fallback = [](const Fallback& fallback) {
        return Record{{"solver", name_of(fallback.solver)}, {"epoch", fallback.epoch}};
    };
    auto record = describe_data(loaded.data);
    append(record, {{"loss", name_of(summary.loss)},
                    {"classes", fit.model.classes()},
                    {"l2", summary.l2},
                    {"l1", summary.l1},
                    {"solver", name_of(summary.solver)},
                    {"method", summary.method},
                    {"fallbacks", make_table(summary.fallbacks, describe_fallback)},
                    {"threads", summary.threads},
                    {"epochs", summary.epochs},
                    {"objective", summary.objective},
                    {"gap", summary.gap},
                    {"stop", name_of(summary.stop)},
                    {"load_seconds", loaded.seconds},
                    {"fit_seconds", summary.fit_seconds}});
    add_columns(record, loaded.data.columns());
    return record;
}

Record describe_online_fit(const OnlineProgress& progress, const Model& model, bool cancelled, double seconds) {
    const auto& settings = model.settings();
    Record record{{"rows", progress.rows},
                  {"features", progress.features},
                  {"nonzeros", progress.nonzeros},
                  {"loss", name_of(settings.loss)},
                  {"classes", model.classes()},
                  {"l2", settings.l2},
                  {"l1", settings.l1},
                  {"solver", name_of(settings.solver)},
                  {"method", "online, normalized AdaGrad"},
                  {"epochs", 1},
                  {"progressive_loss", progress.loss},
                  {"recent_loss", progress.recent_loss},
                  {"stop", name_of(cancelled ? Stop::cancelled : Stop::max_epochs)},
                  {"fit_seconds", seconds}};
    add_columns(record, model.columns());
    return record;
}

Record describe_model(const Model& model) {
    const auto& settings = model.settings();
    Record record{{"loss", name_of(settings.loss)}};
    for (const auto& [name, value] : settings.get_loss_parameters()) record.push_back({std::string(name), value});
    append(record, {{"classes", model.classes()},
                    {"l2", settings.l2},
                    {"l1", settings.l1},
                    {"solver", name_of(settings.solver)},
                    {"features", model.features()},
                    {"nonzero_weights", model.nonzero_weights()}});
    if (settings.intercept) record.push_back({"intercept", List(model.intercepts().begin(), model.intercepts().end())});
    add_columns(record, model.columns());
    return record;
}

Record describe_metrics(const Metrics& metrics) {
    Record record{{"rows", metrics.rows}, {"loss", metrics.loss}};
    if (metrics.classes.empty()) {
        if (metrics.deviance) record.push_back({"deviance", metrics.deviance});
        append(record, {{"rmse", metrics.rmse}, {"mae", metrics.mae}, {"r2", metrics.r2}});
        return record;
    }
    record.push_back({"accuracy", metrics.accuracy});
    if (metrics.classes.size() == 2) {
        append(record, {{"auc", metrics.auc}, {"average_precision", metrics.average_precision}});
    }
    record.push_back({"classes", make_table(metrics.classes, [](const ClassMetrics& class_metrics) -> Record {
                          return {{"class", class_metrics.name},
                                  {"precision", class_metrics.precision},
                                  {"recall", class_metrics.recall},
                                  {"f1", class_metrics.f1},
                                  {"support", class_metrics.support}};
                      })});
    record.push_back({"calibration", make_table(metrics.calibration, [](const CalibrationBin& bin) -> Record {
                          return {{"predicted", bin.predicted}, {"observed", bin.observed}, {"weight", bin.weight}};
                      })});
    return record;
}

Record describe_curves(const Metrics& metrics) {
    if (metrics.classes.empty()) {
        return {{"residuals", make_table(metrics.residuals, [](const Residual& row) -> Record {
                     return {{"predicted", row.predicted}, {"residual", row.residual}};
                 })}};
    }
    return {{"confusion", metrics.confusion}, {"roc", make_table(metrics.roc, [](const RocPoint& point) -> Record {
                                                   return {{"false_positive_rate", point.false_positive_rate},
                                                           {"true_positive_rate", point.true_positive_rate}};
                                               })}};
}

List describe_history(std::span<const Progress> history) {
    return make_table(history, [](const Progress& progress) -> Record {
        return {{"epoch", progress.epoch},
                {"iteration", progress.iteration},
                {"seconds", progress.seconds},
                {"operations", progress.operations},
                {"step", progress.step},
                {"objective", progress.objective},
                {"gap", progress.gap},
                {"gradient_norm", progress.gradient_norm},
                {"valid_loss", progress.valid_loss}};
    });
}

List describe_largest_weights(const Model& model, std::size_t count) {
    return make_table(model.largest_weights(count), [&](const NamedWeight& weight) {
        Record row{{"feature", weight.feature}};
        if (model.outputs() > 1) row.push_back({"class", model.classes()[weight.output]});
        row.push_back({"weight", weight.weight});
        return row;
    });
}

}  // namespace stampede::cli
