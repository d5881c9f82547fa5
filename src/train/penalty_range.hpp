#pragma once

#include "data/samples.hpp"
#include "data/targets.hpp"
#include "parallel/thread_pool.hpp"
#include "stampede/options.hpp"
#include "train/setup.hpp"

namespace stampede {

struct PenaltyRange {
    double strongest = 1;
    /// The strength below which the columns of the smallest scale affect the fit. Above it, a cost that has risen may
    /// fall again.
    double all_columns_active = 1;
    double weakest = 1;
};

struct PenaltyRanges {
    PenaltyRange l1;
    PenaltyRange l2;
};

/// The strengths between which each penalty goes from shrinking the weights almost to zero to having almost no effect.
PenaltyRanges find_penalty_ranges(const Samples& samples, Targets targets, const ResolvedLoss& loss,
                                  const TrainOptions& options, const ThreadPool& pool);

}  // namespace stampede
