// What a model's file leaves open.
#pragma once

#include <sennit/tensor.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace sennit {

/// The value of a specialization or push constant. It must fit the type that the module declares.
using Number = std::variant<std::int64_t, std::uint64_t, double>;

struct Sampler {
  enum class Filter { nearest, linear };
  enum class Edge { clamp, repeat, mirror, border };

  Filter filter = Filter::nearest;
  Edge edge = Edge::clamp;
};

/// How a compute shader is dispatched. A binding goes by "BINDING", "SET.BINDING" or its name.
struct ShaderOptions {
  /// Workgroup counts. Compiling needs them.
  std::optional<std::array<std::uint32_t, 3>> groups;
  /// Push constants by member name or index, with a number for each component.
  std::map<std::string, std::vector<Number>> push;
  /// Writable bindings that start as zeros, and so are no inputs of the model.
  std::map<std::string, TensorType> outputs;
  std::map<std::string, Sampler> samplers;
  /// What `gl_SubgroupSize` is: 4, 8, 16 or 32. Absent means 8.
  std::optional<int> subgroup_size;
};

struct LoadOptions {
  /// The SPIR-V entry point. Compiling needs it when the module has several.
  std::string entry_point;
  /// SPIR-V specialization constants by id.
  std::map<std::uint32_t, Number> specialization;
  ShaderOptions shader;
  /// ONNX custom operators, by "Name" or "domain.Name": GLSL source that defines the scalar
  /// function `Name`.
  std::map<std::string, std::string> functions;
  /// Where a GLSL shader's `#include` may look, beside the shader's own folder.
  std::vector<std::filesystem::path> include_folders;
  /// The content of ONNX external data by its location, in place of files. Loading copies it.
  std::map<std::string, std::span<const std::byte>> external_data;
  /// Maps the model's files in place of copying them. That loads faster, and processes share the
  /// pages. In return, nobody may write to those files or truncate them while the model lives.
  bool map = false;
  /// Where an ONNX model in memory finds the external data that is not given above.
  std::filesystem::path external_data_folder;
  /// A saved model holds machine code, which runs with all the rights of the process. Switch this
  /// off for files from others.
  bool allow_saved = true;
};

} // namespace sennit
