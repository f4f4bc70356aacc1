// An ONNX file as plain data: the parts of ModelProto that inference needs.
#pragma once

#include "graph/graph.hpp"
#include "import/onnx/value.hpp"
#include "io/onnx_tensor.hpp"

#include <sennit/reports.hpp>

#include <map>
#include <set>
#include <unordered_map>

namespace sennit::import::onnx {

struct Graph;
using Subgraph = std::shared_ptr<Graph>;

struct Attribute {
  std::string name;
  /// Empty for the kinds that no operator here takes, such as sparse tensors.
  std::variant<std::monostate, int64_t, float, std::string, std::vector<int64_t>,
               std::vector<float>, std::vector<std::string>, graph::Constant, Subgraph>
      value;
  /// In a function's body: the caller's attribute that stands in for `value`.
  std::string reference;
};

struct Node {
  /// Its own, or else that of its first output.
  std::string name;
  /// Outside the default domain it is qualified, as in "com.microsoft.Gelu". The overload of a
  /// function follows after a colon.
  std::string op;
  /// An empty name stands for one that is left out, here and among the outputs.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Attribute> attributes;
};

struct Graph {
  std::vector<Node> nodes;
  /// Each is wrapped once, so that all plans share what is folded or packed from it.
  std::unordered_map<std::string, graph::Constant> initializers;
  /// Those initializers that are lists of bytes for a narrower type.
  std::unordered_map<std::string, Packed> packed;
  std::unordered_map<std::string, Float8> float8;
  /// The inputs that an initializer gives.
  std::vector<TensorInfo> defaults;
  /// Without those.
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  /// The tensors that a subgraph takes from the graphs around it. Sorting finds them.
  std::set<std::string> captures;
};

/// An operator that the model defines itself.
struct Function {
  Graph body;
  std::vector<Attribute> defaults;
  /// Of the default domain, if the function imports it.
  std::optional<int64_t> opset;
};

struct Model {
  Graph graph;
  /// By `Node::op`.
  std::map<std::string, Function> functions;
  /// Of the default domain. Absent if the model does not import it.
  std::optional<int64_t> opset;
  int64_t ir_version = 0;
  std::map<std::string, std::string> metadata;
  /// What was left out above for want of a type to hold it, such as "string tensors".
  std::set<std::string> unsupported;
};

/// Large weights stay in `file`.
Model parse_model(const io::SharedBytes& file, const io::ExternalFiles& external_files);

} // namespace sennit::import::onnx
