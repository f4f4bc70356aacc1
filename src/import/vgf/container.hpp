// The contents of a `.vgf` file as plain data. Every index in it is in range.
#pragma once

#include "graph/graph.hpp"
#include "import/vgf/formats.hpp"
#include "io/bytes.hpp"
#include "io/onnx_tensor.hpp"

#include <sennit/load_options.hpp>
#include <sennit/reports.hpp>

#include <map>

namespace sennit::import::vgf {

/// One way to see a piece of memory.
struct Resource {
  enum class Kind { tensor, buffer, image };

  Kind kind = Kind::tensor;
  /// Without a name. The channels of a format that has several are the last axis.
  TensorInfo declared;
  int64_t channels = 1;
  spv::ImageFormat packed = spv::ImageFormat::Unknown;
  /// In bytes, and empty for row-major order.
  std::vector<int64_t> strides;
  Sampler sampler;
  /// The first of the resources that share this one's memory, which may be itself.
  size_t memory = 0;
};

struct Slot {
  DescriptorBinding binding;
  size_t resource = 0;
};

struct Module {
  enum class Language { spirv = 1, glsl, hlsl };

  bool is_graph = false;
  std::string entry_point;
  Language language = Language::spirv;
  /// Empty if the application is meant to bring the code.
  io::Bytes code;
};

struct Segment {
  std::string name;
  Module module;
  std::vector<Slot> slots;
  /// The resources that something must have written before.
  std::vector<size_t> inputs;
  /// By graph constant id.
  std::map<uint32_t, graph::Constant> constants;
  std::array<uint32_t, 3> groups{};
};

/// An input or output of the model.
struct Port {
  TensorInfo declared;
  size_t resource = 0;
};

struct Container {
  /// Such as "0.4.3".
  std::string version;
  std::vector<Resource> resources;
  /// In the order in which they run.
  std::vector<Segment> segments;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

bool is_container(io::Bytes file);

/// The modules' code and the weights stay in `file`.
Container read_container(const io::SharedBytes& file);

} // namespace sennit::import::vgf
