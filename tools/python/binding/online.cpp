#include "stampede/online.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "gil.hpp"
#include "settings.hpp"

namespace stampede::python {
namespace {

namespace nb = nanobind;

void construct_learner(OnlineLearner* learner, const Settings& settings, bool history,
                       const std::vector<std::string>& classes, const std::optional<Model>& start) {
    TrainOptions options = parse_options(train_option_table(), settings);
    options.history = history;
    new (learner) OnlineLearner(options, {.classes = classes, .start = start});
}

}  // namespace

void bind_online(nb::module_& module) {
    using nb::literals::operator""_a;
    const nb::call_guard<ScopedGilRelease> release_gil;
    nb::class_<OnlineLearner>(module, "OnlineLearner")
        .def("__init__", construct_learner, "settings"_a, "history"_a, "classes"_a, "start"_a.none())
        .def("update", nb::overload_cast<const Dataset&>(&OnlineLearner::update), release_gil)
        .def("get_model", &OnlineLearner::model, release_gil)
        .def("has_sorted_labels", [](const OnlineLearner& learner) { return learner.progress().has_sorted_labels; })
        .def("get_loss", [](const OnlineLearner& learner) { return learner.progress().loss; });
}

}  // namespace stampede::python
