#pragma once

#include <memory>
#include <utility>

#include "data/feature_space.hpp"
#include "io/label_reader.hpp"

namespace stampede {

/// How the records of all files of one read map to labels and features. The first file with rows fills in what is
/// missing.
struct Schema {
    enum class Stage {
        /// A table's roles come from the head of the first file. Decoders collect statistics, and errors are deferred.
        provisional,
        inferred,  ///< The roles are final, and the means are still to be computed.
        fixed,     ///< The roles and means are final.
    };

    Stage stage = Stage::provisional;
    LabelReader labels{};
    std::shared_ptr<const Vocabulary> vocabulary{};
    /// Equals `vocabulary` if new features are added to it, and is null when scoring.
    std::shared_ptr<Vocabulary> mutable_vocabulary{};

    void set_mutable_vocabulary(Vocabulary initial) {
        vocabulary = mutable_vocabulary = std::make_shared<Vocabulary>(std::move(initial));
    }

    /// Installs the result of inference. Labels that are read as a model's classes stay so.
    void set_table(TableSchema table, bool has_numeric_labels) {
        mutable_vocabulary->direct_key_count = table.get_direct_key_count();
        mutable_vocabulary->table = std::move(table);
        if (labels.kind == LabelReader::Kind::unknown)
            labels.kind = has_numeric_labels ? LabelReader::Kind::numbers : LabelReader::Kind::words;
    }

    [[nodiscard]] bool is_table() const { return vocabulary && vocabulary->table; }
    [[nodiscard]] bool is_provisional_table() const { return is_table() && stage == Stage::provisional; }
    [[nodiscard]] bool has_labels() const { return labels.kind != LabelReader::Kind::unused; }
};

}  // namespace stampede
