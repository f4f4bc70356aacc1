#include "reports.hpp"

#include "errors.hpp"

#include <concepts>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace sennit::python {
namespace {

using Fields = std::initializer_list<std::pair<const char*, nb::object>>;

nb::dict record(Fields fields) {
  nb::dict result;
  for (const auto& [name, value] : fields) {
    result[name] = value;
  }
  return result;
}

nb::object plain(std::string_view text) {
  return to_python(text);
}

nb::object plain(std::integral auto number) {
  return nb::int_(number);
}

nb::object plain(const Dimension& dimension) {
  if (dimension.size) {
    return plain(*dimension.size);
  }
  return dimension.symbol.empty() ? nb::none() : plain(dimension.symbol);
}

nb::object plain(const DescriptorBinding& binding) {
  return nb::make_tuple(binding.set, binding.binding);
}

nb::object plain(const TensorInfo& tensor);
nb::object plain(const StepReport& step);
nb::object plain(const CopyReport& copy);

template <typename Item>
nb::object plain(const std::vector<Item>& items) {
  nb::list list;
  for (const Item& item : items) {
    list.append(plain(item));
  }
  return nb::tuple(list);
}

template <typename Key, typename Value>
nb::object plain(const std::map<Key, Value>& items) {
  nb::dict result;
  for (const auto& [key, value] : items) {
    result[plain(key)] = plain(value);
  }
  return result;
}

template <typename Value>
nb::object plain(const std::optional<Value>& value) {
  return value ? plain(*value) : nb::none();
}

nb::object plain(const TensorInfo& tensor) {
  return record({{"name", plain(tensor.name)},
                 {"element", plain(name_of(tensor.element))},
                 {"shape", plain(tensor.shape)},
                 {"binding", plain(tensor.binding)}});
}

nb::object plain(const StepReport& step) {
  return record({{"node", plain(step.node)},
                 {"kind", plain(step.kind)},
                 {"fused", plain(step.fused)},
                 {"layout", plain(step.layout)},
                 {"flops", nb::float_(step.flops)}});
}

nb::object plain(const CopyReport& copy) {
  return record(
      {{"node", plain(copy.node)}, {"bytes", plain(copy.bytes)}, {"reason", plain(copy.reason)}});
}

} // namespace

nb::dict describe(const ModelInfo& info) {
  return record({{"format", plain(info.format)},
                 {"inputs", plain(info.inputs)},
                 {"outputs", plain(info.outputs)},
                 {"constants", plain(info.constants)},
                 {"entry_points", plain(info.entry_points)},
                 {"metadata", plain(info.metadata)},
                 {"operators", plain(info.operators)},
                 {"unsupported_operators", plain(info.unsupported_operators)}});
}

nb::dict describe(const Explanation& explanation) {
  return record({{"target", plain(explanation.target)},
                 {"steps", plain(explanation.steps)},
                 {"copies", plain(explanation.copies)},
                 {"duplicated_bytes", plain(explanation.duplicated_bytes)},
                 {"arena_bytes", plain(explanation.arena_bytes)},
                 {"constant_bytes", plain(explanation.constant_bytes)}});
}

nb::dict describe(const CompileStatistics& statistics) {
  return record({{"plans", plain(statistics.plans)},
                 {"kernels_compiled", plain(statistics.kernels_compiled)},
                 {"kernels_loaded", plain(statistics.kernels_loaded)},
                 {"constants_packed", plain(statistics.constants_packed)}});
}

nb::dict describe(const DeviceInfo& device) {
  return record({{"id", plain(device.id)},
                 {"name", plain(device.name)},
                 {"features", plain(device.features)},
                 {"threads", plain(device.threads)}});
}

} // namespace sennit::python
