#include <exception>

#include <nanobind/nanobind.h>

#include "bindings.hpp"
#include "message.hpp"
#include "stampede/error.hpp"

namespace stampede::python {
namespace {

/// Translators are tried in reverse order of registration, so bind a base class before its subclasses.
template <class Exception>
nanobind::handle bind_error(nanobind::module_& module, const char* name, nanobind::handle base) {
    const nanobind::exception<Exception> type(module, name, base);
    const auto translate = [](const std::exception_ptr& exception, void* python_type) {
        try {
            std::rethrow_exception(exception);
        } catch (const Exception& error) {
            PyErr_SetObject(static_cast<PyObject*>(python_type), decode_message(error.what()).ptr());
        }
    };
    nanobind::register_exception_translator(translate, type.ptr());
    return type.ptr();
}

}  // namespace
}  // namespace stampede::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): nanobind's macro declares the parameter.
NB_MODULE(_native, module) {
    // Objects that a daemon thread still references at exit are never freed, and are not leaks.
    nanobind::set_leak_warnings(false);
    const auto error = stampede::python::bind_error<stampede::Error>(module, "Error", PyExc_Exception);
    stampede::python::bind_error<stampede::DivergedError>(module, "DivergedError", error);

    stampede::python::bind_data(module);
    stampede::python::bind_model(module);
    stampede::python::bind_training(module);
    stampede::python::bind_online(module);
}
