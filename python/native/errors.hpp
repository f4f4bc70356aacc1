// Sennit's errors and texts as Python sees them.
#pragma once

#include <sennit/error.hpp>

#include <nanobind/nanobind.h>
#include <string_view>

namespace sennit::python {

namespace nb = nanobind;

/// Names come from files, and need not be UTF-8. Other bytes become escapes.
inline nb::str to_python(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (decoded == nullptr) {
    throw nb::python_error();
  }
  return nb::steal<nb::str>(decoded);
}

/// The class in `sennit._errors`.
constexpr const char* exception_name(ErrorKind kind) {
  switch (kind) {
  case ErrorKind::invalid:
    return "InvalidError";
  case ErrorKind::unsupported:
    return "UnsupportedError";
  case ErrorKind::resource:
    return "ResourceError";
  case ErrorKind::cancelled:
    return "CancelledError";
  case ErrorKind::internal:
    break;
  }
  return "InternalError";
}

inline void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object type =
        nb::module_::import_("sennit._errors").attr(exception_name(error.kind()));
    PyErr_SetObject(type.ptr(), to_python(error.what()).ptr());
  }
}

} // namespace sennit::python
