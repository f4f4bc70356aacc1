// `sennit info`: what a model declares, without compiling it.
#include "base/text.hpp"
#include "commands.hpp"
#include "json.hpp"
#include "plan_tables.hpp"
#include "terminal.hpp"
#include "workload.hpp"

namespace sennit::cli {
namespace {

Table tensor_table(const std::string& title, const std::vector<TensorInfo>& tensors) {
  Table table{title, std::vector<Column>(3)};
  for (const TensorInfo& tensor : tensors) {
    const std::optional<DescriptorBinding>& place = tensor.binding;
    table.rows.push_back({tensor.name, to_string(tensor),
                          place ? text("set ", place->set, ", binding ", place->binding) : ""});
  }
  return table;
}

Table constant_table(const ModelInfo& info) {
  Table table{"Graph constants", std::vector<Column>(3)};
  for (const auto& [id, declared] : info.constants) {
    table.rows.push_back({text(id), to_string(declared), declared.name});
  }
  return table;
}

Table binding_table(const ModelInfo& info) {
  Table table{"Bindings", std::vector<Column>(5)};
  for (const auto& [name, place, kind, type, is_writable] : info.bindings) {
    table.rows.push_back(
        {text(place.set, '.', place.binding), name, kind, type, is_writable ? "writable" : ""});
  }
  return table;
}

Table parameter_table(const std::string& title, const std::vector<ParameterInfo>& parameters) {
  Table table{title, std::vector<Column>(4)};
  for (const auto& [name, id, type, default_value] : parameters) {
    table.rows.push_back(
        {text(id), name, type, default_value.empty() ? "" : "default " + default_value});
  }
  return table;
}

Table list_table(const std::string& title, const std::vector<std::string>& items) {
  Table table{title, std::vector<Column>(1)};
  for (const std::string& item : items) {
    table.rows.push_back({item});
  }
  return table;
}

template <typename Value>
Table map_table(const std::string& title, const std::map<std::string, Value>& entries) {
  Table table{title, {{}, {.numeric = std::is_arithmetic_v<Value>}}};
  for (const auto& [key, value] : entries) {
    table.rows.push_back({key, text(value)});
  }
  return table;
}

} // namespace

Status info_command(const Arguments& arguments) {
  const Model model = load_models(arguments.models, Missing::refuse);
  const ModelInfo& info = model.info();
  const std::optional<SavedInfo> saved = model.saved();
  if (arguments.json) {
    print_info_json(info, saved);
    return Status::success;
  }
  print_table(list_table("Format", {info.format}));
  if (saved) {
    print_table(saved_table(*saved, info));
  }
  print_table(list_table("Entry points", info.entry_points));
  print_table(tensor_table("Inputs", info.inputs));
  print_table(tensor_table("Inputs with defaults", info.defaults));
  print_table(tensor_table("Outputs", info.outputs));
  print_table(binding_table(info));
  print_table(constant_table(info));
  print_table(parameter_table("Specialization constants", info.specialization_constants));
  print_table(parameter_table("Push constants", info.push_constants));
  print_table(map_table("Metadata", info.metadata));
  print_table(map_table("Operators", info.operators));
  print_table(list_table("Unsupported operators", info.unsupported_operators));
  return Status::success;
}

} // namespace sennit::cli
