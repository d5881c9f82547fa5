#include "predict/prediction_writer.hpp"

#include <array>
#include <cmath>

#include "base/format.hpp"
#include "base/usage_errors.hpp"
#include "io/serialization/csv_field.hpp"
#include "losses/loss_registry.hpp"

namespace stampede {
namespace {

void append_numbers(std::span<const double> numbers, std::string& text) {
    for (const double number : numbers) {
        append_number(text, number + 0.0);  // Adding 0 turns −0 into 0.
        text += ',';
    }
    text.pop_back();
}

double convert_threshold_to_score(double threshold, const Model& model) {
    require_usage(model.classes().size() == 2, "`threshold` needs a model with two classes");
    const bool is_probability = get_loss_descriptor(model.settings().loss).has_probabilities();
    check_range("threshold", threshold, is_probability ? between(0, 1) : Range{});
    return is_probability ? std::log(threshold) - std::log(1 - threshold) : threshold;
}

}  // namespace

PredictionWriter::PredictionWriter(const Model& model, const PredictOptions& options)
    : model_(model), options_(options) {
    if (options.output == Output::score) prediction_field_count_ = model.outputs();
    if (options.output == Output::probability) {
        model.probabilities_of({}, {});  // Throws if the loss has no probabilities.
        prediction_field_count_ = model.classes().size();
    }
    if (options.threshold) {
        score_threshold_ = convert_threshold_to_score(*options.threshold, model);
        require_usage(options.output == Output::label, "`threshold` selects a class, so it needs `output=label`");
    }
    for (const std::string& name : model.classes()) {
        // A single column of labels is not CSV: programs read each line as it is.
        const bool is_raw = options.keep.empty() && name.find_first_of("\r\n") == std::string::npos;
        std::string& field = class_fields_.emplace_back(is_raw ? name : "");
        class_escape_counts_.push_back(is_raw ? 0 : append_text_field(field, name));
    }
}

std::string PredictionWriter::format_header() {
    if (options_.output == Output::label && options_.keep.empty()) return {};
    std::vector<std::string> names = options_.keep;
    if (options_.output == Output::label || model_.classes().empty()) {
        names.emplace_back(options_.output == Output::label ? "prediction" : "score");
    } else {
        names.append_range(std::span(model_.classes()).last(prediction_field_count_));
    }
    std::string line;
    for (const std::string& name : names) {
        escaped_count_ += append_text_field(line, name);
        line += ',';
    }
    line.back() = '\n';
    return line;
}

void PredictionWriter::format_block(const ScoredBlock& block, std::string& text) {
    const std::size_t output_count = model_.outputs();
    const std::size_t record_count = block.scores.size() / output_count + block.skipped_rows.size();
    std::vector<double> probabilities(model_.classes().size());
    std::size_t escaped_count = 0;
    std::size_t skipped_count = 0;
    text.clear();
    for (std::size_t record = 0; record < record_count; ++record) {
        for (std::size_t column = 0; column < options_.keep.size(); ++column) {
            escaped_count +=
                append_text_field(text, block.get_passthrough_field(record * options_.keep.size() + column));
            text += ',';
        }
        const std::size_t row = record - skipped_count;
        if (skipped_count < block.skipped_rows.size() && block.skipped_rows[skipped_count] == row) {
            ++skipped_count;
            text.append(prediction_field_count_ - 1, ',');
        } else {
            escaped_count +=
                append_prediction(block.scores.subspan(row * output_count, output_count), probabilities, text);
        }
        text += '\n';
    }
    escaped_count_ += escaped_count;
}

std::size_t PredictionWriter::append_text_field(std::string& text, std::string_view field) const {
    const bool should_escape = !options_.verbatim && is_spreadsheet_formula(field);
    should_escape ? append_escaped_field(text, field) : append_csv_field(text, field);
    return should_escape ? 1 : 0;
}

std::size_t PredictionWriter::append_prediction(std::span<const double> scores, std::span<double> probabilities,
                                                std::string& text) const {
    if (options_.output == Output::score) {
        append_numbers(scores, text);
    } else if (options_.output == Output::probability) {
        model_.probabilities_of(scores, probabilities);
        append_numbers(probabilities, text);
    } else if (class_fields_.empty()) {
        append_numbers(std::array{model_.quantity_of(scores[0])}, text);
    } else {
        const std::size_t index =
            score_threshold_ ? std::size_t{scores[0] > *score_threshold_} : model_.class_of(scores);
        text += class_fields_[index];
        return class_escape_counts_[index];
    }
    return 0;
}

}  // namespace stampede
