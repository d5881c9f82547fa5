#include "data/row_block.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"

namespace stampede {

void RowBlock::clear() {
    starts.resize(1);
    uniform = false;
    labels.clear();
    weights.clear();
    score_offsets.clear();
    new_entries.clear();
    label_words.clear();
    label_word_counts.clear();
    column_sums.clear();
    missing_totals.clear();
    passthrough_text.clear();
    passthrough_starts.resize(1);
    line_count = 0;
    skipped_rows.clear();
}

void RowBlock::materialize_keys() {
    if (!std::exchange(uniform, false)) return;
    for (std::size_t row = 1; row < get_row_count(); ++row)
        std::copy_n(keys.data(), starts[1], keys.data() + starts[row]);
}

void RowBlock::grow(std::size_t entry_count) {
    keys.resize(entry_count + entry_count / 4);
    values.resize(keys.size());
}

std::unexpected<RowError> make_float_range_error(std::string_view token) {
    return std::unexpected(RowError{format_text("{} exceeds float32's range of 3.4e38", quote(token))});
}

std::unexpected<RowError> make_utf8_error(std::string_view text) {
    return std::unexpected(RowError{quote(text) + " is not UTF-8; specify the encoding, as in `encoding=cp1252`"});
}

}  // namespace stampede
