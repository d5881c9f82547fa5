#include "io/weight_file.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "stampede/error.hpp"

namespace stampede {

void WeightFile::read_weights(std::size_t count, std::vector<double>& weights) {
    weights.resize(count);
    for (double& weight : weights) {
        const auto next_weight = read_next_weight();
        if (!next_weight)
            throw DataError(
                format_text("{}: has {} weights, but there are more rows", file_.get_name(), weight_count_));
        weight = *next_weight;
        ++weight_count_;
    }
}

void WeightFile::check_end_of_file() {
    if (read_next_weight())
        throw DataError(format_text("{}: has more weights than the {} rows", file_.get_name(), weight_count_));
}

std::optional<double> WeightFile::read_next_weight() {
    constexpr std::size_t kChunkBytes = std::size_t{64} << 10U;
    for (;;) {
        if (unread_.empty()) {
            const auto chunk = file_.read_chunk(buffer_, kChunkBytes,
                                                [](std::string_view text) { return measure_complete_lines(text); });
            if (chunk.empty()) return std::nullopt;
            unread_ = {chunk.data(), chunk.size()};
        }
        const std::string_view token = trim(unread_.substr(0, unread_.find_first_of("\r\n")));
        unread_.remove_prefix(measure_first_line(unread_));
        ++line_number_;
        if (token.empty()) continue;
        const auto weight = to_number(token);
        if (weight && *weight >= 0) return weight;
        throw DataError(format_text("{}:{}: the weight {} is not a nonnegative number", file_.get_name(), line_number_,
                                    quote(token)));
    }
}

}  // namespace stampede
