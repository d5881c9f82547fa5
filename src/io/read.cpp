#include "stampede/read.hpp"

#include <utility>

#include "io/read_samples.hpp"

namespace stampede {

Dataset read_dataset(const std::filesystem::path& path, const ReadOptions& options) {
    return read_datasets({path}, options);
}

Dataset read_datasets(const Paths& paths, const ReadOptions& options) {
    return Dataset(std::make_shared<Samples>(read_samples(paths, {.options = options})));
}

Dataset read_like(const Dataset& earlier, const Paths& paths, const ReadOptions& options) {
    const Samples& samples = earlier.samples();
    Schema schema{.stage = Schema::Stage::fixed};
    schema.set_mutable_vocabulary(*samples.features->vocabulary);
    schema.labels.kind = samples.labels.words.empty() ? LabelReader::Kind::numbers : LabelReader::Kind::words;
    return Dataset(std::make_shared<Samples>(read_samples(paths, {.options = options}, std::move(schema))));
}

}  // namespace stampede
