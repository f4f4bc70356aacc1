#include "memory/schedule.hpp"

#include "base/tape.hpp"
#include "base/text.hpp"

namespace sennit::memory {

std::vector<Storage> Step::results() const {
  std::vector<Storage> all{result};
  all.insert(all.end(), further_results.begin(), further_results.end());
  return all;
}

std::string print(const Schedule& schedule) {
  const SizeScope scope(SizeScope::values());
  std::string out;
  for (size_t id = 0; id < schedule.roots.size(); ++id) {
    const Root& root = schedule.roots[id];
    const std::string place = root.space == Space::arena ? text(" at ", root.offset) : "";
    out += text('r', id, ": ", root.element, '[', root.size, "] ", name_of(root.space), place,
                " \"", root.name, "\"\n");
  }
  for (const Step& step : schedule.steps) {
    out += text(step.copy_reason ? "copy for %" : "compute %", step.node, '\n');
    for (const Operand& operand : step.operands) {
      out += text("  read  ", operand.storage, '\n');
    }
    for (const Storage& result : step.results()) {
      out += text("  write ", result, '\n');
    }
  }
  return out;
}

} // namespace sennit::memory
