// `sennit explain`: what the compiler made of a model.
#include "commands.hpp"
#include "json.hpp"
#include "page/page.hpp"
#include "plan_tables.hpp"
#include "terminal.hpp"
#include "workload.hpp"

namespace sennit::cli {

Status explain_command(const Arguments& arguments) {
  const Workload workload = open_workload(arguments, Missing::invent);
  const Plan& plan = workload.plan;
  if (plan.is_staged()) {
    print_message(
        "the model has stages, so it is run once; -i gives it inputs that are not random");
  }
  const RunReport report = plan.is_staged()
                               ? workload.model.profile(tensors_of(workload.inputs), arguments.run)
                               : RunReport{plan.explain()};
  const Explanation& explanation = report.explanation;
  if (!arguments.html.empty()) {
    write_page(arguments.html, arguments.models.front().path, explanation, std::nullopt);
  }
  std::optional<std::string> dump;
  if (!arguments.dump.empty()) {
    dump = plan.is_staged()
               ? workload.model.dump(tensors_of(workload.inputs), arguments.dump, arguments.run)
               : plan.dump(arguments.dump);
  }

  if (arguments.json) {
    print_explain_json(explanation, report.stages, dump);
  } else if (dump) {
    print_lines(*dump);
  } else {
    print_table(step_table(explanation));
    print_table(stage_table(report.stages));
    print_table(placement_table(explanation));
    print_table(copy_table(explanation));
    print_table(size_table(explanation));
    print_table(guard_table(explanation));
    print_table(total_table(explanation));
  }
  return Status::success;
}

} // namespace sennit::cli
