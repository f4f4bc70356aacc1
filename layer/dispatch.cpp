// Finds the tensors of a data graph's dispatch, when it is recorded or when it is submitted.
#include "descriptors.hpp"
#include "graph_run.hpp"

namespace sennit::layer {
namespace {

std::shared_ptr<const TensorObject> find_tensor(const GraphSets& sets,
                                                const GraphResource& resource) {
  const auto set = sets.find(resource.binding.set);
  require(set != sets.end() && set->second, "no set with tensors is bound for it");
  const auto view = set->second->find(resource.binding.binding, resource.array_element);
  require(view != nullptr, "its descriptor has no tensor");
  const TensorLayout& given = view->tensor->layout;
  const TensorType& expected = resource.layout.type;
  require(can_stand_for(view->element, expected.element) && given.type.shape == expected.shape,
          "the pipeline is for ", expected, ", but got ",
          TensorType{view->element, given.type.shape});
  require(resource.staging || given.is_packed(),
          "the pipeline is for a packed tensor, but got the strides ", join(given.strides));
  require(view->tensor->buffer.is_bound(), "its tensor has no memory");
  view->tensor->has_fixed_layout = true;
  return view->tensor;
}

BoundTensors find_tensors(const GraphSets& sets, const Session& session) {
  const std::vector<GraphResource>& resources = session.pipeline().resources;
  BoundTensors tensors;
  for (const GraphResource& resource : resources) {
    const auto tensor = with_context(resource.title, [&] { return find_tensor(sets, resource); });
    require(!tensor->buffer.overlaps(session.memory()), resource.title,
            " shares memory with the session");
    // The inputs come first.
    for (size_t i = 0; resource.is_output && i < tensors.size(); ++i) {
      require(!tensor->buffer.overlaps(tensors[i]->buffer), resource.title, " shares memory with ",
              resources[i].title);
    }
    tensors.push_back(tensor);
  }
  return tensors;
}

bool is_updated_after_bind(const GraphSets& sets, const GraphResource& resource) {
  const auto set = sets.find(resource.binding.set);
  return set != sets.end() && set->second &&
         set->second->layout->updated_after_bind.contains(resource.binding.binding);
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
    BoundTensors tensors = find_tensors(sets_, *session_);
    if (device_.way == Way::cpu) {
      return make_host_run(session_, std::move(tensors));
    }
    const std::scoped_lock lock(mutex_);
    if (tensors != recorded_for_) {
      record(std::move(tensors));
    }
    return commands_;
  }

private:
  /// The old commands are not pending, or the application could not have updated their descriptors.
  void record(BoundTensors tensors) {
    const DeviceCommands& vk = device_.vk;
    recorded_for_.clear();
    if (pool_ == VK_NULL_HANDLE) {
      // The application's pool is not the layer's to use during a submission.
      const VkCommandPoolCreateInfo info{type_of<VkCommandPoolCreateInfo>, nullptr, 0, family_};
      check(vk.vkCreateCommandPool(device_.handle, &info, nullptr, &pool_));
    }
    if (commands_ == VK_NULL_HANDLE) {
      commands_ = allocate_commands(device_, pool_, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    }
    check(vk.vkResetCommandPool(device_.handle, pool_, 0));
    const VkCommandBufferBeginInfo info{type_of<VkCommandBufferBeginInfo>, nullptr,
                                        VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
    check(vk.vkBeginCommandBuffer(commands_, &info));
    retained_ = record_shaders(vk, commands_, *session_, tensors);
    check(vk.vkEndCommandBuffer(commands_));
    recorded_for_ = std::move(tensors);
  }

  const Device& device_;
  uint32_t family_;
  std::shared_ptr<Session> session_;
  GraphSets sets_;
  /// Queues may submit the dispatch at once.
  std::mutex mutex_;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  BoundTensors recorded_for_;
  std::shared_ptr<const void> retained_;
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
    require(commands.device.may_cut, "a tensor's descriptor is updated after binding, but the ",
            "device was created without the feature dataGraphUpdateAfterBind");
    commands.cut([late = std::make_shared<LateDispatch>(commands, session)] {
      return late->make_interlude();
    });
    return;
  }
  BoundTensors tensors = find_tensors(commands.graph_sets, *session);
  if (commands.device.way == Way::cpu) {
    commands.cut([work = make_host_run(session, std::move(tensors))] { return Interlude(work); });
  } else {
    commands.retained.push_back(record_shaders(commands.vk, commands.part, *session, tensors));
    commands.restore_state();
  }
}

} // namespace

Hooks dispatch_hooks() {
  return {SENNIT_HOOK(vkCmdDispatchDataGraphARM, dispatch)};
}

} // namespace sennit::layer
