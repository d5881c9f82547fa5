#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "stampede/options.hpp"
#include "stampede/output_file.hpp"

namespace stampede::cli {

/// The CSV file of --path: a row for each epoch, and a column for each weight and intercept.
class WeightPath {
public:
    explicit WeightPath(const std::string& path) : file_(path) {}

    void add(const Progress& progress);
    void commit() { file_.commit(); }

private:
    void write_header(const Model& model);

    OutputFile file_;
    bool has_header_ = false;
    std::vector<std::size_t> features_;  ///< Feature indices, in the input file's order.
};

}  // namespace stampede::cli
