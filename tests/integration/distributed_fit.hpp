#pragma once

#include <optional>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "base/format.hpp"
#include "integration/thread_cluster.hpp"
#include "support/problem.hpp"
#include "support/temp_directory.hpp"

namespace stampede::testing {

inline std::string format_libsvm(const Problem& problem) {
    std::string text;
    for (std::size_t row = 0; row < problem.y.size(); ++row) {
        text += format_number(problem.y[row]);
        for (std::size_t column = 0; column < problem.get_column_count(); ++column) {
            if (problem.x[row][column] != 0) text += format_text(" {}:{}", column, problem.x[row][column]);
        }
        text += '\n';
    }
    return text;
}

/// Runs a distributed fit with one list of files per rank, and checks that all ranks return the same model.
inline Fit fit_on_ranks(const std::vector<Paths>& files, const TrainOptions& options,
                        const ReadOptions& read_options = {}) {
    std::vector<std::optional<Fit>> fits(files.size());
    const auto errors = run_ranks(files.size(), [&](const auto& cluster) {
        fits[cluster->rank()] = train(read_share(cluster, files[cluster->rank()], read_options), options);
    });
    REQUIRE_MESSAGE(errors.empty(), errors[0]);
    for (const auto& fit : fits) CHECK(fit->model.to_bytes() == fits[0]->model.to_bytes());
    return *fits[0];
}

inline Fit fit_on_ranks(std::size_t rank_count, const Paths& files, const TrainOptions& options,
                        const ReadOptions& read_options = {}) {
    return fit_on_ranks(std::vector(rank_count, files), options, read_options);
}

/// Requires that `job` fails on exactly one rank, and returns that rank's message.
inline std::string get_error_message(std::size_t rank_count, const Job& job) {
    const auto errors = run_ranks(rank_count, job);
    REQUIRE(errors.size() == 1);
    return errors[0];
}

}  // namespace stampede::testing
