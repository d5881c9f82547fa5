#include "data/label_spellings.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <mutex>
#include <ranges>
#include <utility>
#include <vector>

#include "base/format.hpp"
#include "base/text.hpp"
#include "stampede/error.hpp"

namespace stampede {
namespace {

using SpellingCounts = std::map<std::string, double>;

/// Returns the row count of each recorded spelling on all ranks, grouped by value. A leading plus sign is dropped.
std::map<double, SpellingCounts> gather_spellings(const Samples& samples) {
    std::vector<char> texts;
    std::vector<double> row_counts;
    for (const auto& [text, row_count] : samples.labels.spelling_counts) {
        texts.append_range(text.substr(text.starts_with('+') ? 1 : 0) + '\n');
        row_counts.push_back(static_cast<double>(row_count));
    }
    texts = samples.communicator.gather(std::move(texts));
    row_counts = samples.communicator.gather(std::move(row_counts));
    std::map<double, SpellingCounts> spellings;
    for (const auto [characters, row_count] : std::views::zip(std::views::split(texts, '\n'), row_counts)) {
        const std::string text(characters.begin(), characters.end());
        if (const auto value = to_number(text)) spellings[*value][text] += row_count;
    }
    return spellings;
}

/// Returns the number of rows, on all ranks, whose label equals each of `sorted_values`.
std::vector<double> count_rows(const std::vector<double>& sorted_values, const Samples& samples,
                               const ThreadPool& pool) {
    std::vector<double> row_counts(sorted_values.size());
    std::mutex mutex;
    pool.for_each_range(samples.labels.values.size(), [&](std::size_t begin, std::size_t end) {
        std::vector<double> local_counts(sorted_values.size());
        for (const double label : samples.labels.values.subspan(begin, end - begin)) {
            const auto match = std::ranges::lower_bound(sorted_values, label);
            if (match != sorted_values.end() && *match == label) ++local_counts[match - sorted_values.begin()];
        }
        const std::scoped_lock lock(mutex);
        std::ranges::transform(row_counts, local_counts, row_counts.begin(), std::plus());
    });
    samples.communicator.allreduce_sum(row_counts);
    return row_counts;
}

/// Whether another spelling of `value` could be a different class, as 1.1 is beside 1.10 and 7 beside 007.
bool is_spelling_significant(double value, const SpellingCounts& spellings) {
    const auto is_identifier = [&](const auto& entry) { return is_identifier_spelling(entry.first, value); };
    return value != std::trunc(value) || std::ranges::any_of(spellings, is_identifier);
}

}  // namespace

bool is_identifier_spelling(std::string_view text, double value) {
    if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
    if (text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9') return true;
    return std::abs(value) >= kMinInexactInteger && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::map<double, std::string> resolve_label_spellings(const Samples& samples, const ThreadPool& pool) {
    auto groups = gather_spellings(samples);
    std::map<double, std::string> names;
    const auto is_significant = [](const auto& group) { return is_spelling_significant(group.first, group.second); };
    if (std::ranges::none_of(groups, is_significant)) return names;

    const auto row_counts = count_rows(std::ranges::to<std::vector>(std::views::keys(groups)), samples, pool);
    for (auto&& [group, row_count] : std::views::zip(groups, row_counts)) {
        auto& [value, spellings] = group;
        // Plain integers are not recorded, so the remaining rows have that spelling.
        if (std::ranges::fold_left(std::views::values(spellings), 0.0, std::plus()) < row_count)
            spellings.try_emplace(to_text(value));
        if (spellings.size() == 1) {
            names[value] = spellings.begin()->first;
        } else if (is_significant(group)) {
            throw DataError(format_text(
                "the labels {} and {} parse to the same number; use one spelling if they are one class, or name "
                "a table's label column in `categorical` if they are two",
                quote(spellings.begin()->first), quote(spellings.rbegin()->first)));
        }
    }
    return names;
}

}  // namespace stampede
