// Decodes ModelProto. Each function lists the field numbers that it reads from onnx.proto.
#include "import/onnx/model.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "import/onnx/sparse.hpp"
#include "import/stored_constant.hpp"
#include "io/protobuf.hpp"

#include <algorithm>

namespace sennit::import::onnx {
namespace {

using io::Bytes;
using io::protobuf::Field;
using io::protobuf::for_each_field;

bool is_default_domain(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx";
}

std::optional<Field> find_field(Bytes message, int number) {
  std::optional<Field> found;
  for_each_field(message, [&](const Field& field) {
    if (field.number() == number) {
      found = field;
    }
  });
  return found;
}

std::string string_field(Bytes message, int number) {
  const std::optional<Field> field = find_field(message, number);
  return field ? field->string() : std::string();
}

int64_t integer_field(Bytes message, int number) {
  const std::optional<Field> field = find_field(message, number);
  return field ? field->integer() : 0;
}

Bytes message_field(Bytes message, int number) {
  const std::optional<Field> field = find_field(message, number);
  return field ? field->bytes() : Bytes();
}

std::vector<int64_t> integers_field(Bytes message, int number) {
  std::vector<int64_t> integers;
  for_each_field(message, [&](const Field& field) {
    if (field.number() == number) {
      field.append_integers(integers);
    }
  });
  return integers;
}

std::vector<float> floats_field(Bytes message, int number) {
  std::vector<float> floats;
  for_each_field(message, [&](const Field& field) {
    if (field.number() == number) {
      const Bytes bytes = field.fixed_elements(sizeof(float));
      const size_t count = bytes.size() / sizeof(float);
      floats.resize(floats.size() + count);
      std::ranges::copy(bytes, std::as_writable_bytes(std::span(floats).last(count)).begin());
    }
  });
  return floats;
}

std::vector<std::string> strings_field(Bytes message, int number) {
  std::vector<std::string> strings;
  for_each_field(message, [&](const Field& field) {
    if (field.number() == number) {
      strings.push_back(field.string());
    }
  });
  return strings;
}

std::string qualified(const std::string& domain, const std::string& name,
                      const std::string& overload) {
  return (is_default_domain(domain) ? name : domain + "." + name) +
         (overload.empty() ? "" : ":" + overload);
}

/// The default domain's version among the imports in the field `number`.
std::optional<int64_t> default_opset(Bytes message, int number) {
  enum { domain = 1, version = 2 };
  std::optional<int64_t> opset;
  for_each_field(message, [&](const Field& field) {
    if (field.number() == number && is_default_domain(string_field(field.bytes(), domain))) {
      opset = integer_field(field.bytes(), version);
    }
  });
  return opset;
}

std::vector<Dimension> parse_shape(Bytes message) {
  enum { dim = 1 };
  enum { dim_value = 1, dim_param = 2 };
  std::vector<Dimension> shape;
  for_each_field(message, [&](const Field& field) {
    if (field.number() != dim) {
      return;
    }
    shape.push_back({.symbol = string_field(field.bytes(), dim_param)});
    // Some exporters write -1 for an open size.
    if (const auto size = find_field(field.bytes(), dim_value); size && size->integer() >= 0) {
      shape.back().size = size->integer();
    }
  });
  return shape;
}

class GraphParser {
public:
  GraphParser(const io::SharedBytes& file, const io::ExternalFiles& external_files,
              std::set<std::string>& unsupported)
      : file_(file), external_files_(external_files), unsupported_(unsupported) {}

  Graph parse_graph(Bytes message, int depth) {
    enum { node = 1, initializer = 5, input = 11, output = 12, sparse_initializer = 15 };
    require(depth <= limits::nested_subgraphs, "subgraphs nest deeper than ",
            limits::nested_subgraphs);
    Graph graph;
    for_each_field(message, [&](const Field& field) {
      switch (field.number()) {
      case node:
        graph.nodes.push_back(parse_node(field.bytes(), depth));
        break;
      case initializer:
        add_initializer(parse_tensor(field.bytes()), graph);
        break;
      case input:
        add_declaration(field.bytes(), graph.inputs, depth > 0);
        break;
      case output:
        add_declaration(field.bytes(), graph.outputs, depth > 0);
        break;
      case sparse_initializer:
        add_initializer(parse_sparse_tensor(field.bytes()), graph);
        break;
      default:
        break;
      }
    });
    const auto is_given = [&](const TensorInfo& info) {
      return graph.initializers.contains(info.name);
    };
    std::ranges::copy_if(graph.inputs, std::back_inserter(graph.defaults), is_given);
    std::erase_if(graph.inputs, is_given);
    return graph;
  }

  void add_function(Bytes message, std::map<std::string, Function>& functions) {
    enum { name = 1, input = 4, output = 5, node = 7, opset_import = 9, domain = 10 };
    enum { attribute_proto = 11, overload = 13 };
    Function function{.opset = default_opset(message, opset_import)};
    for_each_field(message, [&](const Field& field) {
      if (field.number() == input) {
        function.body.inputs.push_back({field.string()});
      } else if (field.number() == output) {
        function.body.outputs.push_back({field.string()});
      } else if (field.number() == node) {
        function.body.nodes.push_back(parse_node(field.bytes(), 0));
      } else if (field.number() == attribute_proto) {
        function.defaults.push_back(parse_attribute(field.bytes(), 0));
      }
    });
    const std::string op = qualified(string_field(message, domain), string_field(message, name),
                                     string_field(message, overload));
    require(functions.emplace(op, std::move(function)).second, "two functions are named ", op);
  }

private:
  Node parse_node(Bytes message, int depth) {
    enum { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7, overload = 8 };
    Node node{string_field(message, name), string_field(message, op_type)};
    for_each_field(message, [&](const Field& field) {
      if (field.number() == input) {
        node.inputs.push_back(field.string());
      } else if (field.number() == output) {
        node.outputs.push_back(field.string());
      } else if (field.number() == attribute) {
        node.attributes.push_back(parse_attribute(field.bytes(), depth));
      }
    });
    if (node.name.empty() && !node.outputs.empty()) {
      node.name = node.outputs.front();
    }
    require(!node.op.empty(), "node '", node.name, "' has no operator");
    node.op = qualified(string_field(message, domain), node.op, string_field(message, overload));
    return node;
  }

  Attribute parse_attribute(Bytes message, int depth) {
    enum { name = 1, f = 2, i = 3, s = 4, t = 5, g = 6, floats = 7, ints = 8, strings = 9 };
    enum { type = 20, ref_attr_name = 21 };
    enum { is_float = 1, is_int, is_string, is_tensor, is_graph, is_floats, is_ints, is_strings };
    Attribute attribute{string_field(message, name)};
    attribute.reference = string_field(message, ref_attr_name);
    if (!attribute.reference.empty()) {
      return attribute;
    }
    switch (integer_field(message, type)) {
    case is_float: {
      const std::optional<Field> field = find_field(message, f);
      attribute.value = field ? field->real() : 0.0F;
      break;
    }
    case is_int:
      attribute.value = integer_field(message, i);
      break;
    case is_string:
      attribute.value = string_field(message, s);
      break;
    case is_tensor:
      if (auto constant = wrap(parse_tensor(message_field(message, t)))) {
        attribute.value = std::move(*constant);
      }
      break;
    case is_graph:
      attribute.value = std::make_shared<Graph>(parse_graph(message_field(message, g), depth + 1));
      break;
    case is_floats:
      attribute.value = floats_field(message, floats);
      break;
    case is_ints:
      attribute.value = integers_field(message, ints);
      break;
    case is_strings:
      attribute.value = strings_field(message, strings);
      break;
    default:
      break;
    }
    return attribute;
  }

  void add_initializer(const io::OnnxTensor& parsed, Graph& graph) {
    const std::optional<graph::Code> code = packed_code(parsed.data_type);
    if (code && parsed.packed_shape) {
      graph.packed[parsed.name] = {*code, *parsed.packed_shape};
    }
    if (const std::optional<Float8> kind = float8_of(parsed.data_type)) {
      graph.float8[parsed.name] = *kind;
    }
    if (std::optional<graph::Constant> constant = wrap(parsed, true)) {
      const bool is_new = graph.initializers.emplace(parsed.name, std::move(*constant)).second;
      require(is_new, "two initializers are named '", parsed.name, "'");
    }
  }

  void add_declaration(Bytes message, std::vector<TensorInfo>& declarations, bool is_nested) {
    enum { name = 1, type = 2 };
    enum { tensor_type = 1, sequence_type = 4 };
    enum { elem_type = 1, shape = 2 };
    TensorInfo info{string_field(message, name)};
    const Bytes declared = message_field(message, type);
    const std::optional<Field> tensor = find_field(declared, tensor_type);
    if (!tensor && !declared.empty() && !(is_nested && find_field(declared, sequence_type))) {
      unsupported_.insert("sequences as inputs or outputs, maps and optionals");
      return;
    }
    const Bytes details = tensor ? tensor->bytes() : Bytes();
    if (const int64_t code = integer_field(details, elem_type); code != 0) {
      const std::optional<ElementType> element = io::onnx_element_type(code);
      if (!element) {
        note_missing_type(code);
        return;
      }
      info.element = *element;
    }
    if (const std::optional<Field> dimensions = find_field(details, shape)) {
      info.shape = parse_shape(dimensions->bytes());
    }
    declarations.push_back(std::move(info));
  }

  io::OnnxTensor parse_tensor(Bytes message) const {
    return io::parse_onnx_weights({message, file_.owner}, external_files_);
  }

  io::OnnxTensor parse_sparse_tensor(Bytes message) const {
    enum { values = 1, indices = 2, dims = 3 };
    io::OnnxTensor parsed = parse_tensor(message_field(message, values));
    const std::optional<Tensor> places = parse_tensor(message_field(message, indices)).tensor;
    with_context("sparse tensor '" + parsed.name + "'", [&] {
      require(places.has_value(), "expected integer indices");
      require(!parsed.packed_shape, "its elements have less than 8 bits");
      if (parsed.tensor) {
        parsed.tensor = densify(*parsed.tensor, *places, integers_field(message, dims));
      }
    });
    return parsed;
  }

  std::optional<graph::Constant> wrap(const io::OnnxTensor& parsed, bool is_initializer = false) {
    // Only a graph remembers the types that no element type stands for.
    if (!parsed.tensor || (!is_initializer && !io::onnx_stored_element(parsed.data_type))) {
      note_missing_type(parsed.data_type);
      return std::nullopt;
    }
    return identified(*parsed.tensor);
  }

  void note_missing_type(int64_t code) {
    unsupported_.insert(io::onnx_type_name(code) + " tensors");
  }

  const io::SharedBytes& file_;
  const io::ExternalFiles& external_files_;
  std::set<std::string>& unsupported_;
};

/// Reads everything around the graph, and returns the graph's message.
Bytes parse_header(Bytes message, Model& model) {
  enum { ir_version = 1, graph = 7, opset_import = 8, metadata_props = 14 };
  model.opset = default_opset(message, opset_import);
  for_each_field(message, [&](const Field& field) {
    if (field.number() == metadata_props) {
      model.metadata.insert(io::parse_onnx_entry(field.bytes()));
    }
  });
  model.ir_version = integer_field(message, ir_version);
  require(model.ir_version > 0, "it has no IR version");
  require(find_field(message, graph).has_value(), "it has no graph");
  require(find_field(message, opset_import).has_value(), "it imports no opset");
  return message_field(message, graph);
}

} // namespace

Model parse_model(const io::SharedBytes& file, const io::ExternalFiles& external_files) {
  Model model;
  const Bytes graph = with_context("not an ONNX or SPIR-V model, or a truncated one",
                                   [&] { return parse_header(file.bytes, model); });
  GraphParser parser(file, external_files, model.unsupported);
  model.graph = parser.parse_graph(graph, 0);
  enum { functions = 25 };
  for_each_field(file.bytes, [&](const Field& field) {
    if (field.number() == functions) {
      parser.add_function(field.bytes(), model.functions);
    }
  });
  return model;
}

} // namespace sennit::import::onnx
