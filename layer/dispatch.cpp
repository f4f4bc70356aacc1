// Records a data graph's dispatch at once, or when it is submitted and its descriptors are known.
#include "descriptors.hpp"
#include "graph_run.hpp"

namespace sennit::layer {
namespace {

bool is_updated_after_bind(const GraphSets& sets, const GraphResource& resource) {
  const auto set = sets.find(resource.binding.set);
  return set != sets.end() && set->second &&
         set->second->layout->updated_after_bind.contains(resource.binding.binding);
}

HostWork host_work_of(const Device& device, const std::shared_ptr<const GraphRun>& run) {
  return device.has_host_work ? HostWork([run] { run->run_on_host(); }) : HostWork();
}

/// A dispatch that finds its tensors only when it is submitted.
class LateDispatch {
public:
  LateDispatch(const CommandBuffer& commands, std::shared_ptr<Session> session)
      : device_(commands.device), family_(*device_.command_pools.at(commands.pool)),
        session_(std::move(session)), sets_(commands.graph_sets) {
    // Later pushes add to a pushed set, and are not for this dispatch.
    for (auto& [index, set] : sets_) {
      if (set && set->pool == VK_NULL_HANDLE) {
        const auto pushed = std::exchange(set, std::make_shared<DescriptorSet>(set->layout));
        set->views = pushed->views;
      }
    }
  }
  ~LateDispatch() { device_.vk.vkDestroyCommandPool(device_.handle, pool_, nullptr); }
  LateDispatch(const LateDispatch&) = delete;
  LateDispatch& operator=(const LateDispatch&) = delete;

  Interlude make_interlude() {
    Operands operands = find_operands(sets_, *session_);
    const std::scoped_lock lock(mutex_);
    if (!run_ || operands != run_->operands()) {
      record(std::move(operands));
    }
    return {start_, host_work_of(device_, run_), end_};
  }

private:
  /// The old commands are not pending, or the application could not have updated their descriptors.
  void record(Operands operands) {
    const DeviceCommands& vk = device_.vk;
    run_ = nullptr;
    if (pool_ == VK_NULL_HANDLE) {
      // The application's pool is not the layer's to use during a submission.
      const VkCommandPoolCreateInfo info{type_of<VkCommandPoolCreateInfo>, nullptr, 0, family_};
      check(vk.vkCreateCommandPool(device_.handle, &info, nullptr, &pool_));
    }
    check(vk.vkResetCommandPool(device_.handle, pool_, 0));
    const auto run = std::make_shared<const GraphRun>(session_, std::move(operands), family_);
    for (const auto& [commands, part] :
         {std::pair(&start_, &GraphRun::record_start), std::pair(&end_, &GraphRun::record_end)}) {
      if (*commands == VK_NULL_HANDLE) {
        *commands = allocate_commands(device_, pool_, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
      }
      const VkCommandBufferBeginInfo info{type_of<VkCommandBufferBeginInfo>, nullptr,
                                          VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
      check(vk.vkBeginCommandBuffer(*commands, &info));
      std::invoke(part, run, *commands);
      check(vk.vkEndCommandBuffer(*commands));
    }
    run_ = run;
  }

  const Device& device_;
  uint32_t family_;
  std::shared_ptr<Session> session_;
  GraphSets sets_;
  /// Queues may submit the dispatch at once.
  std::mutex mutex_;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer start_ = VK_NULL_HANDLE;
  VkCommandBuffer end_ = VK_NULL_HANDLE;
  std::shared_ptr<const GraphRun> run_;
};

void dispatch(CommandBuffer& commands, VkDataGraphPipelineSessionARM handle,
              const VkDataGraphPipelineDispatchInfoARM*) {
  const std::shared_ptr<Session> session = commands.device.sessions.at(handle);
  require(commands.graph.get() == &session->pipeline(), "the session's pipeline is not bound");
  require(session->memory().is_bound(), "the session has no memory");
  const auto is_late = [&](const GraphResource& resource) {
    return is_updated_after_bind(commands.graph_sets, resource);
  };
  if (std::ranges::any_of(session->pipeline().resources, is_late)) {
    require(commands.device.may_cut, "a descriptor is updated after binding, but the ",
            "device was created without the feature dataGraphUpdateAfterBind");
    commands.cut([late = std::make_shared<LateDispatch>(commands, session)] {
      return late->make_interlude();
    });
    return;
  }
  const auto run =
      std::make_shared<const GraphRun>(session, find_operands(commands.graph_sets, *session),
                                       *commands.device.command_pools.at(commands.pool));
  commands.retained.push_back(run);
  run->record_start(commands.part);
  if (const HostWork work = host_work_of(commands.device, run)) {
    commands.cut([work] { return Interlude{.work = work}; });
  } else {
    commands.restore_state();
  }
  run->record_end(commands.part);
}

} // namespace

Hooks dispatch_hooks() {
  return {SENNIT_HOOK(vkCmdDispatchDataGraphARM, dispatch)};
}

} // namespace sennit::layer
