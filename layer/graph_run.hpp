// One run of a graph on given tensors, in either way. Tensors with gaps go through the session.
#pragma once

#include "command_buffer.hpp"
#include "sessions.hpp"

namespace sennit::layer {

/// Only for `Way::cpu`. It can be done any number of times.
HostWork make_host_run(std::shared_ptr<Session> session, BoundTensors tensors);

/// Only for `Way::shaders`. The result must live as long as the commands may run.
std::shared_ptr<const void> record_shaders(const DeviceCommands& vk, VkCommandBuffer commands,
                                           Session& session, const BoundTensors& tensors);

} // namespace sennit::layer
