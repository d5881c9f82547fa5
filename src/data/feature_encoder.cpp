#include "data/feature_encoder.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.hpp"

namespace stampede {

FeatureEncoder::FeatureEncoder(const Vocabulary& vocabulary, const Options& options)
    : vocabulary_(vocabulary), schema_(*vocabulary.table), options_(options), input_indices_(schema_.columns.size()) {
    for (std::uint32_t key = 0; key < schema_.numeric_columns.size(); ++key) {
        const std::uint32_t column = schema_.numeric_columns[key];
        if (schema_.columns[column].role != ColumnRole::numeric) continue;
        input_indices_[column] = static_cast<std::uint32_t>(numeric_columns_.size());
        numeric_columns_.push_back(column);
        numeric_keys_.push_back(key);
    }
    std::vector<std::uint32_t> text_columns;
    for (std::uint32_t column = 0; column < schema_.columns.size(); ++column) {
        const ColumnRole role = schema_.columns[column].role;
        if (role == ColumnRole::categorical || role == ColumnRole::text) {
            auto& columns = role == ColumnRole::text ? text_columns : string_columns_;
            input_indices_[column] = static_cast<std::uint32_t>(columns.size());
            columns.push_back(column);
        } else if (role != ColumnRole::cross) {
            continue;
        }
        sparse_columns_.push_back({column, role, input_indices_[column]});
    }
    category_count_ = string_columns_.size();
    string_columns_.insert(string_columns_.end(), text_columns.begin(), text_columns.end());
}

void FeatureEncoder::start_block(RowBlock& block) {
    block_ = &block;
    block.uniform = sparse_columns_.empty() && !numeric_keys_.empty();
    if (!options_.learns_means) return;
    block.column_sums.resize(numeric_keys_.size());
    block.missing_totals.resize(numeric_keys_.size());
}

RowStatus FeatureEncoder::encode_row(std::size_t row, double* numbers, bool may_have_nan) {
    numbers_ = numbers;
    encode_numbers(may_have_nan);
    missing_categories_.clear();
    bucket_keys_.start_row();
    const std::size_t first_category = row * category_count_;
    for (const auto [column, role, index] : sparse_columns_) {
        // The dictionary holds only canonical UTF-8, so a match needs no validation.
        if (role == ColumnRole::categorical && entries_[first_category + index] != Dictionary::kAbsent) {
            append_entry(vocabulary_.direct_key_count + entries_[first_category + index], 1);
        } else if (role == ColumnRole::categorical) {
            if (auto status = encode_category(column, categories_[first_category + index].text); !status) return status;
        } else if (role == ColumnRole::text) {
            const std::size_t text_count = string_columns_.size() - category_count_;
            if (auto status = encode_text(column, texts_[row * text_count + index]); !status) return status;
        } else if (auto status = encode_cross(column, row); !status) {
            return status;
        }
    }
    return {};
}

void FeatureEncoder::commit_row(double weight) {
    block_->starts.push_back(static_cast<std::uint32_t>(entry_end_));
    if (!options_.learns_means) return;
    for (const std::uint32_t index : missing_numbers_) {
        block_->missing_totals[index] += {.weight = weight, .count = 1};
        numbers_[index] = 0;
    }
    std::vector<double>& sums = block_->column_sums;
    std::ranges::transform(sums, std::span(numbers_, sums.size()), sums.begin(),
                           [weight](double sum, double value) { return sum + weight * value; });
}

/// A purely numeric table keeps its zeros, so that its rows need no keys. Other rows need keys anyway, and zeros are
/// cheaper to drop here than when packing.
void FeatureEncoder::encode_numbers(bool may_have_nan) {
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    const std::size_t count = numeric_keys_.size();
    missing_numbers_.clear();
    for (std::uint32_t index = 0; may_have_nan && index < count; ++index) {
        if (!std::isnan(numbers_[index])) continue;
        missing_numbers_.push_back(index);
        if (!options_.learns_means) numbers_[index] = schema_.columns[numeric_columns_[index]].mean;
    }
    if (!missing_numbers_.empty()) block_->materialize_keys();

    const std::size_t first_entry = block_->get_entry_count();
    block_->reserve_capacity(first_entry + count);
    std::uint32_t* keys = block_->keys.data() + first_entry;
    double* values = block_->values.data() + first_entry;
    const double* numbers = numbers_;
    std::size_t entry_count = 0;
    if (sparse_columns_.empty()) {
        if (!block_->uniform || first_entry == 0) std::copy_n(numeric_keys_.data(), count, keys);
        std::copy_n(numbers, count, values);
        entry_count = count;
    }
    for (std::size_t index = entry_count; index < count; ++index) {
        keys[entry_count] = numeric_keys_[index];
        values[entry_count] = numbers[index];
        entry_count += numbers[index] != 0 ? 1 : 0;
    }
    entry_end_ = first_entry + entry_count;

    // While learning, the indicator is NaN too: it becomes 0 if the whole column turns out to be empty.
    for (const std::uint32_t index : missing_numbers_) {
        append_entry(schema_.get_missing_index(numeric_columns_[index]), options_.learns_means ? kNan : 1);
        numbers_[index] = kNan;
    }
}

bool FeatureEncoder::is_missing_category(std::uint32_t column, std::string_view field) const {
    return is_missing_token(field, options_.missing_tokens) && !(is_na(field) && schema_.columns[column].is_na_value);
}

RowStatus FeatureEncoder::encode_category(std::uint32_t column, std::string_view field) {
    const std::string_view category = schema_.canonicalize(field, canonical_field_);
    const bool is_rewritten = category.data() != field.data();
    if (is_rewritten && !is_utf8(field)) return make_utf8_error(field);
    if (is_missing_category(column, category) || (is_rewritten && is_missing_category(column, field))) {
        missing_categories_.push_back(column);
        append_entry(schema_.get_missing_index(column), 1);
    } else {
        append_term(column, category, 1);
    }
    return {};
}

/// Each distinct term has the value 1.
RowStatus FeatureEncoder::encode_text(std::uint32_t column, std::string_view field) {
    if (!is_utf8(field)) return make_utf8_error(field);
    if (is_missing_token(field, options_.missing_tokens)) {
        append_entry(schema_.get_missing_index(column), 1);
        return {};
    }
    const std::string folded = fold_case(field);
    term_hashes_.start_row();
    std::size_t term_count = 0;
    const auto append_if_new = [&](std::string_view term) {
        if (term_hashes_.find_or_insert(hash_text(term, 0), term_count) == term_count) append_term(column, term, 1);
        ++term_count;
    };
    std::string_view previous_word;
    for_each_word(folded, [&](std::string_view word) {
        append_if_new(word);
        if (schema_.word_pairs && !previous_word.empty())
            append_if_new(((joined_term_ = previous_word) += ' ') += word);
        previous_word = word;
    });
    return {};
}

/// The categorical factors select the feature, and the product of the numeric factors is its value.
RowStatus FeatureEncoder::encode_cross(std::uint32_t column, std::size_t row) {
    double product = 1;
    joined_term_.clear();
    for (const std::uint32_t factor : schema_.columns[column].factors) {
        if (schema_.columns[factor].role == ColumnRole::numeric) {
            product *= numbers_[input_indices_[factor]];
            continue;
        }
        const std::string_view category =
            schema_.canonicalize(categories_[row * category_count_ + input_indices_[factor]].text, canonical_field_);
        if (!joined_term_.empty()) joined_term_ += '*';
        for (const char byte : is_missing_category(factor, category) ? "?" : category)
            (joined_term_ += byte == '*' || byte == '\\' ? "\\" : "") += byte;
    }
    if (std::isnan(product)) {
        append_entry(schema_.get_missing_index(column), 1);
        return {};
    }
    if (!is_in_float_range(product)) return make_float_range_error(schema_.columns[column].name);
    append_term(column, joined_term_, product);
    return {};
}

void FeatureEncoder::append_term(std::uint32_t column, std::string_view term, double value) {
    if (schema_.hash_bits != 0) {
        const std::uint64_t bucket = hash_text(term, column) >> static_cast<unsigned>(64 - schema_.hash_bits);
        const std::uint32_t key = block_->get_key(vocabulary_, schema_.get_first_bucket() + bucket);
        const std::size_t entry = bucket_keys_.find_or_insert(key, entry_end_);
        return entry == entry_end_ ? append_entry(key, value) : void(block_->values[entry] += value);
    }
    std::uint32_t key = block_->get_key(vocabulary_, column + 1, term);
    if (key >= RowBlock::kNewKeyFlag && options_.case_index != nullptr) {
        if (const auto entry = options_.case_index->find(vocabulary_.entries, column + 1, fold_case(term)))
            key = vocabulary_.direct_key_count + *entry;
    }
    append_entry(key, value);
}

void FeatureEncoder::append_entry(std::uint32_t key, double value) {
    block_->reserve_capacity(entry_end_ + 1);
    block_->keys[entry_end_] = key;
    block_->values[entry_end_++] = value;
}

}  // namespace stampede
