// `sennit devices`: what this machine can run on.
#include "base/text.hpp"
#include "commands.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace sennit::cli {

Status devices_command(const Arguments& arguments) {
  if (arguments.json) {
    print_devices_json(devices());
    return Status::success;
  }
  Table table{"Devices", {{"id"}, {"name"}, {"threads", true}, {"features"}}};
  for (const DeviceInfo& device : devices()) {
    table.rows.push_back({device.id, device.name, device.threads > 0 ? text(device.threads) : "",
                          join(device.features, " ")});
  }
  print_table(table);
  return Status::success;
}

} // namespace sennit::cli
