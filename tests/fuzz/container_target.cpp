// An input is a model, data or checkpoint file. Its checksum is recomputed, so the last byte can select a solver.

#include "fuzz/target.hpp"
#include "io/serialization/binary_container.hpp"
#include "stampede/predict.hpp"
#include "stampede/train.hpp"

namespace stampede::fuzz {
namespace {

constexpr std::string_view kTable =
    "y,t,color,note,w\nno,1700000001,red,a b,1\nyes,1700000004,blue,b c,2\nmaybe,,red,c,1\n";
constexpr std::string_view kSparse = "1 1:1\n0 2:0.5\n1 3:1\n0 5000000000:2\n";
constexpr std::string_view kDense = "0.5 1:1 2:2\n1.5 1:3 2:1\n2 1:1 2:5\n";

void discard_text(std::string_view /*text*/) {}

/// The rows that the seeds are made from, and that loaded models score.
struct Examples {
    Paths paths{write_scratch_file("table", kTable), write_scratch_file("sparse", kSparse),
                write_scratch_file("dense", kDense)};
    std::vector<Dataset> data{read_dataset(paths[0], {.weight = "w", .text = {"note"}, .cross = {"color,t"}}),
                              read_dataset(paths[0], {.text = {"note"}, .hash_bits = 3}), read_dataset(paths[1]),
                              read_dataset(paths[2])};
    const Dataset& resumed = data[2];
};

const Examples& get_examples() {
    static const Examples instance;
    return instance;
}

TrainOptions make_short_fit_options(std::size_t solver, std::size_t epochs) {
    const auto selected = static_cast<Solver>(solver % names_of(Solver{}).size());
    return {.solver = selected, .threads = 1, .tol = 0, .max_epochs = epochs};
}

void exercise_model(const std::filesystem::path& path) {
    const Model model = Model::load(path);
    model.export_to(ExportFormat::json, discard_text);
    model.export_to(ExportFormat::csv, discard_text);
    for (const auto& rows : get_examples().paths) {
        capture_error([&] { predict(model, {rows}, discard_text, {}, {.threads = 1}); });
        capture_error([&] { evaluate(model, {rows}, {.threads = 1}); });
    }
    for (const Dataset& data : get_examples().data)
        capture_error([&] { train(data, make_short_fit_options(0, 1), model); });
}

void exercise_data(const std::filesystem::path& path, std::size_t solver) {
    const Model model = train(read_dataset(path, {.threads = 1}), make_short_fit_options(solver, 2)).model;
    model.export_to(ExportFormat::json, discard_text);
    evaluate(model, {path}, {.threads = 1});
}

/// Only the checksum validates a solver's state. A seed that cannot match the file's prevents it from being loaded.
void exercise_checkpoint(const std::filesystem::path& path, std::uint64_t checksum) {
    TrainOptions options = make_short_fit_options(0, 2);
    options.seed = checksum;
    options.resume = path;
    train(get_examples().resumed, options);
}

bool run(std::string_view input) {
    if (input.size() < sizeof(std::uint64_t)) return false;
    const auto solver = static_cast<unsigned char>(input.back());
    input.remove_suffix(sizeof(std::uint64_t));
    const std::uint64_t checksum = hash_text(input, 0);
    const auto path = write_scratch_file("container", std::string(input).append(view_bytes(checksum)));
    const auto exercise_file = [&] {
        if (input.starts_with(kDataFile.magic)) return exercise_data(path, solver);
        input.starts_with(kCheckpointFile.magic) ? exercise_checkpoint(path, checksum) : exercise_model(path);
    };
    return capture_error(exercise_file).empty();
}

std::vector<std::string> seeds() {
    std::vector<std::string> files;
    for (const Dataset& data : get_examples().data) {
        const auto path = make_scratch_path("seed");
        data.save(path);
        files.emplace_back(map_file(path).bytes).back() = 0;
        files.push_back(train(data, make_short_fit_options(0, 2)).model.to_bytes());
    }
    TrainOptions options = make_short_fit_options(0, 2);
    options.checkpoint = make_scratch_path("seed");
    train(get_examples().resumed, options);
    files.emplace_back(map_file(*options.checkpoint).bytes);
    return files;
}

}  // namespace

Target make_container_target() {
    return {"container", seeds, run};
}

}  // namespace stampede::fuzz
