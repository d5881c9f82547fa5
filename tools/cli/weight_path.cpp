#include "weight_path.hpp"

#include <algorithm>
#include <format>
#include <numeric>
#include <utility>

#include "stampede/csv.hpp"
#include "stampede/model.hpp"

namespace stampede::cli {

void WeightPath::write_header(const Model& model) {
    features_.resize(model.features());
    std::ranges::iota(features_, 0);
    std::ranges::sort(features_, {}, [&](std::size_t feature) { return model.feature_index(feature); });

    std::string header = "epoch,iteration";
    const auto add_columns = [&](const std::string& name) {
        for (std::size_t output = 0; output < model.outputs(); ++output) {
            header += ',' + csv_cell(model.outputs() == 1 ? name : name + ':' + model.classes()[output]);
        }
    };
    for (const auto feature : features_) add_columns(model.feature_name(feature));
    add_columns("intercept");
    file_.write(header + '\n');
}

void WeightPath::add(const Progress& progress) {
    const Model model = progress.model();
    if (!std::exchange(has_header_, true)) write_header(model);
    auto row = std::format("{},{}", progress.epoch, progress.iteration);
    for (const auto feature : features_) {
        const auto weights = model.weights().subspan(feature * model.outputs(), model.outputs());
        for (const double weight : weights) (row += ',') += csv_cell(weight);
    }
    for (const double intercept : model.intercepts()) (row += ',') += csv_cell(intercept);
    file_.write(row + '\n');
}

}  // namespace stampede::cli
