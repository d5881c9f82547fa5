#include "io/label_reader.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "data/label_spellings.hpp"
#include "data/limits.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

/// Labels with more spellings than this are continuous, so further spellings are recorded only for identifiers.
constexpr std::size_t kMaxDecimalSpellings = 256;

bool should_record_spelling(std::string_view text, double value, std::size_t recorded_count) {
    return recorded_count < kMaxDecimalSpellings ||
           (recorded_count <= kMaxClassCount && is_identifier_spelling(text, value));
}

/// Counts `text` in the block, unless it is a plain integer, which `to_text` reproduces.
void record_spelling(std::string_view text, double value, RowBlock& block) {
    const auto is_integer_byte = [](char byte) { return byte == '-' || (byte >= '0' && byte <= '9'); };
    if (!should_record_spelling(text, value, block.label_words.size()) ||
        (std::ranges::all_of(text, is_integer_byte) && !is_identifier_spelling(text, value)))
        return;
    const std::uint32_t index = block.label_words.add(0, text);
    block.label_word_counts.resize(block.label_words.size());
    ++block.label_word_counts[index];
}

/// Returns the value of `text` if it is an integer that a double may not represent exactly.
std::optional<double> parse_inexact_integer(std::string_view text) {
    constexpr std::size_t kMinDigitCount = 16;
    const double value = text.size() >= kMinDigitCount ? to_number(text).value_or(0) : 0;
    return std::abs(value) >= kMinInexactInteger && is_identifier_spelling(text, value) ? std::optional(value)
                                                                                        : std::nullopt;
}

/// Matches by text first, and then by value, so that "1,5" and "$2" match the classes 1.5 and 2.
std::optional<std::uint32_t> find_class(const LabelReader& reader, std::string_view text, NumberStyle style) {
    const auto find_by_value = [&] {
        return parse_numeric_field(text, style).and_then([&](const NumericField& number) {
            return reader.class_finder->find(number.value);
        });
    };
    if (parse_inexact_integer(text))
        return reader.class_finder->find(text).and_then([&](std::uint32_t index) {
            // A version 1 model spells such a class as its rounded value.
            const std::string& name = reader.classes[index];
            return name == text || !parse_inexact_integer(name) ? std::optional(index) : std::nullopt;
        });
    // The finder would read the point in "1.000" as a decimal mark.
    if (style.decimal == ',' && text.contains('.'))
        return find_by_value().or_else([&] { return reader.class_finder->find(text); });
    return reader.class_finder->find(text).or_else(find_by_value);
}

}  // namespace

LabelReader LabelReader::for_classes(const std::vector<std::string>& classes) {
    if (classes.empty()) return {.kind = Kind::numbers};
    return {.kind = Kind::classes, .classes = classes, .class_finder = NameFinder(classes)};
}

void LabelReader::infer_kind(std::span<const std::string_view> first_labels) {
    if (kind != Kind::unknown) return;
    std::size_t number_count = 0;
    std::size_t word_count = 0;
    std::map<double, std::string_view> inexact_integers;
    bool has_collision = false;
    for (const std::string_view label : first_labels) {
        if (!is_missing(label)) ++(is_number(label) ? number_count : word_count);
        if (const auto value = parse_inexact_integer(label))
            has_collision |= inexact_integers.try_emplace(*value, label).first->second != label;
    }
    kind = number_count >= word_count && !forces_words && !has_collision ? Kind::numbers : Kind::words;
}

std::expected<double, RowError> LabelReader::parse_label(std::string_view text, NumberStyle style,
                                                         RowBlock& block) const {
    if (kind == Kind::unused) return 0;
    if (kind == Kind::numbers) {
        // Fast path for one digit with an optional sign: the general parser would take a tenth of a short row's time.
        const int sign = static_cast<int>(text.starts_with('-')) - static_cast<int>(text.starts_with('+'));
        const auto digit = static_cast<unsigned char>(text.empty() ? ' ' : text.back() - '0');
        if (digit < 10 && text.size() == 1 + static_cast<std::size_t>(sign != 0))
            return (1 - sign * (sign + 1)) * digit;
        if (const auto number = parse_numeric_field(text, style)) {
            if (!number->is_grouped) record_spelling(text, number->value, block);
            return number->value;
        }
    } else if (const auto index =
                   kind == Kind::words ? block.label_words.find(0, text) : find_class(*this, text, style)) {
        return *index;
    }
    if (!is_utf8(text)) return make_utf8_error(text);
    if ((kind != Kind::words || rejects_missing_words) && is_missing(normalize(text)))
        return std::unexpected(
            RowError{format_text("the label is missing: {}; `skip_bad_rows` skips such rows", quote(text))});
    if (kind == Kind::words) return block.label_words.add(0, text);
    if (kind == Kind::classes) return std::unexpected(RowError{describe_unknown_label(text, classes)});
    return std::unexpected(RowError{format_text(
        "the label {} is not a finite number, as the others are; `skip_bad_rows` skips such rows", quote(text))});
}

void merge_label_spellings(const RowBlock& block, std::map<std::string, std::uint64_t>& spelling_counts) {
    for (std::size_t index = 0; index < block.label_word_counts.size(); ++index) {
        const std::string_view text = block.label_words.text(index);
        // A unit or a decimal comma is formatting, and not part of a class name.
        const auto value = to_number(text);
        if (value && should_record_spelling(text, *value, spelling_counts.size()))
            spelling_counts[std::string(text)] += block.label_word_counts[index];
    }
}

std::uint32_t LabelWords::add_word(std::string_view text, std::size_t row_count, std::string_view file_name) {
    const std::string word = normalize(text);
    const std::uint32_t index = word_indices_.add(0, keeps_case_ ? word : fold_case(word));
    if (index == words_.size()) words_.push_back(word);
    if (!folds_case_ && words_[index] != word) {
        throw DataError(
            format_text("{}: the labels {} and {} differ only in letter case; set `fold_case` if they are one "
                        "class, or `keep_case` if they are two",
                        file_name, quote(words_[index]), quote(word)));
    }
    if (words_.size() > kMaxClassCount)
        throw DataError(
            format_text("{}: there are more than {} distinct labels; check `label`", file_name, kMaxClassCount));
    row_counts_.resize(words_.size());
    row_counts_[index] += row_count;
    return index;
}

void LabelWords::clear() {
    word_indices_.clear();
    words_.clear();
    row_counts_.clear();
}

void LabelWords::merge_block(RowBlock& block, std::string_view file_name) {
    std::vector<std::uint32_t> merged_indices(block.label_words.size());
    for (std::size_t index = 0; index < merged_indices.size(); ++index)
        merged_indices[index] = add_word(block.label_words.text(index), 0, file_name);
    for (double& label : block.labels) {
        const std::uint32_t index = merged_indices[static_cast<std::size_t>(label)];
        ++row_counts_[index];
        label = index;
    }
}

void LabelWords::check_not_numbers(std::string_view file_name) const {
    std::size_t number_count = 0;
    std::size_t word_count = 0;
    for (std::size_t index = 0; index < words_.size(); ++index)
        (to_number(words_[index]) ? number_count : word_count) += row_counts_[index];
    if (word_count == 0 || number_count < word_count) return;
    const auto first_word = std::ranges::find_if(words_, [](const auto& word) { return !to_number(word); });
    throw DataError(
        format_text("{}: the label {} is not a number, as most others are; to read a table's labels as text, "
                    "name their column in `categorical`",
                    file_name, quote(*first_word)));
}

}  // namespace stampede
