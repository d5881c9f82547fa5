#pragma once

#include <nanobind/nanobind.h>

namespace stampede::python {

/// Each defines one part of `stampede._native`. The type stubs are in _native.pyi.
void bind_data(nanobind::module_& module);
void bind_model(nanobind::module_& module);
void bind_training(nanobind::module_& module);
void bind_online(nanobind::module_& module);

}  // namespace stampede::python
