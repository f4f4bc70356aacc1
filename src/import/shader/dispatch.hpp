// Adds one dispatch of a compute shader to a graph.
#pragma once

#include "graph/builder.hpp"
#include "spirv/constants.hpp"

namespace sennit::import::shader {

/// An entry point, parsed once. Threads may share it.
struct Program;

/// `entry_point` may be empty if the module has only one.
std::shared_ptr<const Program> parse(spirv::Words words, const std::string& entry_point,
                                     const spirv::Specialization& specialization);
/// The names of what the program uses and Sennit lacks. Unless there are none, `dispatch` throws.
std::vector<std::string> unsupported_features(const Program& program);

std::vector<ParameterInfo> list_push_constants(const Program& program);
/// Members go by name or index, and an empty list stands for zeros. Throws an invalid-input error
/// for one that is unknown, that does not fit, or that the shader reads and `values` lacks.
std::vector<std::byte>
encode_push_constants(const Program& program,
                      const std::map<std::string, std::vector<Number>>& values);

/// What a descriptor is bound to. A buffer takes any tensor as bytes, and an image is rows x
/// columns x channels.
struct Argument {
  DescriptorBinding binding;
  /// A value, or the type of a tensor that starts as zeros.
  std::variant<graph::NodeId, TensorType> contents;
  Sampler sampler;
  /// For an image that the shader declares without a format, if its texels are packed.
  spv::ImageFormat format = spv::ImageFormat::Unknown;
};

struct Dispatch {
  std::array<uint32_t, 3> groups{1, 1, 1};
  std::vector<std::byte> push_constants;
  /// One for each binding that the entry point uses, in any order. Others may be among them.
  std::vector<Argument> arguments;
  /// Whether the code has to read the push constants, rather than being specialized for them.
  bool hides_push_constants = false;
  /// The same on every machine, so that results are.
  int subgroup_size = 8;
};

/// Returns what each of `call.arguments` holds afterwards.
graph::NodeIds dispatch(graph::Builder& builder, const Program& program, const Dispatch& call);

} // namespace sennit::import::shader
