#include "io/formats/libsvm.hpp"

#include <algorithm>
#include <charconv>
#include <utility>
#include <vector>

#include "base/format.hpp"
#include "base/text.hpp"
#include "io/stream/text_file.hpp"
#include "kernels/number_scan.hpp"

namespace stampede {
namespace {

constexpr std::string_view kWhitespace = " \t\r\n";
constexpr auto kNotFound = std::string_view::npos;

/// The first tokens of each of the first nonempty lines of `head`.
std::vector<std::vector<std::string_view>> split_first_lines(std::string_view head) {
    constexpr std::size_t kMaxLineCount = 200;
    constexpr std::size_t kMaxTokenCount = 8;
    std::vector<std::vector<std::string_view>> lines;
    while (!head.empty() && lines.size() < kMaxLineCount) {
        std::string_view line = head.substr(0, measure_first_line(head));
        head.remove_prefix(line.size());
        line = line.substr(0, line.find('#'));
        std::vector<std::string_view> tokens;
        for (auto position = line.find_first_not_of(kWhitespace);
             position != kNotFound && tokens.size() < kMaxTokenCount;) {
            const auto end = line.find_first_of(kWhitespace, position);
            tokens.push_back(line.substr(position, end - position));
            position = line.find_first_not_of(kWhitespace, end);
        }
        if (!tokens.empty()) lines.push_back(std::move(tokens));
    }
    return lines;
}

bool is_pair(std::string_view token) {
    const auto colon = token.find_first_not_of("-0123456789");
    return token.starts_with("qid:") || (colon != 0 && colon != kNotFound && token[colon] == ':' &&
                                         token.find_first_of(":,;", colon + 1) == kNotFound);
}

bool is_label_list(std::string_view token) {
    return token.find(',') != kNotFound && token.find_first_not_of("0123456789,") == kNotFound;
}

/// Reads lines of `label [qid:N] index:value ... [# comment]`.
class LibsvmDecoder final : public RowDecoder {
public:
    explicit LibsvmDecoder(const Schema& schema) : vocabulary_(*schema.vocabulary), labels_(schema.labels) {}

private:
    void start_chunk(std::span<char> chunk, RowBlock& block) override {
        text_ = {chunk.data(), chunk.size()};
        token_begin_ = 0;
        std::uint32_t* delimiters = delimiters_.scratch(chunk.size() + kScanPadding);
        block.reserve_capacity(find_marks(chunk.data(), chunk.size(), {' ', ' ', ' '}, delimiters).all + kScanPadding);
        next_delimiter_ = delimiters;
    }

    [[nodiscard]] bool is_finished() const override { return token_begin_ == text_.size(); }

    RowStatus decode_record(RowBlock& block) override {
        ++block.line_count;
        has_line_ended_ = false;
        try {
            read_line(block);
            return {};
        } catch (RowError& error) {
            skip_line();
            return std::unexpected(std::move(error));
        }
    }

    /// Advances past the next `count` delimiters.
    void advance(std::size_t count) {
        next_delimiter_ += count;
        token_begin_ = next_delimiter_[-1] + 1;
        const char delimiter = text_[token_begin_ - 1];
        has_line_ended_ = delimiter == '\n' || delimiter == '\r';
        if (delimiter == '\r' && text_.substr(token_begin_).starts_with('\n')) advance(1);
    }

    void skip_line() {
        while (!has_line_ended_) advance(1);
    }

    /// The token is empty between two whitespace characters and at a comment.
    std::string_view read_token() {
        const std::string_view token = text_.substr(token_begin_, *next_delimiter_ - token_begin_);
        const std::string_view token_and_delimiter = text_.substr(token_begin_, token.size() + 1);
        advance(1);
        const auto comment = token.find('#');
        if (comment != kNotFound) {
            skip_line();
        } else if (kWhitespace.find(token_and_delimiter.back()) == kNotFound) {
            throw RowError{format_text("{} contains a control character; the file is binary, or `encoding` must be set",
                                       quote(token_and_delimiter))};
        }
        return token.substr(0, comment);
    }

    void read_line(RowBlock& block) {
        std::string_view first_token;
        while (first_token.empty() && !has_line_ended_) first_token = read_token();
        if (first_token.empty()) return;
        entry_end_ = block.get_entry_count();
        next_index_ = 0;
        is_ascending_ = true;
        check_label(first_token, block);
        while (!has_line_ended_) {
            scan_pairs(block);
            if (!has_line_ended_) read_pair(read_token(), block);
        }
        if (!is_ascending_) sort_row(block);
        // The label is parsed last, so that an invalid row adds no class.
        const auto label = labels_.parse_label(first_token, {}, block);
        if (!label) throw RowError{label.error()};
        block.labels.push_back(*label);
        block.starts.push_back(static_cast<std::uint32_t>(entry_end_));
    }

    /// A row without a label starts with its first pair.
    void check_label(std::string_view token, RowBlock& block) {
        if (std::ranges::none_of(token, [](char byte) { return byte == ':' || byte == ','; })) return;
        if (is_label_list(token))
            throw RowError{format_text(
                "{} is a list of labels, but a row must have one label; train a model for each label", quote(token))};
        if (!is_pair(token)) return;
        if (labels_.kind != LabelReader::Kind::unused)
            throw RowError{format_text("there is no label before {}", quote(token))};
        read_pair(token, block);
    }

    void scan_pairs(RowBlock& block) {
        std::uint32_t* keys = block.keys.data() + entry_end_;
        const char* text = text_.data();
        const PairRun run = read_pairs(text, token_begin_, next_delimiter_, vocabulary_.direct_key_count, keys,
                                       block.values.data() + entry_end_);
        if (run.count == 0) return;
        is_ascending_ = is_ascending_ && run.is_ascending && keys[0] >= next_index_;
        next_index_ = keys[run.count - 1] + 1;
        entry_end_ += run.count;
        // `read_token` rejects a last pair that a control character follows.
        const char last_delimiter = text_[next_delimiter_[run.count - 1]];
        if (last_delimiter == '\n' || kWhitespace.find(last_delimiter) != kNotFound) return advance(run.count);
        if (run.count > 1) advance(run.count - 1);
    }

    void read_pair(std::string_view token, RowBlock& block) {
        if (token.empty() || token.starts_with("qid:")) return;
        std::uint64_t index = 0;
        const auto [colon, error] = std::from_chars(token.data(), token.data() + token.size(), index);
        const std::string_view suffix = token.substr(static_cast<std::size_t>(colon - token.data()));
        if (error != std::errc{} || !suffix.starts_with(':')) {
            if (!is_utf8(token)) throw make_utf8_error(token).error();
            throw RowError{
                format_text("{} is not index:value, with an integer index from 0 to 2^64 - 1", quote(token))};
        }
        const auto value = to_number(suffix.substr(1));
        if (!value) throw RowError{format_text("the value in {} is not a finite number", quote(token))};
        is_ascending_ = is_ascending_ && index >= next_index_ && index + 1 != 0;
        next_index_ = index + 1;
        if (!is_in_float_range(*value)) throw make_float_range_error(token).error();
        block.values[entry_end_] = *value;
        block.keys[entry_end_++] = block.get_key(vocabulary_, index);
    }

    /// Sorts the row by index, so that the order in the file does not affect the model, and rejects duplicate indices.
    void sort_row(RowBlock& block) {
        sorted_entries_.clear();
        for (std::size_t position = block.get_entry_count(); position < entry_end_; ++position) {
            const std::uint32_t key = block.keys[position];
            const std::uint64_t index =
                key >= RowBlock::kNewKeyFlag
                    ? read_from_bytes<std::uint64_t>(block.new_entries.text(key - RowBlock::kNewKeyFlag))
                    : vocabulary_.get_index(key);
            sorted_entries_.push_back({index, key, block.values[position]});
        }
        std::ranges::sort(sorted_entries_, {}, &Entry::index);
        for (std::size_t position = 0; position < sorted_entries_.size(); ++position) {
            if (position > 0 && sorted_entries_[position].index == sorted_entries_[position - 1].index)
                throw RowError{format_text("index {} occurs twice in the row", sorted_entries_[position].index)};
            block.keys[block.get_entry_count() + position] = sorted_entries_[position].key;
            block.values[block.get_entry_count() + position] = sorted_entries_[position].value;
        }
    }

    struct Entry {
        std::uint64_t index;
        std::uint32_t key;
        double value;
    };

    const Vocabulary& vocabulary_;
    const LabelReader& labels_;
    Buffer<std::uint32_t> delimiters_;  ///< The position of every space and control character in the chunk.
    std::vector<Entry> sorted_entries_;

    std::string_view text_;
    std::size_t token_begin_ = 0;                    ///< The start of the next token.
    const std::uint32_t* next_delimiter_ = nullptr;  ///< The end of the next token.
    bool has_line_ended_ = false;
    std::size_t entry_end_ = 0;  ///< The end of the row's entries in the block.
    std::uint64_t next_index_ = 0;
    bool is_ascending_ = true;
};

class LibsvmReader final : public RowReader {
public:
    explicit LibsvmReader(const Schema& schema) : schema_(schema) {}

    [[nodiscard]] std::size_t find_records_end(std::string_view text) const override {
        return measure_complete_lines(text);
    }

    [[nodiscard]] std::unique_ptr<RowDecoder> make_decoder(TableStatistics* /*statistics*/) override {
        return std::make_unique<LibsvmDecoder>(schema_);
    }

private:
    const Schema& schema_;
};

}  // namespace

std::optional<bool> looks_like_libsvm(std::string_view head) {
    std::size_t matching_line_count = 0;
    std::size_t other_line_count = 0;
    for (const auto& tokens : split_first_lines(head)) {
        const auto pair_count = static_cast<std::size_t>(std::count_if(tokens.begin(), tokens.end(), is_pair));
        const bool has_csv_syntax = tokens[0].find_first_of(",;|\"") != kNotFound;
        if (pair_count > 0 && 2 * pair_count + 1 >= tokens.size() && (!has_csv_syntax || is_label_list(tokens[0]))) {
            ++matching_line_count;
        } else if (has_csv_syntax || tokens.size() > 1) {
            ++other_line_count;
        }
    }
    if (matching_line_count + other_line_count == 0) return std::nullopt;
    return matching_line_count >= other_line_count;
}

std::unique_ptr<RowReader> open_libsvm_reader(const InputFile& file, const ReadRequest& /*request*/, Schema& schema) {
    constexpr std::uint64_t kBytesPerEntry = 16;
    constexpr std::uint64_t kAssumedPipeBytes = std::uint64_t{64} << 20U;
    if (!schema.vocabulary) {
        Vocabulary vocabulary;
        vocabulary.direct_key_count =
            Vocabulary::choose_direct_key_count(file.total_bytes.value_or(kAssumedPipeBytes) / kBytesPerEntry);
        schema.set_mutable_vocabulary(std::move(vocabulary));
    }
    std::vector<std::string_view> labels;
    for (const auto& tokens : split_first_lines(file.text.get_head())) labels.push_back(tokens[0]);
    if (!labels.empty() || !file.text.is_head_whole_file()) schema.labels.infer_kind(labels);
    return std::make_unique<LibsvmReader>(schema);
}

}  // namespace stampede
