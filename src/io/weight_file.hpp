#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/stream/text_file.hpp"

namespace stampede {

/// A file of one weight a line, which is read along with the rows. Failures throw `DataError`.
class WeightFile {
public:
    explicit WeightFile(const std::string& path) : file_(path, std::nullopt) {}

    void read_weights(std::size_t count, std::vector<double>& weights);
    void check_end_of_file();

private:
    std::optional<double> read_next_weight();

    TextFile file_;
    Buffer<char> buffer_;
    std::string_view unread_;
    std::size_t line_number_ = 0;
    std::size_t weight_count_ = 0;
};

}  // namespace stampede
