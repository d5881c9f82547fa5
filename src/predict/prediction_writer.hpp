#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "predict/scored_rows.hpp"
#include "stampede/model.hpp"
#include "stampede/predict_options.hpp"

namespace stampede {

/// Formats scores as the lines that `predict` writes. Several threads may format blocks at once.
class PredictionWriter {
public:
    /// Throws `UsageError` if the model cannot produce the output that `options` select.
    PredictionWriter(const Model& model, const PredictOptions& options);

    /// Empty for a single column of labels.
    [[nodiscard]] std::string format_header();

    /// Replaces `text` with one line for each record of `block`. A skipped record has empty prediction fields.
    void format_block(const ScoredBlock& block, std::string& text);

    /// The number of fields so far that were prefixed with an apostrophe.
    [[nodiscard]] std::size_t get_escaped_count() const { return escaped_count_; }

private:
    /// Returns 1 if the field was escaped, and otherwise 0.
    std::size_t append_text_field(std::string& text, std::string_view field) const;
    std::size_t append_prediction(std::span<const double> scores, std::span<double> probabilities,
                                  std::string& text) const;

    const Model& model_;
    const PredictOptions& options_;
    std::size_t prediction_field_count_ = 1;
    std::optional<double> score_threshold_;
    std::vector<std::string> class_fields_;
    std::vector<std::size_t> class_escape_counts_;
    std::atomic<std::size_t> escaped_count_ = 0;
};

}  // namespace stampede
