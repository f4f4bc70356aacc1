// `sennit run`: one run, from files to files.
#include "commands.hpp"
#include "json.hpp"
#include "terminal.hpp"
#include "workload.hpp"

namespace sennit::cli {

Status run_command(const Arguments& arguments) {
  Workload workload = open_workload(arguments, Missing::refuse);
  write_outputs(workload.outputs, workload.model.run(tensors_of(workload.inputs), arguments.run));
  if (arguments.json) {
    print_run_json(workload);
  } else {
    print_table(input_table(workload.inputs));
    print_table(output_table(workload.outputs));
  }
  return Status::success;
}

} // namespace sennit::cli
