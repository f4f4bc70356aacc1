// Each function lists the field numbers that it writes from onnx.proto.
#include "model_writer.hpp"

#include "base/error.hpp"
#include "io/protobuf_writer.hpp"

#include <algorithm>

namespace sennit::provider {
namespace {

using io::protobuf::Message;

Message write_declaration(const Ort::ConstValueInfo& value) {
  enum { name = 1, type = 2 };
  enum { tensor_type = 1 };
  enum { elem_type = 1, shape = 2 };
  enum { dim = 1 };
  enum { dim_value = 1, dim_param = 2 };
  Message declaration = Message().add(name, value.GetName());
  const Ort::ConstTensorTypeAndShapeInfo info = tensor_info(value);
  if (info == nullptr) {
    return declaration;
  }
  Message tensor = Message().add(elem_type, onnx_code(info.GetElementType()));
  if (info.HasShape()) {
    const Shape extents = info.GetShape();
    const std::vector<const char*> symbols = info.GetSymbolicDimensions();
    Message axes;
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      axes.add(dim, extents[axis] >= 0 ? Message().add(dim_value, extents[axis])
                                       : Message().add(dim_param, symbols[axis]));
    }
    tensor.add(shape, axes);
  }
  return declaration.add(type, Message().add(tensor_type, tensor));
}

class ModelWriter {
public:
  Model load(const Subgraph& subgraph, const std::string& name) {
    enum { ir_version = 1, graph = 7, opset_import = 8 };
    enum { domain = 1, version = 2 };
    const Ort::ConstGraph whole = subgraph.nodes.front().GetGraph();
    Message model =
        Message().add(ir_version, whole.GetOnnxIRVersion()).add(graph, write_graph(subgraph));
    for (const Ort::OperatorSet& set : whole.GetOperatorSets()) {
      model.add(opset_import, Message().add(domain, set.domain).add(version, set.version));
    }
    return Model::from_bytes(model.bytes(), name, options_);
  }

private:
  Message write_graph(const Subgraph& subgraph) {
    enum { node = 1, initializer = 5, input = 11, output = 12 };
    Message graph;
    for (const Ort::ConstNode& each : subgraph.nodes) {
      graph.add(node, write_node(each));
    }
    for (const Ort::ConstValueInfo& value : subgraph.constants) {
      graph.add(initializer, write_tensor(initial_value(value), value.GetName()));
    }
    for (const Ort::ConstValueInfo& value : subgraph.inputs) {
      graph.add(input, write_declaration(value));
    }
    for (const Ort::ConstValueInfo& value : subgraph.outputs) {
      graph.add(output, write_declaration(value));
    }
    return graph;
  }

  /// The elements are external data, so that a model may exceed protobuf's 2 GB.
  Message write_tensor(const Ort::ConstValue& value, const std::string& tensor_name) {
    enum { dims = 1, data_type = 2, name = 8, external_data = 13, data_location = 14 };
    enum { key = 1, entry_value = 2 };
    constexpr int64_t is_external = 1;
    const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
    if (info.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) {
      fail_unsupported("string tensors are not supported");
    }
    const std::string location = std::to_string(options_.external_data.size());
    options_.external_data[location] = {static_cast<const std::byte*>(value.GetTensorRawData()),
                                        value.GetTensorSizeInBytes()};
    return Message()
        .add_each(dims, info.GetShape())
        .add(data_type, onnx_code(info.GetElementType()))
        .add(name, tensor_name)
        .add(external_data, Message().add(key, "location").add(entry_value, location))
        .add(data_location, is_external);
  }

  Message write_node(const Ort::ConstNode& node) {
    enum { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7 };
    Message message = Message()
                          .add(name, node.GetName())
                          .add(op_type, node.GetOperatorType())
                          .add(domain, node.GetDomain());
    for (const auto& [field, values] :
         {std::pair(input, node.GetInputs()), std::pair(output, node.GetOutputs())}) {
      for (const Ort::ConstValueInfo& value : values) {
        message.add(field, value != nullptr ? value.GetName() : "");
      }
    }
    for (const Ort::ConstOpAttr& each : node.GetAttributes()) {
      message.add(attribute, write_attribute(each, node));
    }
    return message;
  }

  Message write_attribute(const Ort::ConstOpAttr& attribute, const Ort::ConstNode& node) {
    enum {
      name = 1,
      f = 2,
      i = 3,
      s = 4,
      t = 5,
      g = 6,
      floats = 7,
      ints = 8,
      strings = 9,
      type = 20
    };
    enum { is_float = 1, is_int, is_string, is_tensor, is_graph, is_floats, is_ints, is_strings };
    Message message = Message().add(name, attribute.GetName());
    const auto one = [&]<typename T>(T value, int field, int64_t kind) {
      check(attribute.GetValue(value));
      return message.add(field, value).add(type, kind);
    };
    const auto several = [&]<typename T>(std::vector<T> values, int field, int64_t kind) {
      check(attribute.GetValueArray(values));
      return message.add_each(field, values).add(type, kind);
    };
    switch (attribute.GetType()) {
    case ORT_OP_ATTR_FLOAT:
      return one(float{}, f, is_float);
    case ORT_OP_ATTR_INT:
      return one(int64_t{}, i, is_int);
    case ORT_OP_ATTR_STRING:
      return one(std::string(), s, is_string);
    case ORT_OP_ATTR_FLOATS:
      return several(std::vector<float>(), floats, is_floats);
    case ORT_OP_ATTR_INTS:
      return several(std::vector<int64_t>(), ints, is_ints);
    case ORT_OP_ATTR_STRINGS:
      return several(std::vector<std::string>(), strings, is_strings);
    case ORT_OP_ATTR_TENSOR:
      check(attribute.GetTensorAttributeAsOrtValue(held_.emplace_back(nullptr)));
      return message.add(t, write_tensor(held_.back().GetConst(), ""))
          .add(type, int64_t{is_tensor});
    case ORT_OP_ATTR_GRAPH:
      return message.add(g, write_body(node, attribute.GetName())).add(type, int64_t{is_graph});
    default:
      fail_unsupported("the attribute '", attribute.GetName(), "' has an unknown type");
    }
  }

  Message write_body(const Ort::ConstNode& node, const std::string& attribute) {
    const std::vector<Ort::AttrNameSubgraph> bodies = node.GetSubgraphs();
    const auto found = std::ranges::find(bodies, attribute, &Ort::AttrNameSubgraph::attr_name);
    ensure(found != bodies.end(), "the attribute '", attribute, "' has no graph");
    const Ort::ConstGraph body = found->sub_graph;
    return write_graph(
        {body.GetNodes(), body.GetInputs(), body.GetOutputs(), body.GetInitializers()});
  }

  LoadOptions options_;
  /// The tensors of attributes, which `options_` points into.
  std::vector<Ort::Value> held_;
};

} // namespace

Model load_subgraph(const Subgraph& subgraph, const std::string& name) {
  return ModelWriter().load(subgraph, name);
}

} // namespace sennit::provider
