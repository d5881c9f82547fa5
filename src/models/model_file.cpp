#include <algorithm>
#include <cmath>
#include <vector>

#include "io/serialization/binary_container.hpp"
#include "io/serialization/feature_fields.hpp"
#include "io/stream/input.hpp"
#include "losses/loss_registry.hpp"
#include "models/model_data.hpp"
#include "models/model_registry.hpp"
#include "stampede/model.hpp"
#include "stampede/output_file.hpp"

namespace stampede {
namespace {

/// Enumerators are stored by name, so that their numeric values may change between versions.
template <class Enum>
Enum read_name(ContainerReader& reader) {
    const auto names = names_of(Enum{});
    const auto found = std::ranges::find(names, reader.read_text());
    reader.require(found != names.end());
    return static_cast<Enum>(found - names.begin());
}

/// Version 1 has two fixed fields. Version 2 has the name and value of each parameter of the loss.
void read_loss_parameters(ContainerReader& reader, ModelSettings& settings) {
    if (reader.get_version() == 1) {
        settings.huber_delta = reader.read_number<double>();
        settings.quantile = reader.read_number<double>();
        return;
    }
    const auto parameters = get_loss_descriptor(settings.loss).parameters;
    reader.require(reader.read_count() == parameters.size());
    for (const LossParameter& parameter : parameters) {
        reader.require(reader.read_text() == parameter.name);
        settings.*parameter.setting = reader.read_number<double>();
    }
}

void write_model(const ModelData& model, ContainerWriter::Sink sink) {
    ContainerWriter writer(kModelFile, sink);
    const ModelSettings& settings = model.settings;
    writer.write_text(model.type->get_name());
    writer.write_text(name_of(settings.loss));
    const std::vector<NamedParameter> parameters = settings.get_loss_parameters();
    writer.write_count(parameters.size());
    for (const auto& [name, value] : parameters) {
        writer.write_text(name);
        writer.write_number(value);
    }
    writer.write_number(settings.l2);
    writer.write_number(settings.l1);
    writer.write_number<std::uint8_t>(settings.intercept ? 1 : 0);
    writer.write_text(name_of(settings.solver));
    writer.write_texts(model.classes);
    write_features(*model.features, writer);
    writer.write_array<double>(model.coefficients.values);
    writer.write_texts(model.metadata.column_names);
    writer.write_text(model.metadata.label_type);
    writer.write_checksum();
}

Model read_model(std::string_view bytes, std::string name) {
    ContainerReader reader(kModelFile, bytes, std::move(name), ThreadPool(1));
    auto model = std::make_shared<ModelData>();
    ModelSettings& settings = model->settings;
    model->type = reader.get_version() >= 2 ? find_model_type(reader.read_text()) : &get_default_model_type();
    reader.require(model->type != nullptr);
    settings.loss = read_name<Loss>(reader);
    read_loss_parameters(reader, settings);
    settings.l2 = reader.read_number<double>();
    settings.l1 = reader.read_number<double>();
    settings.intercept = reader.read_enum(true);
    settings.solver = read_name<Solver>(reader);
    model->classes = reader.read_texts();
    reader.require(model->classes.size() != 1 &&
                   model->classes.empty() != get_loss_descriptor(settings.loss).is_classification);
    model->features = read_features(reader);

    const std::size_t output_count = model->classes.size() > 2 ? model->classes.size() : 1;
    const auto values = reader.read_array<double>();
    reader.require(values.size() == model->type->count_coefficients(model->features->keys.size(), output_count));
    reader.require(std::ranges::all_of(values, [](double value) { return std::isfinite(value); }));
    model->coefficients = {output_count, Buffer<double>::copy_from(values)};
    if (reader.get_version() >= 2) model->metadata = {reader.read_texts(), std::string(reader.read_text())};
    return Model(std::move(model));
}

}  // namespace

Model Model::load(const std::filesystem::path& path) {
    return read_model(map_file(path).bytes, format_file_name(path));
}

Model Model::from_bytes(std::string_view bytes) {
    const auto aligned = Buffer<char>::copy_from(bytes);
    return read_model({aligned.data(), aligned.size()}, "the model's bytes");
}

void Model::save(const std::filesystem::path& path) const {
    OutputFile file(path);
    write_model(*data_, [&](std::string_view block) { file.write(block); });
    file.commit();
}

std::string Model::to_bytes() const {
    std::string bytes;
    write_model(*data_, [&](std::string_view block) { bytes += block; });
    return bytes;
}

}  // namespace stampede
