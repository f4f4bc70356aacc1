// Sends each command to the latest part of its command buffer, and logs those that set state.
#include "command_buffer.hpp"

namespace sennit::layer {
namespace {

enum class Role {
  action,
  opens_scope,
  closes_scope,
  /// It sets state, and is logged.
  state,
};

constexpr Role role_of(std::string_view name) {
  name.remove_prefix(std::string_view("vkCmd").size());
  const auto starts_with = [&](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
  };
  if (starts_with({"BeginQuery", "BeginConditionalRendering"})) {
    return Role::opens_scope;
  }
  if (starts_with({"EndQuery", "EndConditionalRendering"})) {
    return Role::closes_scope;
  }
  // Descriptors and push constants have hooks of their own.
  if (!starts_with({"Set", "Bind", "Push"}) ||
      starts_with({"BindDescriptorSets", "PushConstants", "PushDescriptorSet", "SetEvent",
                   "SetCheckpoint", "SetPerformance", "SetRenderingAttachment",
                   "SetRenderingInput"})) {
    return Role::action;
  }
  return Role::state;
}

// Each replaces the arrays that a structure points to by copies.

template <typename Flat>
void copy_arrays(Flat& /*item*/, Copies& /*copies*/) {}

void copy_arrays(VkSampleLocationsInfoEXT& info, Copies& copies) {
  copies.replace(info.pSampleLocations, info.sampleLocationsCount);
}

void copy_arrays(VkSetDescriptorBufferOffsetsInfoEXT& info, Copies& copies) {
  copies.replace(info.pBufferIndices, info.setCount);
  copies.replace(info.pOffsets, info.setCount);
}

void copy_arrays(VkPushDataInfoEXT& info, Copies& copies) {
  info.data.address = copies.keep(static_cast<const std::byte*>(info.data.address), info.data.size);
}

void copy_arrays(VkShadingRatePaletteNV& palette, Copies& copies) {
  copies.replace(palette.pShadingRatePaletteEntries, palette.shadingRatePaletteEntryCount);
}

void copy_arrays(VkCoarseSampleOrderCustomNV& order, Copies& copies) {
  copies.replace(order.pSampleLocations, order.sampleLocationCount);
}

/// Copies a command's arguments, which it must see in order. An array's length is the last
/// `uint32_t` before it, or else 1.
class ArgumentCopier {
public:
  explicit ArgumentCopier(std::string_view command)
      : length_(command == "vkCmdSetBlendConstants" ? 4 : 1) {}

  template <typename Argument>
  Argument operator()(Argument argument) {
    if constexpr (std::is_same_v<Argument, uint32_t>) {
      length_ = argument;
    }
    return argument;
  }

  const VkFragmentShadingRateCombinerOpKHR*
  operator()(const VkFragmentShadingRateCombinerOpKHR* pair) {
    return copies.keep(pair, 2);
  }

  template <typename Item>
  const Item* operator()(const Item* items) {
    for (Item& item : copies.replace(items, items != nullptr ? length_ : 0)) {
      copy_arrays(item, copies);
      if constexpr (requires { item.pNext; }) {
        const void* chain = item.pNext;
        Chain(chain, copies).copy_all();
        item.pNext = const_cast<void*>(chain);
      }
    }
    return items;
  }

  Copies copies;

private:
  uint32_t length_;
};

/// `Command` has the `name`, and the `member` of the next layer's commands.
template <typename Command, typename Signature>
struct Forwarder;

template <typename Command, typename Result, typename... Parameters>
struct Forwarder<Command, Result (*)(VkCommandBuffer, Parameters...)> {
  static Result call(CommandBuffer& commands, Parameters... arguments) {
    constexpr Role role = role_of(Command::name());
    const auto next = commands.vk.*Command::member();
    if constexpr (role == Role::state) {
      ArgumentCopier copier(Command::name());
      const std::tuple<Parameters...> kept{copier(arguments)...};
      commands.state.add(
          [next, kept, copies = copier.copies](VkCommandBuffer part) {
            std::apply([&](auto... all) { next(part, all...); }, kept);
          },
          std::nullopt);
    }
    commands.open_scopes += role == Role::opens_scope ? 1 : role == Role::closes_scope ? -1 : 0;
    return next(commands.part, arguments...);
  }
};

} // namespace

Hooks forwarding_hooks() {
  Hooks hooks;
#define X(command)                                                                                 \
  {                                                                                                \
    struct Command {                                                                               \
      static constexpr std::string_view name() { return #command; }                                \
      static constexpr auto member() { return &DeviceCommands::command; }                          \
    };                                                                                             \
    hooks.push_back(SENNIT_HOOK(command, Forwarder<Command, PFN_##command>::call));                \
  }
#include "recording_commands.inc"
#undef X
  return hooks;
}

} // namespace sennit::layer
