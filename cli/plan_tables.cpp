#include "plan_tables.hpp"

#include "base/text.hpp"
#include "format.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace sennit::cli {
namespace {

Column number(std::string heading) {
  return {std::move(heading), true};
}

std::string format_flops(double flops) {
  return flops >= 1e8 ? fixed(flops / 1e9, 2) + " GFLOP" : fixed(flops / 1e6, 2) + " MFLOP";
}

} // namespace

Table step_table(const Explanation& explanation) {
  Table table{"Steps", {number("#"), {"node"}, {"kind"}, {"result"}, {"layout"}, {"fused"}}};
  for (const StepReport& step : explanation.steps) {
    table.rows.push_back({text(table.rows.size()), step.node, step.kind, to_string(step.result),
                          step.layout, join(step.fused)});
  }
  return table;
}

Table stage_table(const std::vector<StageReport>& stages) {
  Table table{"Stages", {{"steps"}, number("runs"), {"cause"}}};
  for (const auto& [cause, first, count, runs] : stages) {
    table.rows.push_back(
        {count == 1 ? text(first) : text(first, " to ", first + count - 1), text(runs), cause});
  }
  return table;
}

Table placement_table(const Explanation& explanation) {
  Table table{"Concats and splits",
              {{"node"}, {"kind"}, {"part"}, number("size"), {"outcome"}, {"reason"}}};
  const PlacementReport* previous = nullptr;
  for (const PlacementReport& part : explanation.placements) {
    const bool repeats =
        previous != nullptr && previous->node == part.node && previous->kind == part.kind;
    table.rows.push_back({repeats ? "" : part.node, repeats ? "" : part.kind, part.operand,
                          format_bytes(part.bytes), part.outcome, part.reason});
    previous = &part;
  }
  return table;
}

Table copy_table(const Explanation& explanation) {
  Table table{"Copies", {{"node"}, number("size"), {"reason"}}};
  for (const CopyReport& copy : explanation.copies) {
    table.rows.push_back({copy.node, format_bytes(copy.bytes), copy.reason});
  }
  return table;
}

Table size_table(const Explanation& explanation) {
  Table table{"Open sizes", {{"size"}, number("value"), {"pinned by"}}};
  for (const OpenSizeReport& size : explanation.open_sizes) {
    table.rows.push_back({size.name, text(size.value), size.pinned_by});
  }
  return table;
}

Table guard_table(const Explanation& explanation) {
  Table table{"Guards", {{"other shapes share the plan if"}}};
  for (const std::string& guard : explanation.guards) {
    table.rows.push_back({guard});
  }
  return table;
}

Table total_table(const Explanation& explanation) {
  std::set<std::string> kernels;
  double flops = 0;
  for (const StepReport& step : explanation.steps) {
    kernels.insert(step.kernel);
    flops += step.flops;
  }
  size_t copied = 0;
  for (const CopyReport& copy : explanation.copies) {
    copied += copy.bytes;
  }
  const size_t copies = explanation.copies.size();
  Table table{"Totals",
              std::vector<Column>(2),
              {{"target", explanation.target},
               {"steps", text(explanation.steps.size())},
               {"kernels", text(kernels.size())},
               {"arithmetic", format_flops(flops)},
               {"copies", copies == 0 ? "none" : text(copies, " (", format_bytes(copied), ')')},
               {"stored twice", format_bytes(explanation.duplicated_bytes)},
               {"arena", format_bytes(explanation.arena_bytes)},
               {"most live at once", format_bytes(explanation.peak_live_bytes)},
               {"constants", format_bytes(explanation.constant_bytes)}}};
  if (explanation.selects) {
    table.rows.push_back({"selects", text(*explanation.selects)});
    table.rows.push_back({"mask operations", text(explanation.mask_ops.value_or(0))});
  }
  return table;
}

Table profile_table(const Profile& profile) {
  Table table{
      text("Profile, against a measured peak of ", fixed(profile.peak_gflops, 0), " GFLOP/s"),
      {number("#"),
       {"node"},
       {"kind"},
       number("median"),
       number("of the run"),
       number("GFLOP/s"),
       number("of the peak")}};
  std::vector<size_t> order(profile.steps.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t index) { return profile.steps[index].median_ms; });
  for (const size_t index : order) {
    const StepProfile& step = profile.steps[index];
    table.rows.push_back({text(index), step.node, step.kind, format_milliseconds(step.median_ms),
                          format_share(step.share_of_time), fixed(step.gflops, 1),
                          format_share(step.share_of_peak)});
  }
  if (profile.peak_gflops == 0) {
    table.title = "Profile";
    table.columns.pop_back();
    for (auto& row : table.rows) {
      row.pop_back();
    }
  }
  return table;
}

Table saved_table(const SavedInfo& saved, const ModelInfo& model) {
  Table table{"Saved model",
              std::vector<Column>(2),
              {{"file", text(format_bytes(saved.bytes), ", in format ", saved.version)},
               {"threads", text("any number; the work is divided for ", join(saved.threads))}}};
  for (const auto& [name, features, plans] : saved.targets) {
    table.rows.push_back(
        {"target " + name, text(counted(plans, "plan"), "; needs ", join(features))});
  }
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    std::vector<std::string> ranges;
    for (const std::vector<TypeRange>& together : saved.shapes) {
      ranges.push_back(to_string(together.at(i)));
    }
    table.rows.push_back({"input " + model.inputs[i].name, join(ranges, " or ")});
  }
  for (const std::string& gap : saved.gaps) {
    table.rows.push_back({"no plan", gap});
  }
  return table;
}

} // namespace sennit::cli
