#pragma once

#include "data/samples.hpp"
#include "data/targets.hpp"
#include "parallel/thread_pool.hpp"
#include "stampede/options.hpp"

namespace stampede {

enum class LabelSource {
    rows,
    class_list,  ///< Each class occurs once, so the limit on classes per row does not apply.
};

/// Determines the loss and the classes from the labels and from `loss`, `positive` and the class weights in `options`.
/// Rows of weight 0 are ignored. Throws `DataError` if the labels are invalid for the loss or ambiguous.
Targets make_targets(const Samples& samples, const TrainOptions& options, const ThreadPool& pool,
                     LabelSource source = LabelSource::rows);

}  // namespace stampede
