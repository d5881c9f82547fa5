#include "objective/sum_objective.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/format.hpp"
#include "kernels/length.hpp"
#include "kernels/prefetch.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

/// Passes private copies in double to the user's terms, whatever the solver's precision.
class SumTermEvaluator final : public TermEvaluator {
public:
    SumTermEvaluator(const FiniteSum& sum, const WeightLayout& layout) : sum_(sum), layout_(layout) {}

    void open_range(RowRange range, RowRange /*next*/) override {
        range_ = range;
        coordinates_.clear();
        starts_.assign(1, 0);
        for (std::size_t i = 0; !layout_.is_dense && i < range.count; ++i) {
            sum_.support(range.first + i, coordinates_);
            starts_.push_back(coordinates_.size());
        }
        // Kernels read whole vectors.
        coordinates_.resize(coordinates_.size() + kPadding);
    }

    [[nodiscard]] std::span<const std::uint32_t> get_support(std::size_t i) const override {
        return {coordinates_.data() + starts_[i], coordinates_.data() + starts_[i + 1]};
    }

    [[nodiscard]] std::span<const std::uint32_t> get_all_supports() const override {
        return {coordinates_.data(), starts_.back()};
    }

    float compute_gradient(std::size_t i, const float* weights, float* gradient) override {
        const std::size_t count = get_support_size(i);
        std::copy_n(weights + layout_.get_intercept_block_size(), count, weights_.scratch(count));
        evaluate(i);
        std::copy_n(gradient_.data(), count, gradient + layout_.get_intercept_block_size());
        std::fill_n(gradient + layout_.get_intercept_block_size() + count, kPadding, 0.0F);
        return 0;
    }

    double add_gradients(const float* weights, float* sum) override { return add_range_gradients(weights, sum); }
    double add_gradients(const double* weights, double* sum) override { return add_range_gradients(weights, sum); }

    /// Returns the sum of the range's terms. `sum` may be null.
    template <class Real>
    double add_range_gradients(const Real* weights, Real* sum) {
        double total = 0;
        for_each_term(weights + kPadding, [&](std::size_t i, std::size_t /*term*/) {
            if (sum != nullptr && !layout_.is_dense) prefetch_elements(sum + kPadding, get_support(i));
            load_weights(i, weights);
            total += evaluate(i);
            if (sum == nullptr) return;
            const double* gradient = gradient_.data();
            for_each_coordinate(
                i, [&](std::size_t t, std::size_t index) { sum[index] += static_cast<Real>(gradient[t]); });
        });
        return total;
    }

    /// Calls visit(index in the range, term), and prefetches the elements of `by_coordinate` that later terms use.
    template <class T, class Visit>
    void for_each_term(const T* by_coordinate, Visit visit) {
        for (std::size_t i = 0, prefetched_count = 0; i < range_.count; ++i) {
            for (; !layout_.is_dense && prefetched_count < std::min(range_.count, i + kTermPrefetchDistance);
                 ++prefetched_count) {
                prefetch_elements(by_coordinate, get_support(prefetched_count));
            }
            visit(i, range_.first + i);
        }
    }

    /// The largest eigenvalue of the first term's Hessian, by power iteration on differences of its gradient.
    double estimate_curvature(const double* weights) {
        const std::size_t count = get_support_size(0);
        load_weights(0, weights);
        evaluate(0);
        const std::vector<double> point(weights_.data(), weights_.data() + count);
        const std::vector<double> base_gradient(gradient_.data(), gradient_.data() + count);
        const double difference_step = 1e-4 * (1 + compute_norm(point));
        std::vector<double> direction(count);
        for (std::size_t t = 0; t < count; ++t) direction[t] = std::cos(static_cast<double>(t * t));
        for (int iteration = 0; iteration < 4 && compute_norm(direction) > 0; ++iteration) {
            const double scale = difference_step / compute_norm(direction);
            for (std::size_t t = 0; t < count; ++t) weights_[t] = point[t] + scale * direction[t];
            evaluate(0);
            for (std::size_t t = 0; t < count; ++t) direction[t] = (gradient_[t] - base_gradient[t]) / difference_step;
        }
        return compute_norm(direction);
    }

private:
    [[nodiscard]] std::size_t get_support_size(std::size_t i) const {
        return layout_.is_dense ? layout_.feature_count : starts_[i + 1] - starts_[i];
    }

    /// Calls visit(index in the term's copy, index in the solver's vector).
    template <class Visit>
    void for_each_coordinate(std::size_t i, Visit visit) const {
        const std::size_t count = get_support_size(i);
        if (layout_.is_dense) {
            for (std::size_t t = 0; t < count; ++t) visit(t, kPadding + t);
        } else {
            const std::uint32_t* coordinates = get_support(i).data();
            for (std::size_t t = 0; t < count; ++t) visit(t, kPadding + coordinates[t]);
        }
    }

    template <class Real>
    void load_weights(std::size_t i, const Real* weights) {
        double* copy = weights_.scratch(get_support_size(i));
        for_each_coordinate(i, [&](std::size_t t, std::size_t index) { copy[t] = weights[index]; });
    }

    double evaluate(std::size_t i) {
        const std::span<double> gradient(gradient_.scratch(get_support_size(i)), get_support_size(i));
        std::ranges::fill(gradient, 0.0);
        has_nonzero_gradient = true;
        return sum_.evaluate(range_.first + i, {weights_.data(), gradient.size()}, gradient);
    }

    const FiniteSum& sum_;
    WeightLayout layout_;
    RowRange range_;
    std::vector<std::uint32_t> coordinates_;
    std::vector<std::size_t> starts_;
    Buffer<double> weights_;
    Buffer<double> gradient_;
};

/// Visits, in order, each range of one of `part_count` equal parts of the terms.
void visit_part(const FiniteSum& sum, const WeightLayout& layout, std::size_t part, std::size_t part_count,
                FunctionRef<void(SumTermEvaluator&)> visit) {
    const EpochOrder order(sum.terms(), 64, Order::cyclic, 0, 0);
    SumTermEvaluator terms(sum, layout);
    for (std::size_t index = order.size() * part / part_count; index < order.size() * (part + 1) / part_count;
         ++index) {
        terms.open_range(order[index], {});
        visit(terms);
    }
}

/// The number of terms whose support has a coordinate, and the sequence number of the last such term.
struct CoordinateCount {
    std::uint32_t count;
    std::uint32_t last_term;
};

}  // namespace

void reject_coordinate(std::size_t term, std::size_t coordinate, std::size_t dimension) {
    throw DataError(format_text(
        "term {}: coordinate {} is {}", term, coordinate,
        coordinate >= dimension ? format_text("not below the dimension {}", dimension) : "in the support twice"));
}

SumObjective::SumObjective(const FiniteSum& sum, Penalty penalty, bool is_thread_count_invariant,
                           const ThreadPool& pool)
    : Objective(pool, std::move(penalty)), sum_(sum) {
    if (sum.terms() == 0 || sum.dimension() == 0 || sum.dimension() >= std::numeric_limits<std::int32_t>::max()) {
        throw DataError(format_text(
            "a sum needs at least 1 term and a dimension from 1 to 2^31 - 2, but has {} terms and dimension {}",
            sum.terms(), sum.dimension()));
    }
    std::vector<std::uint32_t> coordinates;
    statistics_ = {.layout = {.feature_count = sum.dimension(), .is_dense = !sum.support(0, coordinates)},
                   .traits = {.has_conjugate = false},
                   .term_count = sum.terms(),
                   .entry_count = sum.terms() * sum.dimension(),
                   .range_length = std::bit_floor(std::clamp<std::size_t>(sum.terms() >> 14U, 1, 64)),
                   .column_nonzero_counts = {}};
    if (!get_layout().is_dense) count_column_nonzeros();
    shards_ = std::make_unique<ShardSums>(statistics_, pool, is_thread_count_invariant);
}

void SumObjective::count_column_nonzeros() {
    const std::size_t dimension = get_layout().feature_count;
    // A part has fewer than 2³¹ terms, so its counters have 32 bits.
    std::vector<Buffer<CoordinateCount>> parts(std::min<std::size_t>(pool_.get_thread_count(), 8) +
                                               (statistics_.term_count >> 31U));
    pool_.for_each(parts.size(), [&](std::size_t part) {
        CoordinateCount* counts = parts[part].scratch(dimension);
        std::uint32_t last_term = 0;
        visit_part(sum_, get_layout(), part, parts.size(), [&](SumTermEvaluator& terms) {
            terms.for_each_term(counts, [&](std::size_t i, std::size_t term) {
                ++last_term;
                for (const std::uint32_t j : terms.get_support(i)) {
                    if (j >= dimension || std::exchange(counts[j].last_term, last_term) == last_term) {
                        reject_coordinate(term, j, dimension);
                    }
                    ++counts[j].count;
                }
            });
        });
    });
    column_nonzero_counts_.resize(dimension);
    for (const Buffer<CoordinateCount>& counts : parts) {
        for (std::size_t j = 0; j < dimension; ++j) column_nonzero_counts_[j] += counts[j].count;
    }
    statistics_.column_nonzero_counts = column_nonzero_counts_;
    statistics_.entry_count = std::reduce(column_nonzero_counts_.begin(), column_nonzero_counts_.end());
    statistics_.is_sorted_by_frequency = false;
}

Evaluation SumObjective::evaluate(const double* weights, double* gradient) {
    std::vector<double> totals(shards_->get_shard_count());
    shards_->reduce(gradient, [&](std::size_t shard, double* sums) {
        double total = 0;
        visit_part(sum_, get_layout(), shard, totals.size(),
                   [&](SumTermEvaluator& terms) { total += terms.add_range_gradients(weights, sums); });
        totals[shard] = total;
    });
    const auto count = static_cast<double>(statistics_.term_count);
    for (std::size_t index = 0; gradient != nullptr && index < get_layout().size(); ++index) gradient[index] /= count;
    const double mean = std::accumulate(totals.begin(), totals.end(), 0.0) / count;
    return {.loss = mean, .surrogate = mean};
}

std::unique_ptr<TermEvaluator> SumObjective::make_term_evaluator() const {
    return std::make_unique<SumTermEvaluator>(sum_, get_layout());
}

/// The maximum over a sample, since these terms provide no curvature bound that could limit each step.
double SumObjective::estimate_term_curvature(const double* weights) const {
    const EpochOrder order(statistics_.term_count, 1, Order::shuffle, 0, 0);
    SumTermEvaluator terms(sum_, get_layout());
    double max_curvature = 0;
    for (std::size_t position = 0; position < std::min<std::size_t>(order.size(), 64); ++position) {
        terms.open_range(order[position], {});
        max_curvature = std::max(max_curvature, terms.estimate_curvature(weights));
    }
    return max_curvature > 0 ? max_curvature : 1;
}

}  // namespace stampede
