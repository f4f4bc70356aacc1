// The library's reports as dictionaries, from which `sennit._reports` makes its classes.
#pragma once

#include "base/serialize.hpp"
#include "errors.hpp"

#include <nanobind/nanobind.h>

namespace sennit::python {

struct PythonFormat {
  using Tree = nanobind::object;

  static Tree none() { return nanobind::none(); }
  static Tree leaf(std::string_view text) { return to_python(text); }
  static Tree leaf(const DescriptorBinding& binding) {
    return nanobind::make_tuple(binding.set, binding.binding);
  }
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  static Tree leaf(Number number) {
    return nanobind::cast(number);
  }

  static Tree list(const std::vector<Tree>& items) {
    nanobind::list list;
    for (const Tree& item : items) {
      list.append(item);
    }
    return nanobind::tuple(list);
  }

  static Tree record(const std::vector<std::pair<Tree, Tree>>& members) {
    nanobind::dict record;
    for (const auto& [key, value] : members) {
      record[key] = value;
    }
    return record;
  }
};

template <typename Report>
nanobind::object describe(const Report& report) {
  return serialize<PythonFormat>(report);
}

} // namespace sennit::python
