// Fits a classifier to rows in memory, and scores a new row with it.

#include <array>
#include <cstdio>
#include <string>
#include <vector>

#include <stampede/train.hpp>

int main() {
    // Grams and centimeters: features need no scaling.
    const std::vector<double> fruit{150, 7.3, 170, 7.8, 140, 7.1, 190, 8.0, 60, 4.6, 75, 5.1, 55, 4.4, 90, 5.5};
    const std::vector<std::string> labels{"apple", "apple", "apple", "apple", "plum", "plum", "plum", "plum"};
    const stampede::Dataset data(stampede::DenseMatrix{.rows = 8, .columns = 2, .values = fruit}, labels);

    const auto [model, summary] = stampede::train(data);
    std::printf("objective %.6g after %zu epochs, within %.1g of the optimum\n", summary.objective, summary.epochs,
                summary.gap.value_or(1));

    // Any number of threads may do this at once, and it allocates nothing.
    const std::array<double, 2> row{70, 5.0};
    std::array<double, 1> score{};
    model.score_dense(row, score);
    const std::string& predicted_class = model.classes()[model.class_of(score)];
    std::printf("70 g and 5 cm: %s\n", predicted_class.c_str());
    return summary.stop == stampede::Stop::converged && predicted_class == "plum" ? 0 : 1;
}
