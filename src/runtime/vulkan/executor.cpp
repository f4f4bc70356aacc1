#include "runtime/vulkan/executor.hpp"

#include "base/error.hpp"

#include <algorithm>

namespace sennit::vulkan {

Executor::Executor(const Program& program)
    : program_(program), arena_(program.device, program.arena_bytes, Memory::device, "the arena"),
      inputs_(make_port(program.sizes.inputs, Memory::shared, "the inputs")),
      outputs_(make_port(program.sizes.outputs, Memory::host, "the outputs")),
      bound_(program, {arena_.at(0), inputs_.addresses(), outputs_.addresses()}),
      commands_(make_commands([&](VkCommandBuffer commands) { bound_.record(commands); })) {}

std::vector<Address> Executor::Port::addresses() const {
  std::vector<Address> result;
  for (const size_t offset : offsets) {
    result.push_back(for_shaders().at(offset));
  }
  return result;
}

Executor::Port Executor::make_port(const std::vector<size_t>& sizes, Memory unstaged,
                                   std::string_view purpose) const {
  const SharedDevice& device = program_.device;
  std::vector<size_t> offsets;
  size_t bytes = 0;
  for (const size_t size : sizes) {
    offsets.push_back(bytes);
    bytes += padded_for_binding(*device, size);
  }
  if (device->hardware.shares_memory) {
    return {offsets, Buffer(device, bytes, unstaged, purpose)};
  }
  return {offsets, Buffer(device, bytes, Memory::host, purpose),
          Buffer(device, bytes, Memory::device, purpose)};
}

Commands Executor::make_commands(const Recorder& record_dispatches) const {
  const Device& device = *program_.device;
  const auto record = [&](VkCommandBuffer commands) {
    if (inputs_.staged) {
      inputs_.mapped.record_copy_to(commands, *inputs_.staged);
      record_barrier(device, commands, Agent::transfer, Agent::shader);
    }
    record_dispatches(commands);
    if (outputs_.staged) {
      record_barrier(device, commands, Agent::shader, Agent::transfer);
      outputs_.staged->record_copy_to(commands, outputs_.mapped);
    }
    record_barrier(device, commands, outputs_.staged ? Agent::transfer : Agent::shader,
                   Agent::host);
  };
  return {program_.device, record};
}

void Executor::exchange(Commands& commands, std::span<const Tensor> inputs,
                        std::span<const Tensor> outputs) {
  settle(stop_word());
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::copy_n(inputs[i].data(), inputs[i].bytes(), inputs_.mapped.data() + inputs_.offsets[i]);
  }
  inputs_.mapped.publish_host_writes();
  commands.run(stop_word());
  outputs_.mapped.fetch_device_writes();
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::copy_n(outputs_.mapped.data() + outputs_.offsets[i], outputs[i].bytes(),
                outputs[i].data());
  }
}

void Executor::run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  exchange(commands_, inputs, outputs);
}

std::vector<double> Executor::profile(std::span<const Tensor> inputs,
                                      std::span<const Tensor> outputs) {
  if (!timed_commands_) {
    timer_.emplace(program_, program_.device->queue->timestamp_bits);
    timed_commands_ =
        make_commands([&](VkCommandBuffer commands) { timer_->record(commands, bound_); });
  }
  exchange(*timed_commands_, inputs, outputs);
  return timer_->read();
}

bool Executor::is_busy() const {
  return commands_.is_pending() || (timed_commands_ && timed_commands_->is_pending());
}

void Executor::settle(const StopWord& stop) {
  commands_.settle(stop);
  if (timed_commands_) {
    timed_commands_->settle(stop);
  }
}

void Executor::poison() {
  settle(stop_word());
  run_once(program_.device, [&](VkCommandBuffer commands) {
    arena_.record_poison(commands);
    outputs_.for_shaders().record_poison(commands);
    record_barrier(*program_.device, commands, Agent::transfer, Agent::shader);
  });
}

} // namespace sennit::vulkan
