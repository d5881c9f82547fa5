#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>

#include "data/support.hpp"
#include "io/read_samples.hpp"
#include "stampede/predict.hpp"
#include "stampede/train.hpp"

namespace stampede::testing {

/// A temporary directory, and the notices of the last read.
class TempDirectoryFixture {
public:
    TempDirectoryFixture() {
        std::string name = std::filesystem::temp_directory_path() / "stampede-test-XXXXXX";
        REQUIRE(mkdtemp(name.data()) != nullptr);
        temp_directory = name;
    }
    TempDirectoryFixture(const TempDirectoryFixture&) = delete;
    TempDirectoryFixture& operator=(const TempDirectoryFixture&) = delete;
    ~TempDirectoryFixture() { std::filesystem::remove_all(temp_directory); }

    std::filesystem::path write(std::string_view contents, std::string_view name = "data") const {
        std::ofstream(temp_directory / name, std::ios::binary) << contents;
        return temp_directory / name;
    }

    ReadOptions capture_notices(ReadOptions options) {
        notices.clear();
        options.notice = [this](std::string_view notice) { (notices += notice) += '\n'; };
        return options;
    }

    Dataset read(std::string_view contents, const ReadOptions& options = {}) {
        return read_dataset(write(contents), capture_notices(options));
    }

    Dataset read_in_chunks(const Paths& paths, std::size_t chunk_bytes, const ReadOptions& options) {
        const ReadRequest request{.options = capture_notices(options), .chunk_bytes = chunk_bytes};
        return Dataset(std::make_shared<Samples>(read_samples(paths, request)));
    }

    std::string predict(const Model& model, std::string_view contents, const PredictOptions& options = {},
                        const ReadOptions& reading = {}) {
        std::string text;
        stampede::predict(
            model, {write(contents)}, [&](std::string_view more) { text += more; }, options, capture_notices(reading));
        return text;
    }

    std::filesystem::path temp_directory;
    std::string notices;
};

inline std::string read_file(const std::filesystem::path& path) {
    const std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file.rdbuf()), {}};
}

inline std::string repeat_text(std::string_view text, std::size_t times) {
    std::string all;
    for (; times > 0; --times) all += text;
    return all;
}

inline Model fit(const Dataset& data, TrainOptions options = {}) {
    options.tol = 1e-8;
    return train(data, options).model;
}

inline double get_weight(const Model& model, std::string_view feature) {
    return model.weights()[model.find_feature(feature).value()];
}

inline std::string export_model(const Model& model, ExportFormat format) {
    std::string text;
    model.export_to(format, [&](std::string_view more) { text += more; });
    return text;
}

}  // namespace stampede::testing
