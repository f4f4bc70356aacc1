// `sennit explain`: what the compiler made of a model.
#include "commands.hpp"
#include "json.hpp"
#include "page/page.hpp"
#include "plan_tables.hpp"
#include "terminal.hpp"
#include "workload.hpp"

namespace sennit::cli {

Status explain_command(const Arguments& arguments) {
  const Plan plan = open_workload(arguments, Missing::invent).plan;
  const Explanation explanation = plan.explain();
  if (!arguments.html.empty()) {
    write_page(arguments.html, arguments.models.front().path, explanation, std::nullopt);
  }
  std::optional<std::string> dump;
  if (!arguments.dump.empty()) {
    dump = plan.dump(arguments.dump);
  }

  if (arguments.json) {
    print_explain_json(explanation, dump);
  } else if (dump) {
    print_lines(*dump);
  } else {
    print_table(step_table(explanation));
    print_table(placement_table(explanation));
    print_table(copy_table(explanation));
    print_table(total_table(explanation));
  }
  return Status::success;
}

} // namespace sennit::cli
