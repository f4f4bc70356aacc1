// Lays out and draws the fused graph.
#include "base/text.hpp"
#include "format.hpp"
#include "page/drawings.hpp"

#include <algorithm>
#include <set>

namespace sennit::cli {
namespace {

// In pixels.
constexpr double row_height = 36;
constexpr double lane_width = 20;
constexpr double margin = 16;
/// How far below its writer or above its reader a line reaches its lane.
constexpr double bend = row_height / 2;
// From the spine, which is the column of dots.
constexpr double number_end = 40;
constexpr double name_start = 52;
constexpr double result_start = 700;
constexpr double time_start = 870;
constexpr double bar_width = 80;
constexpr double time_width = 170;

/// A step, or one of the caller's buffers.
struct Row {
  size_t index = 0;
  bool is_step = true;
};

/// The rows that write and read one buffer.
struct Line {
  size_t buffer = 0;
  std::set<size_t> writers;
  std::set<size_t> readers;
  size_t top = 0;
  size_t bottom = 0;
  /// Lane 0 is the spine, and the others lie ever farther to its left.
  size_t lane = 0;
};

/// Inputs stand just above their first reader and outputs just below their last writer, which
/// keeps their lines short.
std::vector<Row> order_rows(const Explanation& explanation) {
  const auto is_in = [&](size_t buffer, std::string_view space) {
    return explanation.buffers.at(buffer).space == space;
  };
  std::map<size_t, size_t> last_writer;
  for (size_t step = 0; step < explanation.steps.size(); ++step) {
    for (const size_t buffer : explanation.steps[step].writes) {
      last_writer[buffer] = step;
    }
  }
  std::vector<Row> rows;
  std::set<size_t> shown;
  for (size_t step = 0; step < explanation.steps.size(); ++step) {
    for (const size_t buffer : explanation.steps[step].reads) {
      if (is_in(buffer, "input") && shown.insert(buffer).second) {
        rows.push_back({buffer, false});
      }
    }
    rows.push_back({step});
    for (const size_t buffer : explanation.steps[step].writes) {
      if (is_in(buffer, "output") && last_writer[buffer] == step && shown.insert(buffer).second) {
        rows.push_back({buffer, false});
      }
    }
  }
  return rows;
}

std::vector<Line> connect_rows(const Explanation& explanation, const std::vector<Row>& rows) {
  std::vector<Line> lines(explanation.buffers.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    const auto [index, is_step] = rows[row];
    if (!is_step) {
      const bool is_input = explanation.buffers[index].space == "input";
      (is_input ? lines[index].writers : lines[index].readers).insert(row);
      continue;
    }
    for (const size_t buffer : explanation.steps[index].writes) {
      lines.at(buffer).writers.insert(row);
    }
    for (const size_t buffer : explanation.steps[index].reads) {
      lines.at(buffer).readers.insert(row);
    }
  }
  std::vector<Line> drawn;
  for (size_t buffer = 0; buffer < lines.size(); ++buffer) {
    Line& line = lines[buffer];
    // Constants have no writer, and a step's scratch has no later reader.
    if (!line.writers.empty() && !line.readers.empty() &&
        *line.writers.begin() < *line.readers.rbegin()) {
      line.buffer = buffer;
      line.top = *line.writers.begin();
      line.bottom = *line.readers.rbegin();
      drawn.push_back(std::move(line));
    }
  }
  return drawn;
}

/// Short lines choose first, so that long ones pass outside them rather than across. Returns the
/// number of lanes.
size_t assign_lanes(std::vector<Line>& lines, size_t row_count) {
  std::ranges::stable_sort(lines, {}, [](const Line& line) { return line.bottom - line.top; });
  // For each lane, whether the gap below each row is taken.
  std::vector<std::vector<bool>> taken(1, std::vector<bool>(row_count));
  for (Line& line : lines) {
    const auto is_free = [&](const std::vector<bool>& gaps) {
      return std::count(gaps.begin() + line.top, gaps.begin() + line.bottom, true) == 0;
    };
    const size_t first_lane = line.bottom == line.top + 1 ? 0 : 1;
    line.lane = std::find_if(taken.begin() + first_lane, taken.end(), is_free) - taken.begin();
    if (line.lane == taken.size()) {
      taken.emplace_back(row_count);
    }
    std::fill(taken[line.lane].begin() + line.top, taken[line.lane].begin() + line.bottom, true);
  }
  return taken.size();
}

double middle_of(size_t row) {
  return (static_cast<double>(row) + 0.5) * row_height;
}

/// From a row to the next. The spine is at x = 0.
std::string descend_spine(size_t row) {
  return text("M0 ", middle_of(row), 'v', row_height);
}

std::string trace(const Line& line) {
  if (line.lane == 0) {
    return descend_spine(line.top);
  }
  const double x = -lane_width * static_cast<double>(line.lane);
  const auto branch = [&](size_t row, double drop) {
    const double y = middle_of(row);
    return text("M0 ", y, 'C', x / 2, ' ', y + drop / 2, ' ', x, ' ', y + drop / 4, ' ', x, ' ',
                y + drop);
  };
  std::string path =
      text('M', x, ' ', middle_of(line.top) + bend, 'V', middle_of(line.bottom) - bend);
  for (const size_t row : line.writers) {
    path += row < line.bottom ? branch(row, bend) : "";
  }
  for (const size_t row : line.readers) {
    if (row > line.top) {
      path += row == line.top + 1 ? descend_spine(line.top) : branch(row, -bend);
    }
  }
  return path;
}

/// Two lines of text in a row: the second in a fainter ink.
Markup labels(double x, const Markup& first, const Markup& second) {
  return Markup("text", {{"x", x}, {"y", -2}}, first) +
         Markup("text", {{"x", x}, {"y", 12}, {"class", "faint"}}, second);
}

std::string fitted(std::string_view raw, size_t characters) {
  return shortened(printable(raw), characters);
}

Markup titled(std::string_view kind, std::string_view name) {
  const std::string shown = fitted(kind, 40);
  return Markup("tspan", {{"class", "kind"}}, shown) +
         Markup("tspan", {{"dx", 8}}, fitted(name, 84 - character_count(shown)));
}

Markup describe_step(const StepReport& step, size_t index) {
  const std::string fused = step.fused.empty() ? "" : "+ " + fitted(join(step.fused), 92);
  return Markup::tooltip({step.node, step.fused.empty() ? "" : "with " + join(step.fused),
                          to_string(step.result), "kernel " + step.kernel}) +
         Markup("text", {{"x", number_end}, {"y", 4}, {"class", "faint end"}}, text(index)) +
         labels(name_start, titled(step.kind, step.node), fused) +
         labels(result_start, fitted(to_string(step.result), 22), fitted(step.layout, 24));
}

Markup describe_time(const Profile& profile, size_t index) {
  const StepProfile& step = profile.steps.at(index);
  const double slowest = std::ranges::max(profile.steps, {}, &StepProfile::median_ms).median_ms;
  const double width = slowest > 0 ? bar_width * step.median_ms / slowest : 0;
  return Markup(
             "rect",
             {{"class", "bar"}, {"x", time_start}, {"y", -6}, {"width", width}, {"height", 12}}) +
         labels(time_start + bar_width + 6, format_milliseconds(step.median_ms),
                profile.peak_gflops > 0 ? fixed(100 * step.share_of_peak, 0) + "% of peak"
                                        : fixed(step.gflops, 0) + " GFLOP/s");
}

Markup describe_buffer(const BufferReport& buffer) {
  return buffer_tooltip(buffer) +
         Markup("text", {{"x", name_start}, {"y", 4}}, titled(buffer.space, buffer.name)) +
         Markup("text", {{"x", result_start}, {"y", 4}}, format_bytes(buffer.bytes));
}

Markup draw_row(const Explanation& explanation, const std::optional<Profile>& profile, Row row,
                size_t position) {
  Markup content("rect", {{"class", "band"},
                          {"x", lane_width},
                          {"y", -row_height / 2},
                          {"width", "200%"},
                          {"height", row_height}});
  content += Markup("circle", {{"r", 4.5}});
  content += row.is_step ? describe_step(explanation.steps[row.index], row.index)
                         : describe_buffer(explanation.buffers[row.index]);
  if (row.is_step && profile) {
    content += describe_time(*profile, row.index);
  }
  return {"g",
          {{"id", text(row.is_step ? "step-" : "buffer-", row.index)},
           {"class", row.is_step ? "row step" : "row caller"},
           {"transform", text("translate(0 ", middle_of(position), ')')}},
          content};
}

} // namespace

Markup draw_graph(const Explanation& explanation, const std::optional<Profile>& profile) {
  const std::vector<Row> rows = order_rows(explanation);
  std::vector<Line> lines = connect_rows(explanation, rows);
  const double left =
      margin + lane_width * static_cast<double>(assign_lanes(lines, rows.size()) - 1);
  const double right = time_start + (profile ? time_width : 0);
  const double height = row_height * static_cast<double>(rows.size());

  const std::vector<std::string> classes = buffer_classes(explanation);
  Markup drawn_lines;
  for (const Line& line : lines) {
    drawn_lines += Markup("path", {{"class", classes[line.buffer]}, {"d", trace(line)}},
                          buffer_tooltip(explanation.buffers[line.buffer]));
  }
  Markup drawn_rows;
  for (size_t position = 0; position < rows.size(); ++position) {
    drawn_rows += draw_row(explanation, profile, rows[position], position);
  }
  return {"svg",
          {{"class", "graph"},
           {"width", left + right},
           {"height", height},
           {"preserveAspectRatio", "xMinYMin"},
           {"viewBox", text(-left, " 0 ", left + right, ' ', height)}},
          Markup("g", {}, drawn_lines) + Markup("g", {}, drawn_rows)};
}

} // namespace sennit::cli
