// How both drawings present a buffer.
#include "base/text.hpp"
#include "format.hpp"
#include "page/drawings.hpp"

#include <set>

namespace sennit::cli {

std::vector<std::string> buffer_classes(const Explanation& explanation) {
  std::vector<std::string> classes(explanation.buffers.size(), "buffer");
  std::set<size_t> written;
  for (const StepReport& step : explanation.steps) {
    for (const size_t buffer : std::set(step.writes.begin(), step.writes.end())) {
      if (!written.insert(buffer).second) {
        classes.at(buffer) = "buffer joined";
      }
    }
  }
  return classes;
}

Markup buffer_tooltip(const BufferReport& buffer) {
  const std::string place = buffer.space == "arena"
                                ? text("at offset ", buffer.offset, " of the arena, from step ",
                                       buffer.first_step, " to ", buffer.last_step)
                                : text("in the caller's ", buffer.space);
  return Markup::tooltip({buffer.name, text(format_bytes(buffer.bytes), ' ', place)});
}

} // namespace sennit::cli
