// Parses the text form, and checks each node as it arrives.
#include "graph/body.hpp"
#include "graph/repeats.hpp"
#include "graph/scanner.hpp"
#include "graph/text.hpp"
#include "graph/types.hpp"
#include "graph/verify.hpp"
#include "kernel/text.hpp"
#include "kernel/verify.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace sennit::graph {
namespace {

SizedType read_type(Scanner& in) {
  const std::string_view name = in.word();
  const std::optional<ElementType> element = parse_element_type(name);
  if (!element) {
    fail_invalid("expected an element type, got '", name, '\'');
  }
  SizedType type{*element, {}};
  in.list("[", "x", "]", [&] { type.shape.push_back(in.number<int64_t>()); });
  return type;
}

std::string_view read_key(Scanner& in) {
  const std::string_view key = in.word();
  in.expect("=");
  return key;
}

template <typename T>
void read(Scanner& in, T& value);

/// Calls `read_value` on the member of that name.
template <Reflected Kind, typename Read>
void read_field(std::string_view key, Kind& kind, Read read_value) {
  bool found = false;
  for_each_field(kind, [&](std::string_view name, auto& member) {
    if (name == key) {
      read_value(member);
      found = true;
    }
  });
  require(found, "there is no attribute '", key, "' here");
}

template <typename Enum>
Enum read_enumerator(Scanner& in) {
  const auto names = enumerators(Enum{});
  const auto found =
      std::ranges::find_if(names, [&](std::string_view name) { return in.accept(name); });
  if (found == names.end()) {
    in.refuse("one of " + join(names));
  }
  return static_cast<Enum>(found - names.begin());
}

/// The inverse of `spell`.
template <typename T>
void read(Scanner& in, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    value = in.accept("true");
    in.expect(value ? "" : "false");
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = in.number<T>();
  } else if constexpr (std::is_enum_v<T>) {
    value = read_enumerator<T>(in);
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = in.quoted();
  } else if constexpr (std::is_same_v<T, Size>) {
    value = in.number<int64_t>();
  } else if constexpr (OneOf<T, TensorType, SizedType>) {
    value = read_type(in);
  } else if constexpr (is_instance<T, std::optional>) {
    if (!in.accept("none")) {
      read(in, value.emplace());
    }
  } else if constexpr (is_instance<T, std::vector> || std::is_same_v<T, Sizes>) {
    value.clear();
    in.list("[", ",", "]", [&] { read(in, value.emplace_back()); });
  } else if constexpr (std::ranges::range<T>) {
    std::vector<typename T::value_type> items;
    read(in, items);
    require(items.size() == value.size(), "expected ", value.size(), " extents, got ",
            items.size());
    std::ranges::copy(items, value.begin());
  } else {
    in.list("{", "", "}",
            [&] { read_field(read_key(in), value, [&](auto& member) { read(in, member); }); });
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

using Invent = std::function<Tensor(const SizedType&)>;

/// Collects the attributes of a constant.
class ConstantReader {
public:
  ConstantReader(SizedType type, const Invent& invent) : type_(std::move(type)), invent_(invent) {}

  void read_attribute(Scanner& in, std::string_view key) {
    if (key == "values") {
      is_elided_ = in.accept("...");
      require(!is_elided_ || invent_, "this constant was printed without its elements");
      if (is_elided_) {
        return;
      }
      in.list("[", ",", "]", [&] { values_.push_back(read_scalar(in, type_.element)); });
    } else {
      require(key == "distinct" || key == "digits", "there is no attribute '", key, "' here");
      read(in, (key == "distinct" ? distinct_ : digits_).emplace());
    }
  }

  Constant finish() const {
    const Sizes digits = digits_.value_or(type_.shape);
    const Repeats repeats{type_.shape, digits, distinct_.value_or(digits)};
    const bool fits = volume(digits) == volume(type_.shape) && repeats_to(repeats.distinct, digits);
    const std::optional<View> view = fits ? repeats.restored() : std::nullopt;
    if (!view) {
      fail_invalid("cannot repeat ", repeats.distinct, " as ", digits, " to fill ", type_);
    }
    require(is_elided_ || std::ssize(values_) == volume(repeats.distinct), "expected ",
            volume(repeats.distinct), " values, got ", values_.size());
    const SizedType stored{type_.element, repeats.distinct};
    const Tensor storage = is_elided_ ? invent_(stored) : Tensor(stored);
    for (int64_t i = 0; i < std::ssize(values_); ++i) {
      values_[i].store(storage.data(), i);
    }
    Constant constant = Constant::of(storage);
    constant.view = *view;
    return constant;
  }

private:
  SizedType type_;
  const Invent& invent_;
  bool is_elided_ = false;
  std::vector<Scalar> values_;
  std::optional<Sizes> distinct_;
  std::optional<Sizes> digits_;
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
         (in.accept("@") || in.accept("^") || in.accept("%") || in.accept("outputs"));
}

class Parser {
public:
  Parser(std::string_view source, const Invent& invent)
      : lines_(lines_of(source)), invent_(invent) {}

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
    } else if (in.accept("^")) {
      start_body(in);
    } else if (in.accept("check")) {
      parse_check(in);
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

  void start_body(Scanner& in) {
    require(graph_.nodes.empty() && body_label_.empty(),
            "a body must be defined ahead of the graph that uses it");
    body_label_ = read_key(in);
    require(in.word() == "graph", "this body was printed without its nodes");
    body_cause_ = in.accept("cause=") ? in.quoted() : "";
  }

  void parse_check(Scanner& in) {
    const NodeIds offender = read_operands(in);
    require(offender.size() == 1 && offender[0] < graph_.size(), "expected one node to check");
    const SizedType& type = graph_[offender[0]].type;
    require(type.shape.empty() && is_integer(type.element), "expected an integer scalar to check");
    graph_.checks.push_back({offender[0], in.quoted()});
  }

  void parse_node(Scanner& in) {
    const auto id = in.number<NodeId>();
    require(id == graph_.size(), "expected the node %", graph_.size(), ", got %", id);
    Node& node = graph_.nodes.emplace_back();
    in.expect(":");
    node.is_open = in.accept("?");
    node.type = node.is_open ? SizedType{} : read_type(in);
    in.expect("=");
    node.operation = operation_named(in.word());
    node.operands = read_operands(in);
    ConstantReader constant(node.type, invent_);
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
      read_value(in, map.function);
      map.operands = read_operands(in);
    } else {
      std::visit([&](auto& kind) { read_attribute(in, key, kind, constant); }, node.operation);
    }
  }

  template <typename Kind>
  void read_attribute(Scanner& in, std::string_view key, Kind& kind,
                      ConstantReader& constant) const {
    if constexpr (std::is_same_v<Kind, Constant>) {
      constant.read_attribute(in, key);
    } else {
      read_field(key, kind, [&](auto& member) { read_value(in, member); });
    }
  }

  template <typename T>
  void read_value(Scanner& in, T& value) const {
    if constexpr (std::is_same_v<T, kernel::SharedFunction>) {
      value = read_label(in, "@", functions_);
    } else if constexpr (std::is_same_v<T, SharedBody>) {
      value = read_label(in, "^", bodies_);
    } else {
      read(in, value);
    }
  }

  template <typename T>
  static T read_label(Scanner& in, std::string_view sigil,
                      const std::map<std::string_view, T>& defined) {
    in.expect(sigil);
    const std::string_view label = in.word();
    const auto found = defined.find(label);
    require(found != defined.end(), sigil, label, " is not defined");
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
    has_outputs_ = body_label_.empty();
    if (!in.at_end()) {
      in.refuse("the end of the line");
    }
    for (const NodeId id : graph_.outputs) {
      require(id < graph_.size(), '%', id, " is not defined");
    }
    for (size_t index = 0; index < graph_.inputs.size(); ++index) {
      require(graph_.inputs[index] != unlisted, "input ", index, " is not defined");
    }
    if (const std::string_view label = std::exchange(body_label_, {}); !label.empty()) {
      const Body like{.cause = body_cause_, .size = graph_.size()};
      require(bodies_.emplace(label, concrete_body(std::exchange(graph_, {}), like)).second, '^',
              label, " is defined twice");
    }
  }

  static constexpr NodeId unlisted = ~NodeId{0};

  std::vector<std::string_view> lines_;
  const Invent& invent_;
  size_t next_line_ = 0;
  std::map<std::string_view, kernel::SharedFunction> functions_;
  std::map<std::string_view, SharedBody> bodies_;
  /// Empty unless `graph_` is a body.
  std::string_view body_label_;
  std::string body_cause_;
  Graph graph_;
  bool has_outputs_ = false;
};

} // namespace

Graph parse(std::string_view source, const Invent& invent) {
  return Parser(source, invent).parse();
}

} // namespace sennit::graph
