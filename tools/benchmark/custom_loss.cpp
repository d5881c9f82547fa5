// Compares the fit time of user-defined losses with the equivalent built-in losses, and prints a Markdown table.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <format>
#include <iostream>
#include <memory>
#include <optional>
#include <print>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include <stampede/custom.hpp>
#include <stampede/read.hpp>

namespace stampede {
namespace {

class LogisticLoss final : public CustomLoss {
public:
    [[nodiscard]] double value(double y, double z) const override { return std::log1p(std::exp(-y * z)); }
    [[nodiscard]] double slope(double y, double z) const override { return -y / (1 + std::exp(y * z)); }
    [[nodiscard]] double smoothness() const override { return 0.25; }
    [[nodiscard]] std::optional<double> conjugate(double y, double derivative) const override {
        const auto x_log_x = [](double x) { return x > 0 ? x * std::log(x) : 0; };
        return x_log_x(-y * derivative) + x_log_x(1 + y * derivative);
    }
};

class SquaredHingeLoss final : public CustomLoss {
public:
    [[nodiscard]] double value(double y, double z) const override { return std::pow(std::max(0.0, 1 - y * z), 2); }
    [[nodiscard]] double slope(double y, double z) const override { return -2 * y * std::max(0.0, 1 - y * z); }
    [[nodiscard]] double smoothness() const override { return 2; }
    [[nodiscard]] std::optional<double> conjugate(double y, double derivative) const override {
        return y * derivative + derivative * derivative / 4;
    }
};

Summary find_median_run(std::vector<Summary> runs) {
    std::ranges::sort(runs, {}, &Summary::fit_seconds);
    return runs[runs.size() / 2];
}

/// Interleaves the runs of `loss` and `custom_loss`, so that changes in machine load affect both.
void compare_fit_times(const Dataset& data, Solver solver, Loss loss,
                       const std::shared_ptr<const CustomLoss>& custom_loss) {
    constexpr int kRunCount = 5;
    std::vector<Summary> built_in_runs;
    std::vector<Summary> custom_runs;
    for (int run = 0; run < kRunCount; ++run) {
        built_in_runs.push_back(train(data, {.solver = solver, .loss = loss}).summary);
        custom_runs.push_back(train(data, {.solver = solver, .custom_loss = custom_loss}).summary);
    }
    const Summary built_in = find_median_run(built_in_runs);
    const Summary custom = find_median_run(custom_runs);
    std::print("| {} | {} | {:.3f} ({}) | {:.3f} ({}) | {:.2f} |\n", name_of(loss), name_of(solver),
               built_in.fit_seconds, built_in.epochs, custom.fit_seconds, custom.epochs,
               custom.fit_seconds / built_in.fit_seconds);
    std::fflush(stdout);
}

Solver parse_solver(std::string_view name) {
    const auto names = names_of(Solver{});
    const auto position = std::ranges::find(names, name);
    if (position == names.end()) throw std::invalid_argument(std::format("unknown solver '{}'", name));
    return static_cast<Solver>(position - names.begin());
}

void print_table(const char* data_path, std::span<char*> solver_names) {
    const Dataset data = read_dataset(data_path);
    std::print("| loss | solver | built-in, s (epochs) | user-defined, s (epochs) | ratio |\n|---|---|---|---|---|\n");
    for (const char* name : solver_names) {
        compare_fit_times(data, parse_solver(name), Loss::logistic, std::make_shared<LogisticLoss>());
        compare_fit_times(data, parse_solver(name), Loss::squared_hinge, std::make_shared<SquaredHingeLoss>());
    }
}

}  // namespace
}  // namespace stampede

int main(int argc, char** argv) try {
    if (argc < 3) throw std::invalid_argument("usage: time_custom_loss FILE SOLVER...  (the labels must be ±1)");
    stampede::print_table(argv[1], {argv + 2, argv + argc});
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
