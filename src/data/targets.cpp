#include "data/targets.hpp"

#include <cstdint>
#include <optional>

#include "base/format.hpp"
#include "base/text.hpp"
#include "data/name_finder.hpp"
#include "losses/loss_registry.hpp"
#include "stampede/error.hpp"

namespace stampede {

std::string format_label(const Labels& labels, double label) {
    return labels.words.empty() ? to_text(label) : labels.words[static_cast<std::size_t>(label)];
}

bool is_classification_loss(Loss loss) {
    return get_loss_descriptor(loss).is_classification;
}

Buffer<double> encode_labels(const std::vector<std::string>& classes, const Samples& samples, const ThreadPool& pool) {
    const Labels& labels = samples.labels;
    if (classes.empty() && !labels.words.empty()) {
        throw DataError(
            format_text("the labels are text, such as {}, but the loss needs numbers; `loss=logistic` takes classes",
                        quote(labels.words.front())));
    }
    const NameFinder finder(classes);
    std::vector<std::optional<std::uint32_t>> class_by_word;
    class_by_word.reserve(labels.words.size());
    for (const auto& word : labels.words) class_by_word.push_back(finder.find(word));
    const auto encode_label = [&](double label) -> double {
        if (classes.empty()) return label;
        const auto index = labels.words.empty() ? finder.find(label) : class_by_word[static_cast<std::size_t>(label)];
        if (!index) throw DataError(describe_unknown_label(format_label(labels, label), classes));
        return *index;
    };
    Buffer<double> encoded(labels.values.size());
    pool.for_each_range(encoded.size(), [&](std::size_t begin, std::size_t end) {
        for (std::size_t row = begin; row < end; ++row) {
            if (has_positive_weight(samples, row)) encoded[row] = encode_label(labels.values[row]);
        }
    });
    return encoded;
}

}  // namespace stampede
