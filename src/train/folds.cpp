#include "train/folds.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/format.hpp"
#include "base/text.hpp"
#include "stampede/error.hpp"
#include "train/target_builder.hpp"

namespace stampede {
namespace {

using FoldIds = std::vector<std::uint32_t>;

enum class Role { train, valid, unused };

Role get_role(std::uint32_t fold_id, std::size_t fold, Split split) {
    if (fold_id == fold + 1) return Role::valid;
    return split == Split::ordered && fold_id > fold + 1 ? Role::unused : Role::train;
}

bool has_weight(const Targets& targets, std::size_t row) {
    return targets.weights.empty() || targets.weights[row] > 0;
}

/// The rows that may be held out. For a shuffled split they are grouped by class, so that round-robin assignment
/// stratifies the folds, and the only row of a class is excluded.
std::vector<std::size_t> list_eligible_rows(const Targets& targets, Split split, std::uint64_t seed) {
    const bool shuffled = split == Split::shuffled;
    std::vector<std::vector<std::size_t>> strata(std::max<std::size_t>(1, targets.classes.size()));
    for (std::size_t row = 0; row < targets.values.size(); ++row) {
        if (has_weight(targets, row)) strata[shuffled ? targets.get_class_index(row) : 0].push_back(row);
    }
    std::mt19937_64 random(seed);
    std::vector<std::size_t> order;
    for (auto& rows : strata) {
        if (shuffled) std::shuffle(rows.begin(), rows.end(), random);
        if (rows.size() > 1) order.insert(order.end(), rows.begin(), rows.end());
    }
    return order;
}

void check_fold(const Targets& targets, const FoldIds& fold_ids, std::size_t fold, Split split) {
    std::vector<bool> trained(std::max<std::size_t>(1, targets.classes.size()));
    std::vector<bool> held_out(trained.size());
    for (std::size_t row = 0; row < fold_ids.size(); ++row) {
        const Role role = get_role(fold_ids[row], fold, split);
        if (role != Role::unused && has_weight(targets, row))
            (role == Role::train ? trained : held_out)[targets.get_class_index(row)] = true;
    }
    const auto is_empty = [](const std::vector<bool>& flags) { return !std::ranges::contains(flags, true); };
    if (is_empty(trained) || is_empty(held_out)) {
        throw DataError(
            format_text("the split of {} rows leaves no training or no validation rows; change `folds` or `valid`",
                        fold_ids.size()));
    }
    for (std::size_t label = 0; label < targets.classes.size(); ++label) {
        if (!held_out[label] || trained[label]) continue;
        throw DataError(format_text("class {} occurs only in validation rows; use `split=shuffled`",
                                    quote(targets.classes[label])));
    }
}

HoldOut make_views(const Dataset& data, const FoldIds& fold_ids, std::size_t fold, Split split) {
    const auto row_weights = data.samples().weights;
    std::vector<double> weights(fold_ids.size());
    const auto make_view = [&](Role role) {
        for (std::size_t row = 0; row < fold_ids.size(); ++row) {
            const double weight = row_weights.empty() ? 1 : row_weights[row];
            weights[row] = get_role(fold_ids[row], fold, split) == role ? weight : 0;
        }
        return data.with_weights(weights);
    };
    return {make_view(Role::train), make_view(Role::valid)};
}

void require_single_rank(const Dataset& data) {
    if (data.samples().communicator.is_single_rank()) return;
    throw UsageError(
        "rows that are sharded across ranks cannot be held out; give `valid` a file, and tune in one process");
}

/// Splits `order` into contiguous blocks whose sizes differ by at most 1, and numbers them from `first_fold_id`.
void assign_blocks(const std::vector<std::size_t>& order, std::size_t block_count, std::uint32_t first_fold_id,
                   FoldIds& fold_ids) {
    auto next = order.begin();
    for (std::uint32_t block = 0; block < block_count; ++block) {
        const std::size_t length = order.size() / block_count + (block < order.size() % block_count ? 1 : 0);
        for (std::size_t offset = 0; offset < length; ++offset) fold_ids[*next++] = first_fold_id + block;
    }
}

}  // namespace

Folds::Folds(Dataset data, const Targets& targets, std::size_t fold_count, Split split, std::uint64_t seed)
    : data_(std::move(data)), split_(split), fold_ids_(data_.rows()) {
    require_single_rank(data_);
    const auto order = list_eligible_rows(targets, split, seed);
    if (fold_count > order.size()) {
        throw DataError(
            format_text("{} rows can be held out, too few for {} folds; lower `folds`", order.size(), fold_count));
    }
    if (split == Split::shuffled) {
        for (std::size_t index = 0; index < order.size(); ++index)
            fold_ids_[order[index]] = static_cast<std::uint32_t>(1 + index % fold_count);
    } else if (split == Split::blocks) {
        assign_blocks(order, fold_count, 1, fold_ids_);
    } else {
        assign_blocks(order, fold_count + 1, 0, fold_ids_);
    }
    for (std::size_t fold = 0; fold < fold_count; ++fold) check_fold(targets, fold_ids_, fold, split);
}

HoldOut Folds::operator[](std::size_t fold) const {
    return make_views(data_, fold_ids_, fold, split_);
}

HoldOut hold_out(const Dataset& data, double fraction, const TrainOptions& options, Split split) {
    require_single_rank(data);
    check_range("valid", fraction, strictly_between(0, 1));
    const auto targets = make_targets(data.samples(), options, ThreadPool(1));
    const auto order = list_eligible_rows(targets, split, options.seed);
    const auto count_held_out = [&](std::size_t rows) {
        return static_cast<std::size_t>(std::llround(fraction * static_cast<double>(rows)));
    };
    FoldIds fold_ids(data.rows());
    for (std::size_t begin = 0, end = 0; begin < order.size(); begin = end) {
        const auto is_in_stratum = [&](std::size_t index) {
            return split != Split::shuffled ||
                   targets.get_class_index(order[index]) == targets.get_class_index(order[begin]);
        };
        while (end < order.size() && is_in_stratum(end)) ++end;
        const std::size_t held_out_count = std::min(count_held_out(end) - count_held_out(begin), end - begin - 1);
        for (std::size_t index = end - held_out_count; index < end; ++index) fold_ids[order[index]] = 1;
    }
    check_fold(targets, fold_ids, 0, split);
    return make_views(data, fold_ids, 0, split);
}

}  // namespace stampede
