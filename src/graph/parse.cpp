// Parses the text form, and checks each node as it arrives.
#include "graph/attributes.hpp"
#include "graph/repeats.hpp"
#include "graph/scanner.hpp"
#include "graph/text.hpp"
#include "graph/types.hpp"
#include "graph/verify.hpp"
#include "kernel/text.hpp"
#include "kernel/verify.hpp"

#include <algorithm>
#include <map>

namespace sennit::graph {
namespace {

template <typename Number>
  requires std::is_arithmetic_v<Number>
void read(Scanner& in, Number& number) {
  number = in.number<Number>();
}

void read(Scanner& in, bool& flag) {
  flag = in.accept("true");
  if (!flag) {
    in.expect("false");
  }
}

void read(Scanner& in, std::string& name) {
  name = in.quoted();
}

void read(Scanner& in, Reducer& reducer) {
  for (const Reducer each : {Reducer::sum, Reducer::product, Reducer::minimum, Reducer::maximum}) {
    if (in.accept(name_of(each))) {
      reducer = each;
      return;
    }
  }
  in.refuse("a reducer");
}

void read(Scanner& in, WindowAxis& axis);
void read(Scanner& in, Shader::Output& output);

template <typename Item>
void read(Scanner& in, std::vector<Item>& items) {
  items.clear();
  in.list("[", ",", "]", [&] { read(in, items.emplace_back()); });
}

void read(Scanner& in, std::array<int64_t, 3>& extents) {
  Shape items;
  read(in, items);
  require(items.size() == extents.size(), "expected 3 extents, got ", items.size());
  std::ranges::copy(items, extents.begin());
}

template <typename Kind>
void read_attribute(Scanner& in, std::string_view key, Kind& kind) {
  bool found = false;
  for_each_attribute<Kind>([&](std::string_view name, auto member) {
    if (name == key) {
      read(in, kind.*member);
      found = true;
    }
  });
  require(found, "there is no attribute '", key, "' here");
}

std::string_view read_key(Scanner& in) {
  const std::string_view key = in.word();
  in.expect("=");
  return key;
}

void read(Scanner& in, WindowAxis& axis) {
  in.list("{", "", "}", [&] { read_attribute(in, read_key(in), axis); });
}

TensorType read_type(Scanner& in) {
  const std::string_view name = in.word();
  const std::optional<ElementType> element = parse_element_type(name);
  if (!element) {
    fail_invalid("expected an element type, got '", name, '\'');
  }
  TensorType type{*element, {}};
  in.list("[", "x", "]", [&] { read(in, type.shape.emplace_back()); });
  return type;
}

void read(Scanner& in, Shader::Output& output) {
  output.type = read_type(in);
  if (in.accept("from")) {
    output.initial = in.number<size_t>();
  }
}

Scalar read_scalar(Scanner& in, ElementType element) {
  if (is_float(element)) {
    const bool is_f64 = element == ElementType::f64;
    return Scalar::from_double(element, is_f64 ? in.number<double>() : in.number<float>());
  }
  const Scalar wide = is_signed(element)
                          ? Scalar::from_integer(ElementType::i64, in.number<int64_t>())
                          : Scalar{ElementType::u64, in.number<uint64_t>()};
  const Scalar scalar = wide.converted(element);
  require(scalar.converted(wide.type) == wide, "a value is out of the range of ", element);
  return scalar;
}

NodeIds read_operands(Scanner& in) {
  NodeIds ids;
  in.list("(", ",", ")", [&] {
    in.expect("%");
    read(in, ids.emplace_back());
  });
  return ids;
}

/// The operation of that name, with default attributes.
template <size_t index = 0>
Operation operation_named(std::string_view name) {
  if constexpr (index == std::variant_size_v<Operation>) {
    fail_invalid("there is no operator '", name, '\'');
  } else {
    const Operation operation(std::in_place_index<index>);
    return name_of(operation) == name ? operation : operation_named<index + 1>(name);
  }
}

/// Collects the attributes of a constant.
class ConstantReader {
public:
  explicit ConstantReader(TensorType type) : type_(std::move(type)) {}

  void read_attribute(Scanner& in, std::string_view key) {
    if (key == "values") {
      require(!in.accept("..."), "this constant was printed without its elements");
      in.list("[", ",", "]", [&] { values_.push_back(read_scalar(in, type_.element)); });
    } else {
      require(key == "distinct" || key == "digits", "there is no attribute '", key, "' here");
      read(in, (key == "distinct" ? distinct_ : digits_).emplace());
    }
  }

  Constant finish() const {
    const Shape digits = digits_.value_or(type_.shape);
    const Repeats repeats{type_.shape, digits, distinct_.value_or(digits)};
    const bool fits =
        element_count(digits) == element_count(type_.shape) && repeats_to(repeats.distinct, digits);
    const std::optional<View> view = fits ? repeats.restored() : std::nullopt;
    if (!view) {
      fail_invalid("cannot repeat ", repeats.distinct, " as ", digits, " to fill ", type_);
    }
    require(std::ssize(values_) == element_count(repeats.distinct), "expected ",
            element_count(repeats.distinct), " values, got ", values_.size());
    const Tensor storage(type_.element, repeats.distinct);
    for (int64_t i = 0; i < std::ssize(values_); ++i) {
      values_[i].store(storage.data(), i);
    }
    Constant constant = Constant::of(storage);
    constant.view = *view;
    return constant;
  }

private:
  TensorType type_;
  std::vector<Scalar> values_;
  std::optional<Shape> distinct_;
  std::optional<Shape> digits_;
};

std::vector<std::string_view> lines_of(std::string_view source) {
  std::vector<std::string_view> lines;
  while (!source.empty()) {
    lines.push_back(source.substr(0, source.find('\n')));
    source.remove_prefix(std::min(lines.back().size() + 1, source.size()));
  }
  return lines;
}

size_t indentation_of(std::string_view line) {
  return line.find_first_not_of(" \t");
}

/// Whether `line` ends the function whose definition has that indentation.
bool ends_definition(std::string_view line, size_t indentation) {
  Scanner in(line);
  return indentation_of(line) <= indentation &&
         (in.accept("@") || in.accept("%") || in.accept("outputs"));
}

class Parser {
public:
  explicit Parser(std::string_view source) : lines_(lines_of(source)) {}

  Graph parse() {
    while (next_line_ < lines_.size()) {
      Scanner in(lines_[next_line_++]);
      const size_t number = next_line_;
      try {
        parse_statement(in);
      } catch (const Error& error) {
        // The verifiers blame us, but here it is the text that broke their rules.
        fail_invalid("line ", number, ": ", error.what());
      }
    }
    require(has_outputs_, "line ", next_line_ + 1, ": expected 'outputs', got the end of the text");
    return std::move(graph_);
  }

private:
  void parse_statement(Scanner& in) {
    if (in.at_end()) {
      return;
    }
    require(!has_outputs_, "expected nothing after the outputs");
    if (in.accept("@")) {
      parse_function(in);
    } else if (in.accept("%")) {
      parse_node(in);
    } else if (in.accept("outputs")) {
      parse_outputs(in);
    } else {
      in.refuse("a function, a node or the outputs");
    }
  }

  void parse_function(Scanner& in) {
    const std::string_view label = read_key(in);
    const std::string_view first = lines_[next_line_ - 1];
    // Empty lines in front make the kernel parser count lines as we do.
    std::string definition(next_line_ - 1, '\n');
    definition += first.substr(first.find('=') + 1);
    for (;
         next_line_ < lines_.size() && !ends_definition(lines_[next_line_], indentation_of(first));
         ++next_line_) {
      definition += '\n';
      definition += lines_[next_line_];
    }
    const auto function = with_context(text("in @", label), [&] {
      auto parsed = std::make_shared<const kernel::Function>(kernel::parse(definition));
      kernel::verify(*parsed);
      return parsed;
    });
    require(functions_.emplace(label, function).second, '@', label, " is defined twice");
  }

  void parse_node(Scanner& in) {
    const auto id = in.number<NodeId>();
    require(id == graph_.size(), "expected the node %", graph_.size(), ", got %", id);
    Node& node = graph_.nodes.emplace_back();
    in.expect(":");
    node.type = read_type(in);
    in.expect("=");
    node.operation = operation_named(in.word());
    node.operands = read_operands(in);
    ConstantReader constant(node.type);
    while (!in.at_end()) {
      parse_attribute(in, node, constant);
    }
    if (node.is<Constant>()) {
      node.operation = constant.finish();
    } else if (const auto* input = node.as<Input>()) {
      list_input(input->index, id);
    }
    check_node(graph_, id);
  }

  void parse_attribute(Scanner& in, Node& node, ConstantReader& constant) const {
    const std::string_view key = read_key(in);
    if (key == "name") {
      read(in, node.name);
    } else if (key == "fused") {
      read(in, node.fused);
    } else if (key == "prologue" || key == "epilogue") {
      FusedMap& map = key == "prologue" ? node.prologue : node.epilogue;
      map.function = read_function(in);
      map.operands = read_operands(in);
    } else if (key == "function" && node.is<Map>()) {
      node.operation = Map{read_function(in)};
    } else if (key == "function" && node.is<Shader>()) {
      std::get<Shader>(node.operation).function = read_function(in);
    } else if (node.is<Constant>()) {
      constant.read_attribute(in, key);
    } else {
      std::visit([&](auto& kind) { read_attribute(in, key, kind); }, node.operation);
    }
  }

  kernel::SharedFunction read_function(Scanner& in) const {
    in.expect("@");
    const std::string_view label = in.word();
    const auto found = functions_.find(label);
    require(found != functions_.end(), '@', label, " is not defined");
    return found->second;
  }

  void list_input(size_t index, NodeId id) {
    require(index < lines_.size(), "the text is too short to have an input ", index);
    graph_.inputs.resize(std::max(graph_.inputs.size(), index + 1), unlisted);
    require(graph_.inputs[index] == unlisted, "input ", index, " is defined twice");
    graph_.inputs[index] = id;
  }

  void parse_outputs(Scanner& in) {
    graph_.outputs = read_operands(in);
    has_outputs_ = true;
    if (!in.at_end()) {
      in.refuse("the end of the line");
    }
    for (const NodeId id : graph_.outputs) {
      require(id < graph_.size(), '%', id, " is not defined");
    }
    for (size_t index = 0; index < graph_.inputs.size(); ++index) {
      require(graph_.inputs[index] != unlisted, "input ", index, " is not defined");
    }
  }

  static constexpr NodeId unlisted = ~NodeId{0};

  std::vector<std::string_view> lines_;
  size_t next_line_ = 0;
  std::map<std::string_view, kernel::SharedFunction> functions_;
  Graph graph_;
  bool has_outputs_ = false;
};

} // namespace

Graph parse(std::string_view source) {
  return Parser(source).parse();
}

} // namespace sennit::graph
