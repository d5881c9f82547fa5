#include "stampede/online.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/usage_errors.hpp"
#include "data/growing_features.hpp"
#include "data/pager.hpp"
#include "io/read_option_checks.hpp"
#include "io/row_stream.hpp"
#include "models/assemble.hpp"
#include "models/linear/linear_model.hpp"
#include "models/model_data.hpp"
#include "options/loss_options.hpp"
#include "solvers/sgd/online_stepper.hpp"
#include "stampede/error.hpp"
#include "train/label_order.hpp"
#include "train/online_options.hpp"
#include "train/setup.hpp"
#include "train/stream_targets.hpp"

namespace stampede {
namespace {

/// A cache-sized batch of rows for the stepper. Each row starts with the intercept's column.
class OnlineRowBuffer {
public:
    explicit OnlineRowBuffer(bool intercept) : intercept_count_(intercept ? 1 : 0) {}

    /// write_row(columns, values) writes at most `max_nonzero_count` nonzeros, and returns their number.
    template <class WriteRow>
    void add_row(std::size_t max_nonzero_count, const Targets& targets, std::size_t row, const WriteRow& write_row) {
        const std::size_t first = starts_.back() + intercept_count_;
        if (first + max_nonzero_count + kPadding > columns_.size()) {
            columns_.resize(2 * (first + max_nonzero_count + kPadding));
            values_.resize(columns_.size());
        }
        columns_[starts_.back()] = 0;
        values_[starts_.back()] = 1;
        starts_.push_back(first + write_row(columns_.data() + first, values_.data() + first));
        targets_[get_row_count() - 1] = targets.values[row];
        weights_[get_row_count() - 1] = targets.weights[row];
        score_offsets_[get_row_count() - 1] = targets.score_offsets.empty() ? 0 : targets.score_offsets[row];
    }

    void clear() { starts_.resize(1); }
    void flush_to(OnlineStepper& stepper) const {
        stepper.process_rows({get_row_count(), starts_.data(), columns_.data(), values_.data(), targets_.data(),
                              weights_.data(), score_offsets_.data()});
    }

    [[nodiscard]] std::size_t get_row_count() const { return starts_.size() - 1; }
    [[nodiscard]] std::size_t get_nonzero_count() const { return starts_.back() - intercept_count_ * get_row_count(); }
    [[nodiscard]] bool is_full() const { return get_row_count() == kMaxRowCount || starts_.back() >= kMaxNonzeroCount; }

private:
    static constexpr std::size_t kMaxRowCount = 256;
    static constexpr std::size_t kMaxNonzeroCount = 8192;

    std::size_t intercept_count_;
    std::vector<std::uint64_t> starts_{0};
    std::vector<std::uint32_t> columns_;
    std::vector<double> values_;
    Buffer<double> targets_{kMaxRowCount};
    Buffer<double> weights_{kMaxRowCount};
    Buffer<double> score_offsets_{kMaxRowCount};
};

const std::vector<std::string>& get_initial_classes(const OnlineOptions& online) {
    return online.start && online.classes.empty() ? online.start->classes() : online.classes;
}

/// Preserves the positive class of the initial model.
TrainOptions inherit_positive_class(TrainOptions options, const OnlineOptions& online) {
    if (!options.positive && online.classes.empty() && get_initial_classes(online).size() == 2)
        options.positive = get_initial_classes(online).back();
    return options;
}

}  // namespace

class OnlineLearner::State {
public:
    State(const TrainOptions& options, const OnlineOptions& online)
        : options_(options),
          targets_(get_initial_classes(online), inherit_positive_class(options, online)),
          stepper_(make_settings(online.start.has_value())),
          staged_(options.intercept) {
        if (online.start) load_initial_model(*online.start);
    }

    void process_batch(const Samples& batch) {
        std::unique_lock guard = acquire_lock();
        validate_exposure(*batch.features->vocabulary, stepper_.get_settings().loss.loss);
        const Targets targets = read_targets(batch.labels, batch.weights, batch.score_offsets);
        const std::vector<std::uint32_t> column_indices = features_.add_batch(*batch.features);
        stepper_.resize_columns(features_.size() + 1);
        guard.unlock();

        const Rows& rows = batch.rows;
        process_rows(targets, [&](std::size_t row) {
            if (batch.pager) batch.pager->acquire_rows(row, 1);
            const std::size_t first = rows.is_dense() ? row * rows.width : rows.starts[row];
            const std::size_t count = rows.slice(row, 1).get_entry_count();
            staged_.add_row(count, targets, row, [&](std::uint32_t* columns, double* values) {
                std::size_t nonzero_count = 0;
                for (std::size_t t = 0; t < count; ++t) {
                    const std::size_t column = rows.is_dense() ? t : rows.columns[first + t];
                    const double value = rows.get_value(first + t);
                    columns[nonzero_count] = column_indices[column];
                    values[nonzero_count] = batch.column_shifts.empty() ? value : value + batch.column_shifts[column];
                    nonzero_count += values[nonzero_count] != 0 ? 1 : 0;
                }
                return nonzero_count;
            });
        });
    }

    /// Takes rows directly from the parser, because packing them would cost more than the updates.
    void process_batch(const RowBlock& block, const Labels& labels, const Vocabulary& vocabulary) {
        std::unique_lock guard = acquire_lock();
        features_.check_schema(vocabulary);
        validate_exposure(vocabulary, stepper_.get_settings().loss.loss);
        const Targets targets = read_targets(labels, block.weights, block.score_offsets);
        guard.unlock();

        std::uint32_t* known_columns = known_columns_.scratch(block.get_entry_count());
        features_.find_indices({block.keys.data(), block.get_entry_count()}, vocabulary.direct_key_count,
                               known_columns);
        const auto get_index = [&](std::uint32_t key) {
            return key < RowBlock::kNewKeyFlag
                       ? vocabulary.get_index(key)
                       : read_from_bytes<std::uint64_t>(block.new_entries.text(key - RowBlock::kNewKeyFlag));
        };
        process_rows(targets, [&](std::size_t row) {
            const std::uint32_t* keys = block.keys.data() + block.starts[row];
            const std::size_t count = block.starts[row + 1] - block.starts[row];
            staged_.add_row(count, targets, row, [&](std::uint32_t* columns, double* values) {
                std::copy_n(block.values.data() + block.starts[row], count, values);
                std::copy_n(known_columns + block.starts[row], count, columns);
                for (std::size_t t = 0; t < count; ++t) {
                    if (columns[t] == 0) columns[t] = features_.add_index(get_index(keys[t]));
                }
                return count;
            });
        });
    }

    [[nodiscard]] std::pair<ReadRequest, Schema> make_read_request(const ReadOptions& options) const {
        reject_options({{"memory", options.memory.has_value()}},
                       "online learning stores no rows; `hash_bits` bounds a table's model");
        ReadRequest request{.options = options, .is_streaming = true};
        Schema schema;
        if (!options.threads) request.options.threads = options_.threads;
        if (!targets_.has_implicit_classes())
            schema.labels = LabelReader::for_classes(targets_.get_class_targets().classes);
        if (!features_.vocabulary().table) return {request, schema};
        ReadOptions roles = options;
        roles.label.reset();
        roles.weight.reset();
        reject_column_options(roles, "the earlier model says what each column is");
        schema.set_mutable_vocabulary(features_.vocabulary());
        schema.stage = Schema::Stage::fixed;
        return {request, schema};
    }

    [[nodiscard]] Model make_model() const {
        const std::unique_lock guard = acquire_lock();
        const OnlineSettings& settings = stepper_.get_settings();
        const LossSettings& loss = settings.loss;
        const std::size_t count = features_.size();
        Coefficients coefficients{loss.outputs, Buffer<double>((count + 1) * loss.outputs)};
        for (std::size_t column = 0; column <= count; ++column)
            stepper_.get_weights(column == count ? 0 : column + 1, &coefficients.values[column * loss.outputs]);
        return assemble_model(
            {&kLinearModel, make_model_settings(loss, settings.l2, settings.l1, options_.intercept, Solver::sgd),
             targets_.get_class_targets().classes, features_.make_snapshot(), std::move(coefficients)});
    }

    [[nodiscard]] OnlineProgress get_progress() const {
        const std::unique_lock guard = acquire_lock();
        return {progress_.rows,           features_.size(),           progress_.nonzeros,
                stepper_.get_mean_loss(), stepper_.get_recent_loss(), label_order_.is_sorted()};
    }

private:
    /// A waiting thread holds `queue_mutex_`, so the updating thread cannot starve it by relocking `mutex_`.
    [[nodiscard]] std::unique_lock<std::mutex> acquire_lock() const {
        const std::scoped_lock queue_guard(queue_mutex_);
        return std::unique_lock(mutex_);
    }

    Targets read_targets(const Labels& labels, std::span<const double> weights, std::span<const double> score_offsets) {
        require_usage(score_offsets.empty() || stepper_.get_settings().loss.outputs == 1,
                      "`offset` and `exposure` require a regression target or two classes");
        Targets targets = targets_.encode_batch(labels, weights, progress_.rows);
        targets.score_offsets = score_offsets;
        return targets;
    }

    [[nodiscard]] OnlineSettings make_settings(bool has_initial_model) const {
        OnlineSettings settings{.loss = make_loss_settings(targets_.get_class_targets(), options_),
                                .step_size = options_.step,
                                .l2 = options_.l2.value_or(0),
                                .l1 = options_.l1.value_or(0),
                                .has_intercept = options_.intercept,
                                .initializes_intercept = options_.intercept && !has_initial_model &&
                                                         targets_.get_class_targets().classes.empty()};
        for (const LossParameter& parameter : get_loss_descriptor(settings.loss.loss).parameters) {
            if (parameter.has_label_units && !get_loss_option(options_, parameter))
                settings.make_scaled_loss = [this](double scale) {
                    return make_loss_settings(targets_.get_class_targets(), options_, scale);
                };
        }
        return settings;
    }

    void load_initial_model(const Model& earlier) {
        const FeatureSpace& earlier_features = *earlier.data().features;
        const Coefficients start =
            transfer_linear_coefficients(earlier.data(), earlier_features, targets_.get_class_targets().classes);
        std::vector<std::uint32_t> column_indices = features_.add_batch(earlier_features);
        if (options_.intercept) column_indices.push_back(0);
        stepper_.resize_columns(features_.size() + 1);
        for (std::size_t column = 0; column < column_indices.size(); ++column)
            stepper_.set_initial_weights(column_indices[column], &start.values[column * start.outputs]);
    }

    /// Calls stage(row) for each row with a positive weight. The lock is released between batches.
    template <class Stage>
    void process_rows(const Targets& targets, const Stage& stage) {
        for (std::size_t row = 0; row < targets.values.size();) {
            const std::unique_lock guard = acquire_lock();
            const std::size_t first = row;
            for (staged_.clear(); row < targets.values.size() && !staged_.is_full(); ++row) {
                if (targets.weights[row] == 0) continue;
                stage(row);
                label_order_.add_label(targets.values[row]);
            }
            stepper_.resize_columns(features_.size() + 1);
            staged_.flush_to(stepper_);
            progress_.rows += row - first;
            progress_.nonzeros += staged_.get_nonzero_count();
        }
    }

    TrainOptions options_;
    StreamTargets targets_;
    GrowingFeatures features_;
    OnlineStepper stepper_;
    OnlineRowBuffer staged_;
    Buffer<std::uint32_t> known_columns_;
    OnlineProgress progress_;
    LabelOrderMonitor label_order_;
    mutable std::mutex queue_mutex_;
    mutable std::mutex mutex_;
};

OnlineLearner::OnlineLearner(const TrainOptions& options, const OnlineOptions& online)
    : state_(std::make_unique<State>(resolve_online_options(options, online), online)) {}

OnlineLearner::OnlineLearner(OnlineLearner&& other) noexcept = default;
OnlineLearner& OnlineLearner::operator=(OnlineLearner&& other) noexcept = default;
OnlineLearner::~OnlineLearner() = default;

void OnlineLearner::update(const Dataset& batch) {
    state_->process_batch(batch.samples());
}

void OnlineLearner::update(const Paths& paths, const ReadOptions& reading) {
    const auto learn = [this](const auto&... rows) { state_->process_batch(rows...); };
    auto [request, schema] = state_->make_read_request(reading);
    stream_rows(paths, std::move(request), std::move(schema), {learn, learn});
}

Model OnlineLearner::model() const {
    return state_->make_model();
}

OnlineProgress OnlineLearner::progress() const {
    return state_->get_progress();
}

}  // namespace stampede
