#include "runtime/vulkan/executor.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <utility>

namespace sennit::vulkan {

void Executor::Port::lay_out(const SharedDevice& device, const std::vector<size_t>& sizes,
                             Memory unstaged, std::string_view purpose) {
  members.clear();
  size_t bytes = 0;
  for (const size_t size : sizes) {
    members.push_back({bytes, size});
    bytes += padded_for_binding(*device, size);
  }
  const bool is_staged = !device->hardware.shares_memory;
  make_room(mapped, device, bytes, is_staged ? Memory::host : unstaged, purpose);
  if (is_staged) {
    make_room(staged, device, bytes, Memory::device, purpose);
  }
}

bool Executor::Port::locate(const Residence& residence, std::span<const Tensor> tensors) {
  bool has_moved = false;
  for (size_t i = 0; i < members.size(); ++i) {
    const auto before = std::exchange(members[i].resident, residence.find(tensors[i]));
    has_moved = has_moved || members[i].resident != before;
  }
  return has_moved;
}

std::vector<Address> Executor::Port::addresses() const {
  std::vector<Address> result;
  for (const Member& member : members) {
    result.push_back(member.resident ? member.resident->at(0) : for_shaders().at(member.offset));
  }
  return result;
}

void Executor::Port::record_copies(VkCommandBuffer commands, const Buffer& from,
                                   const Buffer& to) const {
  for (const Member& member : members) {
    from.record_copy_to(commands, to, member.offset, member.resident ? 0 : member.bytes);
  }
}

Executor::Executor(Program program, std::shared_ptr<const Residence> residence)
    : program_(std::move(program)), residence_(std::move(residence)) {
  prepare();
}

void Executor::replace(Program program) {
  settle(stop_word());
  discard_commands();
  program_ = std::move(program);
  prepare();
}

void Executor::discard_commands() {
  commands_.reset();
  timer_.reset();
  bound_.reset();
}

void Executor::prepare() {
  const SharedDevice& device = program_.device;
  make_room(arena_, device, program_.arena_bytes, Memory::device, "the arena");
  inputs_.lay_out(device, program_.input_bytes, Memory::shared, "the inputs");
  outputs_.lay_out(device, program_.output_bytes, Memory::host, "the outputs");
}

void Executor::record(bool is_timed) {
  const Device& device = *program_.device;
  discard_commands();
  bound_.emplace(program_, Places{arena_->at(0), inputs_.addresses(), outputs_.addresses()});
  if (is_timed) {
    timer_.emplace(program_, device.queue->timestamp_bits);
  }
  commands_.emplace(program_.device, [&](VkCommandBuffer commands) {
    if (inputs_.staged) {
      inputs_.record_copies(commands, *inputs_.mapped, *inputs_.staged);
      record_barrier(device, commands, Agent::transfer, Agent::shader);
      // An earlier stage's shaders wrote the resident inputs.
      record_barrier(device, commands, Agent::shader, Agent::shader);
    }
    timer_ ? timer_->record(commands, *bound_) : bound_->record(commands);
    if (outputs_.staged) {
      record_barrier(device, commands, Agent::shader, Agent::transfer);
      outputs_.record_copies(commands, *outputs_.staged, *outputs_.mapped);
    }
    record_barrier(device, commands, outputs_.staged ? Agent::transfer : Agent::shader,
                   Agent::host);
  });
}

void Executor::exchange(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                        bool is_timed) {
  settle(stop_word());
  const bool inputs_moved = residence_ && inputs_.locate(*residence_, inputs);
  const bool outputs_moved = residence_ && outputs_.locate(*residence_, outputs);
  if (inputs_moved || outputs_moved || !commands_ || timer_.has_value() != is_timed) {
    record(is_timed);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (const auto& [offset, bytes, resident] = inputs_.members[i]; !resident) {
      std::copy_n(inputs[i].data(), bytes, inputs_.mapped->data() + offset);
    }
  }
  inputs_.mapped->publish_host_writes();
  commands_->run(stop_word());
  outputs_.mapped->fetch_device_writes();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (const auto& [offset, bytes, resident] = outputs_.members[i]; !resident) {
      std::copy_n(outputs_.mapped->data() + offset, bytes, outputs[i].data());
    }
  }
}

void Executor::run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  exchange(inputs, outputs, false);
}

std::vector<double> Executor::profile(std::span<const Tensor> inputs,
                                      std::span<const Tensor> outputs) {
  exchange(inputs, outputs, true);
  return timer_->read();
}

void Executor::settle(const StopWord& stop) {
  if (commands_) {
    commands_->settle(stop);
  }
}

void Executor::poison() {
  settle(stop_word());
  run_once(program_.device, [&](VkCommandBuffer commands) {
    arena_->record_poison(commands);
    outputs_.for_shaders().record_poison(commands);
    record_barrier(*program_.device, commands, Agent::transfer, Agent::shader);
  });
}

} // namespace sennit::vulkan
