#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <numeric>

#include <nlohmann/json.hpp>

#include "base/enum_names.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "io/serialization/csv_field.hpp"
#include "losses/loss_registry.hpp"
#include "models/model_data.hpp"
#include "stampede/error.hpp"
#include "stampede/model.hpp"

namespace stampede {
namespace {

/// Buffers text, so that the sink is called once for each block.
class BufferedWriter {
public:
    explicit BufferedWriter(const TextSink& sink) : sink_(sink) {}

    template <class... Values>
    void print(std::format_string<const Values&...> format, const Values&... values) {
        append(format_text(format, values...));
    }

    void append(std::string_view text) {
        constexpr std::size_t kBlockBytes = std::size_t{64} << 10U;
        text_ += text;
        if (text_.size() >= kBlockBytes) flush();
    }

    /// A JSON array of item(0) to item(count − 1).
    template <class Item>
    void print_list(std::size_t count, const Item& item) {
        print("[");
        for (std::size_t index = 0; index < count; ++index) {
            if (index > 0) append(", ");
            append(item(index));
        }
        print("]");
    }

    void flush() {
        sink_(text_);
        text_.clear();
    }

private:
    const TextSink& sink_;
    std::string text_;
};

/// The feature numbers, sorted by index, or by a table's column and then by name.
std::vector<std::size_t> sort_features(const Model& model) {
    const FeatureSpace& space = *model.data().features;
    const Vocabulary& vocabulary = *space.vocabulary;
    std::vector<std::tuple<std::uint64_t, std::string_view, std::size_t>> sort_keys;
    for (const std::uint32_t key : space.keys) {
        const auto source = vocabulary.table ? vocabulary.find_source_column(key) : std::nullopt;
        const bool has_name = source && key >= vocabulary.direct_key_count;
        sort_keys.emplace_back(
            source ? 2 * *source + (key < vocabulary.table->numeric_columns.size() ? 0 : 1)
                   : vocabulary.get_index(key) + (vocabulary.table ? vocabulary.table->columns.size() : 0),
            has_name ? vocabulary.entries.text(key - vocabulary.direct_key_count) : "", sort_keys.size());
    }
    std::ranges::sort(sort_keys);
    std::vector<std::size_t> order(sort_keys.size());
    std::ranges::transform(sort_keys, order.begin(), [](const auto& key) { return std::get<2>(key); });
    return order;
}

std::string encode_json_string(std::string_view text) {
    return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void export_json(const Model& model, BufferedWriter& out) {
    const ModelSettings& settings = model.settings();
    const auto& table = model.data().features->vocabulary->table;
    const std::vector<std::size_t> order = sort_features(model);
    out.print("{{\n  \"loss\": \"{}\",\n  \"l2\": {},\n  \"l1\": {},\n  \"solver\": \"{}\",\n", name_of(settings.loss),
              format_number(settings.l2), format_number(settings.l1), name_of(settings.solver));
    for (const auto& [name, value] : settings.get_loss_parameters())
        out.print("  \"{}\": {},\n", name, format_number(value));
    out.print("  \"classes\": ");
    out.print_list(model.classes().size(),
                   [&](std::size_t index) { return encode_json_string(model.classes()[index]); });
    if (table) {
        out.print(",\n  \"columns\": ");
        out.print_list(table->columns.size(), [&](std::size_t index) {
            const TableColumn& column = table->columns[index];
            return format_text(
                R"({{"name": {}, "role": "{}"{}}})", encode_json_string(column.name), name_of(column.role),
                column.role == ColumnRole::numeric ? format_text(R"(, "mean": {})", format_number(column.mean)) : "");
        });
    }
    out.print(",\n  \"features\": ");
    out.print_list(order.size(), [&](std::size_t index) {
        const std::string name = model.feature_name(order[index]);
        return table ? encode_json_string(name) : name;
    });
    out.print(",\n  \"weights\": [");
    for (std::size_t output = 0; output < model.outputs(); ++output) {
        out.print("{}", output == 0 ? "" : ", ");
        out.print_list(order.size(), [&](std::size_t index) {
            return format_number(model.data().get_weights(order[index])[output] + 0.0);
        });
    }
    out.print("],\n  \"intercept\": ");
    out.print_list(model.outputs(),
                   [&](std::size_t output) { return format_number(model.intercepts()[output] + 0.0); });
    out.print("\n}}\n");
}

void export_csv(const Model& model, BufferedWriter& out) {
    std::string text = model.outputs() == 1 ? "feature,weight" : "feature";
    for (std::size_t output = 0; model.outputs() > 1 && output < model.outputs(); ++output)
        append_escaped_field(text += ',', model.classes()[output]);
    out.print("{}\n(intercept),{}\n", text, join(model.intercepts(), ","));
    for (const std::size_t feature : sort_features(model)) {
        text.clear();
        append_escaped_field(text, model.feature_name(feature));
        out.print("{},{}\n", text, join(model.weights().subspan(feature * model.outputs(), model.outputs()), ","));
    }
}

std::string_view get_liblinear_solver(const Model& model) {
    const LossDescriptor& loss = get_loss_descriptor(model.settings().loss);
    if (loss.liblinear_solver.empty())
        throw UsageError(format_text("LIBLINEAR has no model with the {} loss; use `format=json`", loss.name));
    return loss.liblinear_solver;
}

void export_liblinear(const Model& model, BufferedWriter& out) {
    // The format has a line for every index up to the largest, so this bounds the size of the file.
    constexpr std::uint64_t kMaxIndex = 500'000'000;
    if (model.data().features->vocabulary->table)
        throw UsageError("LIBLINEAR has no names for a table's features; use `format=json` or `format=csv`");
    std::vector<int> labels;
    for (const auto& name : model.classes()) {
        const auto number = to_number(name);
        if (!number || *number != std::trunc(*number) || std::abs(*number) > std::numeric_limits<int>::max()) {
            throw UsageError(format_text(
                "LIBLINEAR requires integer labels, but the model has the class {}; use `format=json`", quote(name)));
        }
        labels.push_back(static_cast<int>(*number));
    }
    if (labels.size() == 2) std::swap(labels[0], labels[1]);  // LIBLINEAR lists the positive class first.
    std::uint64_t max_index = 0;
    for (std::size_t feature = 0; feature < model.features(); ++feature) {
        const std::uint64_t index = model.feature_index(feature);
        if (index == 0 || index > kMaxIndex) {
            throw UsageError(
                format_text("LIBLINEAR takes indices from 1 to {}, but the model has index {}; use `format=json`",
                            kMaxIndex, index));
        }
        max_index = std::max(max_index, index);
    }
    out.print("solver_type {}\nnr_class {}\n", get_liblinear_solver(model), std::max<std::size_t>(labels.size(), 2));
    if (!labels.empty()) out.print("label {}\n", join(labels, " "));
    out.print("nr_feature {}\nbias {}\nw\n", max_index, model.settings().intercept ? 1 : -1);
    const std::vector<double> zeros(model.outputs());
    for (std::uint64_t index = 1; index <= max_index; ++index) {
        const auto feature = model.find_feature(index);
        out.print("{} \n",
                  join(std::span(feature ? model.data().get_weights(*feature) : zeros.data(), zeros.size()), " "));
    }
    if (model.settings().intercept) out.print("{} \n", join(model.intercepts(), " "));
}

}  // namespace

std::span<const std::string_view> names_of(ExportFormat /*kind*/) {
    static constexpr auto kFormats = make_enum_names<ExportFormat::liblinear>("json", "csv", "liblinear");
    return kFormats;
}

void Model::export_to(ExportFormat format, const TextSink& sink) const {
    BufferedWriter out(sink);
    if (format == ExportFormat::json) export_json(*this, out);
    if (format == ExportFormat::csv) export_csv(*this, out);
    if (format == ExportFormat::liblinear) export_liblinear(*this, out);
    out.flush();
}

}  // namespace stampede
