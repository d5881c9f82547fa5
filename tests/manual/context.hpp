#pragma once

// Declares the variables and functions that the manual's C++ blocks use without defining them.

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <stampede/custom.hpp>
#include <stampede/eigen.hpp>
#include <stampede/read.hpp>
#include <stampede/tune.hpp>
#include <stampede/validation.hpp>

struct Context {
    std::size_t n = 2;
    std::size_t p = 2;
    std::vector<double> values{1, 2, -3, 4};
    std::vector<std::int32_t> starts{0, 2, 4};
    std::vector<std::int32_t> indices{0, 1, 0, 1};
    std::vector<double> labels{0, 1};
    std::vector<double> weights{1, 2};
    Eigen::Matrix2d x = Eigen::Matrix2d::Identity();
    Eigen::Vector2d y{0, 1};

    std::vector<std::int32_t> row_indices{1};
    std::vector<double> row_values{0.5};

    stampede::Dataset data = stampede::read_dataset("clicks.svm");
    stampede::Dataset batch{stampede::view_of(x), std::vector<std::string>{"ham", "spam"}};
    std::optional<stampede::Dataset> pending_batch = data;
    stampede::TrainOptions options;
    bool cancelled = false;

    std::optional<stampede::Dataset> next_batch() { return std::exchange(pending_batch, std::nullopt); }
    static void log(std::size_t /*epoch*/, double /*gap*/) {}
};
