// Sends each command to the latest part of its command buffer, and logs those that set state.
#include "command_buffer.hpp"

namespace sennit::layer {
namespace {

enum class Role {
  action,
  opens_scope,
  closes_scope,
  /// It sets state. Unless it is of the next kind, only one without pointers can be logged.
  state,
  /// Each pointer is to a flat array, whose length is the last `uint32_t` before it.
  state_in_arrays,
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
  if (!starts_with({"Set", "Bind", "Push"}) ||
      starts_with({"SetEvent", "SetCheckpoint", "SetPerformance", "SetRenderingAttachment",
                   "SetRenderingInput"})) {
    return Role::action;
  }
  const bool has_flat_arrays =
      starts_with({"BindDescriptorBuffersEXT", "BindTransformFeedbackBuffers", "BindVertexBuffers",
                   "SetBlendConstants", "SetColor", "SetDescriptorBufferOffsetsEXT",
                   "SetDiscardRectangle", "SetSampleMask", "SetScissor", "SetVertexInput",
                   "SetViewport"}) &&
      !starts_with({"SetViewportShadingRate"});
  return has_flat_arrays ? Role::state_in_arrays : Role::state;
}

/// Copies a command's arguments, which it must see in order.
class ArgumentCopier {
public:
  /// Two commands have an array and no length: the four blend constants, and a sample mask.
  explicit ArgumentCopier(std::string_view command)
      : length_(command == "vkCmdSetBlendConstants" ? 4 : 1) {}

  template <typename Argument>
  Argument operator()(Argument argument) {
    if constexpr (std::is_same_v<Argument, uint32_t>) {
      length_ = argument;
    }
    return argument;
  }

  template <typename Item>
  const Item* operator()(const Item* items) {
    Item* const copy = copies.keep(items, length_);
    if constexpr (requires { copy->pNext; }) {
      std::for_each_n(copy, copy != nullptr ? length_ : 0, [](Item& it) { it.pNext = nullptr; });
    }
    return copy;
  }

  Copies copies;

private:
  uint32_t length_;
};

/// Handles are pointers too, but never to anything constant.
template <typename Parameter>
constexpr bool is_array = std::is_const_v<std::remove_pointer_t<Parameter>>;

/// `Command` has the `name`, and the `member` of the next layer's commands.
template <typename Command, typename Signature>
struct Forwarder;

template <typename Command, typename Result, typename... Parameters>
struct Forwarder<Command, Result (*)(VkCommandBuffer, Parameters...)> {
  static Result call(CommandBuffer& commands, Parameters... arguments) {
    constexpr Role role = role_of(Command::name());
    const auto next = commands.vk.*Command::member();
    if constexpr (role == Role::state_in_arrays ||
                  (role == Role::state && !(is_array<Parameters> || ...))) {
      ArgumentCopier copier(Command::name());
      const std::tuple<Parameters...> kept{copier(arguments)...};
      commands.state.add(
          [next, kept, copies = copier.copies](VkCommandBuffer part) {
            std::apply([&](auto... all) { next(part, all...); }, kept);
          },
          std::nullopt);
    } else if constexpr (role == Role::state) {
      commands.unlogged_command = Command::name();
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
