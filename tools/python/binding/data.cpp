#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "bindings.hpp"
#include "interruptible_task.hpp"
#include "message.hpp"
#include "settings.hpp"
#include "stampede/options.hpp"
#include "stampede/read.hpp"
#include "stampede/sparse_rows.hpp"

namespace stampede::python {
namespace {

Dataset make_dataset(const MatrixArrays& rows, const Vector<double>& labels,
                     const std::optional<Vector<double>>& weights, const std::optional<Vector<double>>& offsets,
                     std::optional<int> threads) {
    Dataset data(make_matrix_view(rows), make_span(labels), threads);
    if (weights) data = data.with_weights(make_span(*weights));
    return offsets ? data.with_offsets(make_span(*offsets)) : data;
}

nb::dict read_files(const Paths& paths, const Settings& settings) {
    InterruptibleTask task;
    std::vector<std::string> notices;
    ReadOptions options = parse_options(read_option_table(), settings);
    options.progress = [&](const ReadProgress& /*progress*/) { task.throw_if_cancelled(); };
    options.notice = [&](std::string_view notice) { notices.emplace_back(notice); };
    SparseRows rows = task.run([&] { return to_sparse_rows(read_datasets(paths, options), options.threads); });

    nb::dict result;
    result["column_count"] = rows.columns;
    result["starts"] = move_to_numpy(std::move(rows.starts));
    std::visit([&](auto& indices) { result["indices"] = move_to_numpy(std::move(indices)); }, rows.indices);
    result["values"] = rows.exact_values.empty() ? nb::cast(move_to_numpy(std::move(rows.values)))
                                                 : nb::cast(move_to_numpy(std::move(rows.exact_values)));
    result["labels"] = move_to_numpy(std::move(rows.labels));
    result["label_names"] = rows.label_words;
    result["weights"] = move_to_numpy(std::move(rows.weights));
    nb::list messages;
    for (const std::string& notice : notices) messages.append(decode_message(notice));
    result["notices"] = messages;
    return result;
}

}  // namespace

void bind_data(nb::module_& module) {
    using nb::literals::operator""_a;
    const nb::class_<Dataset> dataset(module, "Dataset");
    module.def("make_dataset", make_dataset, "rows"_a.noconvert(), "labels"_a, "weights"_a.none(), "offsets"_a.none(),
               "threads"_a.none(), nb::call_guard<ScopedGilRelease>());
    module.def("read_files", read_files);
}

}  // namespace stampede::python
