// Draws the map of the arena over time.
#include "base/text.hpp"
#include "format.hpp"
#include "page/drawings.hpp"

#include <algorithm>
#include <bit>

namespace sennit::cli {
namespace {

// In pixels.
constexpr double plot_width = 1040;
constexpr double plot_height = 380;
constexpr double left_margin = 76;
constexpr double margin = 24;
constexpr double character_width = 6.7;
constexpr double label_height = 15;

/// From steps and bytes to pixels.
struct Scale {
  size_t steps;
  size_t bytes;

  double x(size_t step) const {
    return plot_width * static_cast<double>(step) / static_cast<double>(steps);
  }
  double height(size_t size) const {
    return plot_height * static_cast<double>(size) / static_cast<double>(bytes);
  }
  double y(size_t offset) const { return plot_height - height(offset); }
};

Markup rule(const char* style, double y) {
  return {"path", {{"class", style}, {"d", text("M0 ", y, 'H', plot_width)}}};
}

Markup label(const char* style, double x, double y, const std::string& content) {
  return {"text", {{"class", style}, {"x", x}, {"y", y}}, content};
}

/// The least of 1, 2, 5, 10, 20, ... that marks the steps at most 20 times.
size_t step_interval(size_t steps) {
  for (size_t power = 1;; power *= 10) {
    for (const size_t digit : {1, 2, 5}) {
      if (digit * power * 20 >= steps) {
        return digit * power;
      }
    }
  }
}

Markup draw_axes(const Scale& scale) {
  Markup axes;
  const size_t byte_interval = std::bit_ceil(scale.bytes / 8 + 1);
  for (size_t offset = 0; offset <= scale.bytes; offset += byte_interval) {
    axes += rule("grid", scale.y(offset));
    axes += label("faint end", -8, scale.y(offset) + 4, format_bytes(offset));
  }
  for (size_t step = 0; step < scale.steps; step += step_interval(scale.steps)) {
    axes += label("faint middle", scale.x(step) + scale.x(1) / 2, plot_height + 18, text(step));
  }
  return axes + label("faint end", -8, plot_height + 18, "step");
}

Markup draw_buffer(const BufferReport& buffer, const std::string& classes, const Scale& scale) {
  const double x = scale.x(buffer.first_step);
  const double y = scale.y(buffer.offset + buffer.bytes);
  const double width = scale.x(buffer.last_step + 1) - x;
  const double height = scale.height(buffer.bytes);
  Markup content = buffer_tooltip(buffer);
  content += Markup("rect", {{"class", classes},
                             {"x", x},
                             {"y", y},
                             {"width", width},
                             {"height", std::max(height, 1.0)}});
  const auto characters = static_cast<size_t>(width / character_width);
  if (height >= label_height && characters > 10) {
    content += label("name middle", x + width / 2, y + height / 2 + 4,
                     shortened(printable(buffer.name), characters - 1));
  }
  return {"a", {{"href", text("#step-", buffer.first_step)}}, content};
}

} // namespace

Markup draw_arena(const Explanation& explanation) {
  const Scale scale{explanation.steps.size(), explanation.arena_bytes};
  const std::vector<std::string> classes = buffer_classes(explanation);
  Markup content = draw_axes(scale);
  for (size_t i = 0; i < explanation.buffers.size(); ++i) {
    if (explanation.buffers[i].space == "arena") {
      content += draw_buffer(explanation.buffers[i], classes[i], scale);
    }
  }
  const double peak = scale.y(explanation.peak_live_bytes);
  content += rule("peak", peak);
  content += label("faint end", plot_width, peak - 6,
                   "most live at once: " + format_bytes(explanation.peak_live_bytes));
  return {"svg",
          {{"class", "arena"},
           {"viewBox", text(-left_margin, ' ', -margin, ' ', left_margin + plot_width + margin, ' ',
                            plot_height + 2 * margin)}},
          content};
}

} // namespace sennit::cli
