// The passes of `LinearObjective` over all its rows, in double.

#include <algorithm>
#include <cmath>

#include "kernels/linear.hpp"
#include "objective/dual_repair.hpp"
#include "objective/linear_objective.hpp"

namespace stampede {
namespace {

/// Σ weight·value. A row of weight 0 is skipped, even if its value is not finite.
double compute_weighted_sum(const Chunk& chunk, const double* values) {
    double sum = 0;
    for (std::size_t i = 0; i < chunk.rows.count; ++i)
        sum += chunk.normalized_weights[i] > 0 ? chunk.normalized_weights[i] * values[i] : 0;
    return sum;
}

bool is_classified_correctly(const Chunk& chunk, const WeightLayout& layout) {
    for (std::size_t i = 0; i < chunk.rows.count; ++i) {
        if (chunk.normalized_weights[i] == 0) continue;
        const double* scores = chunk.scored.scores + i * layout.get_padded_output_count();
        const double target = chunk.scored.targets[i];
        if (layout.output_count == 1) {
            if (target * scores[0] <= 0) return false;
            continue;
        }
        const double label_score = scores[static_cast<std::size_t>(target)];
        if (std::count_if(scores, scores + layout.output_count, [&](double z) { return z >= label_score; }) > 1)
            return false;
    }
    return true;
}

void add_signed_totals(const Chunk& chunk, const WeightLayout& layout, Evaluation& totals) {
    const std::size_t padded_output_count = layout.get_padded_output_count();
    for (std::size_t k = 0; k < layout.output_count; ++k) {
        double sum = 0;
        double size = 0;
        for (std::size_t i = 0; i < chunk.rows.count; ++i) {
            const double derivative = chunk.normalized_weights[i] > 0
                                          ? chunk.normalized_weights[i] * chunk.derivatives[i * padded_output_count + k]
                                          : 0;
            sum += derivative;
            size += std::abs(derivative);
        }
        totals.positive_sums[k] += (size + sum) / 2;
        totals.negative_sums[k] += (size - sum) / 2;
    }
}

/// Replaces ℓ in `chunk.losses` with ℓ*(ℓ′) = ℓ′·z − ℓ, which needs no logarithm.
void convert_losses_to_conjugates(const Chunk& chunk, const WeightLayout& layout) {
    const std::size_t padded_output_count = layout.get_padded_output_count();
    for (std::size_t i = 0; i < chunk.rows.count; ++i) chunk.losses[i] = -chunk.losses[i];
    for (std::size_t k = 0; k < layout.output_count; ++k) {
        for (std::size_t i = 0; i < chunk.rows.count; ++i) {
            chunk.losses[i] +=
                chunk.derivatives[i * padded_output_count + k] * chunk.scored.scores[i * padded_output_count + k];
        }
    }
}

void apply_row_weights(const Chunk& chunk, std::size_t padded_output_count) {
    const auto apply_weight = [](double weight_factor, double derivative) {
        return weight_factor > 0 ? weight_factor * derivative : 0;
    };
    if (padded_output_count == 1) {
        std::transform(chunk.normalized_weights, chunk.normalized_weights + chunk.rows.count, chunk.derivatives,
                       chunk.derivatives, apply_weight);
        return;
    }
    for (std::size_t i = 0; i < chunk.rows.count; ++i) {
        double* derivatives = chunk.derivatives + i * padded_output_count;
        for (std::size_t k = 0; k < padded_output_count; ++k)
            derivatives[k] = apply_weight(chunk.normalized_weights[i], derivatives[k]);
    }
}

Rows square_values(const Rows& rows, Conditioning::Scratch& scratch) {
    if (rows.values == nullptr && rows.double_values == nullptr) return rows;
    double* squares = scratch.double_values.scratch(rows.get_entry_count());
    const auto write_squares = [&](const auto* first) {
        std::transform(first, first + rows.get_entry_count(), squares, [](double x) { return x * x; });
    };
    rows.values != nullptr ? write_squares(rows.values + rows.get_first_entry())
                           : write_squares(rows.double_values + rows.get_first_entry());
    Rows result = scratch.copy_pattern(rows);
    result.double_values = squares;
    return result;
}

/// Ignores the intercepts.
bool are_weights_zero(const WeightLayout& layout, const double* weights) {
    return std::all_of(weights + layout.get_intercept_block_size(), weights + layout.size(),
                       [](double weight) { return weight == 0; });
}

void allreduce_totals(const Communicator& communicator, Evaluation& totals) {
    bool has_misclassified_row = !totals.is_separated;
    communicator.allreduce_each(totals.loss, totals.surrogate, totals.dual_loss, has_misclassified_row);
    totals.is_separated = !has_misclassified_row;
    communicator.allreduce_sum(totals.positive_sums);
    communicator.allreduce_sum(totals.negative_sums);
}

/// A full pass reads about `kChunkSize` numbers at a time, which stay in the L1 cache. A sample uses short chunks, so
/// that it covers the data evenly.
std::size_t select_chunk_length(std::size_t row_size, std::size_t stride) {
    constexpr std::size_t kChunkSize = 4096;
    return stride > 1 ? 16 : std::clamp<std::size_t>(round_up(kChunkSize / row_size, 16), 32, 256);
}

}  // namespace

void LinearObjective::sweep(const double* weights, double* gradient, SweepOptions options,
                            FunctionRef<void(const Chunk&)> visit) {
    const std::size_t stride = options.stride;
    const std::size_t rows = statistics_.term_count;
    const std::size_t padded_output_count = get_layout().get_padded_output_count();
    const std::size_t row_size = statistics_.entry_count / rows + 2 * padded_output_count;
    const std::size_t length = select_chunk_length(row_size, stride);
    const EpochOrder order(statistics_.get_local_term_count(), length, stride > 1 ? Order::shuffle : Order::cyclic, 0,
                           0);
    const std::size_t chunk_count = (order.size() + stride - 1) / stride;
    const double weight_factor = static_cast<double>(order.size()) / static_cast<double>(chunk_count * rows);
    // At the start of a fit, every row's scores are the intercepts.
    const bool are_scores_constant =
        weights != nullptr && !has_score_offsets() && are_weights_zero(get_layout(), weights);
    const std::size_t constant_score_count = are_scores_constant ? length : 0;
    const bool computes_scores = weights != nullptr && !are_scores_constant;
    const bool adds_offsets = weights != nullptr && options.adds_score_offsets;
    const bool reads_rows = computes_scores || gradient != nullptr || options.needs_rows;
    shards_->reduce(gradient, [&](std::size_t shard, double* sums) {
        Buffer<double> row_weights(length, weight_factor * weight_scale_);
        Buffer<double> losses(length);
        Buffer<double> scores(length * padded_output_count);
        Buffer<double> derivatives(length * padded_output_count);
        Buffer<double> chunk_scratch(2 * length * padded_output_count);
        for (std::size_t i = 0; i < constant_score_count; ++i)
            std::copy_n(weights, padded_output_count, &scores[i * padded_output_count]);
        Conditioning::Scratch scratch;
        Conditioning::Scratch squares;
        for (std::size_t index = chunk_count * shard / get_shard_count();
             index < chunk_count * (shard + 1) / get_shard_count(); ++index) {
            const RowRange range = order[index];
            for (std::size_t i = 0; !targets_.weights.empty() && i < range.count; ++i) {
                row_weights[i] = weight_factor * get_row_weight(range.first + i);
            }

            const Chunk chunk{
                .shard = shard,
                .first = range.first,
                .rows = reads_rows ? conditioning_.read_exact_rows(range, scratch) : Rows{.count = range.count},
                .scored = {range.count, &targets_.values[range.first], scores.data()},
                .normalized_weights = row_weights.data(),
                .losses = losses.data(),
                .derivatives = derivatives.data(),
                .scratch = chunk_scratch.data()};
            if (computes_scores) score_rows(chunk.rows, get_layout(), weights, scores.data());
            if (adds_offsets) add_score_offsets(range, scores.data());
            visit(chunk);
            if (sums == nullptr) continue;
            apply_row_weights(chunk, padded_output_count);
            add_rows(options.squares_values ? square_values(chunk.rows, squares) : chunk.rows, get_layout(),
                     derivatives.data(), sums);
        }
    });
    if (gradient != nullptr) get_communicator().allreduce_sum({gradient, get_layout().size()});
}

/// If `previous_pass` is set, the dual variables are first adjusted to sum to zero, using its totals of them.
Evaluation LinearObjective::run_pass(const double* weights, double* gradient, const DualVariableSource* source,
                                     const Evaluation* previous_pass) {
    struct alignas(128) Part : Evaluation {};
    const std::vector<double> zeros(get_layout().output_count + kPadding);
    Part total{{.is_separated = !targets_.classes.empty(), .positive_sums = zeros, .negative_sums = zeros}};
    std::vector<Part> parts(get_shard_count(), total);
    sweep(weights, gradient, {}, [&](const Chunk& chunk) {
        Evaluation& part = parts[chunk.shard];
        if (weights != nullptr) {
            loss_->evaluate(chunk.scored, chunk.losses, chunk.derivatives);
            part.loss += compute_weighted_sum(chunk, chunk.losses);
            part.is_separated = part.is_separated && is_classified_correctly(chunk, get_layout());
        }
        if (source != nullptr) part.surrogate += source->write_dual_variables(chunk);
        if (previous_pass != nullptr) {
            loss_->enforce_zero_sum(chunk.scored,
                                    {previous_pass->positive_sums, previous_pass->negative_sums, target_means_},
                                    chunk.derivatives);
        } else if (get_layout().has_intercept) {
            add_signed_totals(chunk, get_layout(), part);
        }
        if (gradient == nullptr) return;
        if (source != nullptr || previous_pass != nullptr) {
            loss_->compute_conjugates(chunk.scored, chunk.derivatives, chunk.losses, chunk.scratch);
        } else {
            convert_losses_to_conjugates(chunk, get_layout());
        }
        part.dual_loss -= compute_weighted_sum(chunk, chunk.losses);
        if (!has_score_offsets()) return;
        // The conjugate of ℓ(· + offset) is ℓ*(g) − g·offset. The surrogate's g·z already contains that product.
        for (std::size_t i = 0; i < chunk.rows.count; ++i)
            chunk.losses[i] = chunk.derivatives[i] * get_score_offset(chunk.first + i);
        const double offset_term = compute_weighted_sum(chunk, chunk.losses);
        part.dual_loss += offset_term;
        part.surrogate -= offset_term;
    });
    for (const Evaluation& part : parts) {
        total.loss += part.loss;
        total.surrogate += part.surrogate;
        total.dual_loss += part.dual_loss;
        total.is_separated = total.is_separated && part.is_separated;
        for (std::size_t k = 0; k < get_layout().output_count; ++k) {
            total.positive_sums[k] += part.positive_sums[k];
            total.negative_sums[k] += part.negative_sums[k];
        }
    }
    allreduce_totals(get_communicator(), total);
    total.surrogate = source != nullptr ? total.surrogate + total.dual_loss : total.loss;
    return total;
}

Evaluation LinearObjective::evaluate(const double* weights, double* gradient) {
    return run_pass(weights, gradient, nullptr, nullptr);
}

Evaluation LinearObjective::evaluate(const double* weights, double* gradient, const DualVariableSource* source) {
    return run_pass(weights, gradient, source, nullptr);
}

double LinearObjective::compute_lower_bound(const double* weights, const double* gradient, const Evaluation& evaluation,
                                            const DualVariableSource* source) {
    if (!get_layout().has_intercept)
        return penalty_.compute_dual_bound(get_layout(), pool_, evaluation.dual_loss, gradient);
    double* sums = dual_sums_.scratch(get_layout().size());
    return penalty_.compute_dual_bound(get_layout(), pool_, run_pass(weights, sums, source, &evaluation).dual_loss,
                                       sums);
}

std::pair<Evaluation, double> LinearObjective::compute_certificate(const double* weights,
                                                                   const DualVariableSource& source, bool is_thorough) {
    const Evaluation totals = get_layout().has_intercept ? run_pass(nullptr, nullptr, &source, nullptr) : Evaluation{};
    double* sums = dual_sums_.scratch(get_layout().size());
    const Evaluation evaluation = run_pass(weights, sums, &source, get_layout().has_intercept ? &totals : nullptr);
    const double bound = penalty_.compute_dual_bound(get_layout(), pool_, evaluation.dual_loss, sums);
    // The domain of a user-defined conjugate is unknown, so a repair could leave it.
    if (weakly_regularized_features_.empty() || get_loss_descriptor(targets_.loss).is_user_defined)
        return {evaluation, bound};
    const auto write_duals = [&](const Chunk& chunk) {
        source.write_dual_variables(chunk);
        if (get_layout().has_intercept)
            loss_->enforce_zero_sum(chunk.scored, {totals.positive_sums, totals.negative_sums, target_means_},
                                    chunk.derivatives);
    };
    const auto change = repair_dual_point(*this, weights, is_thorough, write_duals, sums);
    if (!change) return {evaluation, bound};
    return {evaluation,
            std::max(bound, penalty_.compute_dual_bound(get_layout(), pool_, evaluation.dual_loss + *change, sums))};
}

}  // namespace stampede
