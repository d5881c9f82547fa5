#pragma once

namespace stampede {

/// Detects a stream that is sorted or grouped by label, from von Neumann's ratio Σ(yᵢ − yᵢ₋₁)² / (2·Σ(yᵢ − ȳ)²). The
/// ratio is near 1 for a random order. Class labels are represented by their indices.
class LabelOrderMonitor {
public:
    void add_label(double label) {
        if (count_ > 0) successive_difference_sum_ += (label - previous_) * (label - previous_);
        previous_ = label;
        const double deviation = label - mean_;
        mean_ += deviation / ++count_;
        squared_deviation_sum_ += deviation * (label - mean_);
    }

    [[nodiscard]] bool is_sorted() const {
        return successive_difference_sum_ < kMaxSortedRatio * 2 * squared_deviation_sum_;
    }

private:
    static constexpr double kMaxSortedRatio = 0.2;

    double count_ = 0;
    double previous_ = 0;
    double mean_ = 0;
    double squared_deviation_sum_ = 0;
    double successive_difference_sum_ = 0;
};

}  // namespace stampede
