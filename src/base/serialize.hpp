// The public reports as trees of records, lists and plain values. The command makes JSON of them
// and the Python package objects, so both show the same fields under the same names.
#pragma once

#include "base/fields.hpp"

#include <sennit/sennit.hpp>

namespace sennit {

template <typename Report>
struct ReportFields;

#define SENNIT_REPORT(Report, ...)                                                                 \
  template <>                                                                                      \
  struct ReportFields<Report> {                                                                    \
    SENNIT_FIELDS(__VA_ARGS__)                                                                     \
  }

SENNIT_REPORT(TensorType, element, shape);
SENNIT_REPORT(DescriptorBinding, set, binding);
SENNIT_REPORT(TensorInfo, name, element, shape, binding);
SENNIT_REPORT(BindingInfo, name, binding, kind, type, is_writable);
SENNIT_REPORT(ParameterInfo, name, id, type, default_value);
SENNIT_REPORT(ModelInfo, format, inputs, outputs, constants, entry_points, metadata, operators,
              unsupported_operators, bindings, specialization_constants, push_constants, defaults);
SENNIT_REPORT(StepReport, node, kind, fused, result, layout, kernel, flops, reads, writes);
SENNIT_REPORT(BufferReport, name, space, bytes, offset, first_step, last_step);
SENNIT_REPORT(PlacementReport, node, kind, operand, outcome, reason, bytes);
SENNIT_REPORT(CopyReport, node, bytes, reason);
SENNIT_REPORT(OpenSizeReport, name, value, pinned_by);
SENNIT_REPORT(Explanation, target, steps, buffers, placements, copies, duplicated_bytes,
              arena_bytes, peak_live_bytes, constant_bytes, selects, mask_ops, open_sizes, guards);
SENNIT_REPORT(StageReport, cause, first_step, step_count, runs);
SENNIT_REPORT(CompileStatistics, plans, kernels_compiled, kernels_loaded, constants_packed);
SENNIT_REPORT(Difference, node, relative_error);
SENNIT_REPORT(SavedTarget, name, features, plans);
SENNIT_REPORT(SavedInfo, version, bytes, targets, threads, shapes, gaps);
SENNIT_REPORT(DeviceInfo, id, name, features, threads);

/// `Format` has a type `Tree`, and makes one by `none()`, by `leaf(value)` for a number, a string
/// or whatever else it spells in its own way, by `list(trees)`, and by `record(pairs of trees)`.
template <typename Format, typename T>
Format::Tree serialize(const T& value) {
  using Tree = Format::Tree;
  std::vector<std::pair<Tree, Tree>> members;
  if constexpr (std::is_same_v<T, ElementType>) {
    return Format::leaf(name_of(value));
  } else if constexpr (std::is_same_v<T, TypeRange>) {
    return Format::leaf(to_string(value));
  } else if constexpr (std::is_same_v<T, Dimension>) {
    // A size, the name of an open size, or none.
    return value.size             ? Format::leaf(*value.size)
           : value.symbol.empty() ? Format::none()
                                  : Format::leaf(value.symbol);
  } else if constexpr (requires { Format::leaf(value); }) {
    return Format::leaf(value);
  } else if constexpr (is_instance<T, std::optional>) {
    return value ? serialize<Format>(*value) : Format::none();
  } else if constexpr (is_instance<T, std::vector>) {
    std::vector<Tree> items;
    items.reserve(value.size());
    for (const auto& item : value) {
      items.push_back(serialize<Format>(item));
    }
    return Format::list(items);
  } else if constexpr (is_instance<T, std::map>) {
    for (const auto& [key, item] : value) {
      members.emplace_back(Format::leaf(key), serialize<Format>(item));
    }
    return Format::record(members);
  } else {
    for_each_field<ReportFields<T>>(value, [&](std::string_view name, const auto& member) {
      members.emplace_back(Format::leaf(name), serialize<Format>(member));
    });
    return Format::record(members);
  }
}

} // namespace sennit
