#pragma once

#include <string_view>

#include <nanobind/nanobind.h>

namespace stampede::python {

/// Library messages quote file names, which may not be valid UTF-8; nanobind's own conversion would fail on them.
inline nanobind::str decode_message(std::string_view bytes) {
    const nanobind::handle text(
        PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "backslashreplace"));
    if (!text.is_valid()) throw nanobind::python_error();
    return nanobind::steal<nanobind::str>(text);
}

}  // namespace stampede::python
