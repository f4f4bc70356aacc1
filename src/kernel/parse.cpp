// Parses the text form. Values and blocks may have any names, and `//` starts a comment.
#include "base/error.hpp"
#include "kernel/operations.hpp"
#include "kernel/text.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <unordered_map>

namespace sennit::kernel {
namespace {

constexpr int most_lanes = 1024;
constexpr int deepest_nesting = 200;

template <typename Number, typename... Base>
std::optional<Number> parse_number(std::string_view word, Base... base) {
  Number number{};
  const char* const begin = word.data();
  const auto [end, error] = std::from_chars(begin, begin + word.size(), number, base...);
  return error == std::errc() && end == begin + word.size() ? std::optional(number) : std::nullopt;
}

std::optional<Scalar> parse_literal(std::string_view word, ElementType element) {
  std::optional<Scalar> scalar;
  if (word.starts_with("0x")) {
    if (const auto bits = parse_number<uint64_t>(word.substr(2), 16)) {
      scalar = {element, *bits};
    }
  } else if (element == ElementType::boolean) {
    if (word == "true" || word == "false") {
      scalar = {element, word == "true" ? 1U : 0U};
    }
  } else if (element == ElementType::f64) {
    if (const auto number = parse_number<double>(word)) {
      scalar = Scalar::from_double(element, *number);
    }
  } else if (is_float(element)) {
    if (const auto number = parse_number<float>(word)) {
      scalar = Scalar::from_double(element, *number);
    }
  } else if (is_signed(element)) {
    const auto number = parse_number<int64_t>(word);
    if (number && Scalar::from_integer(element, *number).to_integer() == *number) {
      scalar = Scalar::from_integer(element, *number);
    }
  } else if (const auto bits = parse_number<uint64_t>(word);
             bits && *bits <= highest(element).bits) {
    scalar = {element, *bits};
  }
  return scalar;
}

/// Splits the source into words, quoted names, line ends and single other characters.
class Tokens {
public:
  explicit Tokens(std::string_view source) : rest_(source) { take(); }

  /// Empty at the end of the source.
  std::string_view peek() const { return next_; }
  int line() const { return line_; }

  std::string_view take() {
    const std::string_view taken = next_;
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    skip_to(rest_.find_first_not_of(" \t\r"));
    if (rest_.starts_with("//")) {
      skip_to(rest_.find('\n'));
    }
    next_ = rest_.substr(0, token_length());
    skip_to(next_.size());
    return taken;
  }

  bool accept(std::string_view token) {
    const bool found = next_ == token;
    if (found) {
      take();
    }
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token)) {
      fail(spelled(token));
    }
  }

  void skip_empty_lines() {
    while (next_ == "\n") {
      take();
    }
  }

  [[noreturn]] void fail(std::string_view expected) const {
    fail_invalid("line ", line_, ": expected ", expected, ", got ", spelled(next_));
  }

  static bool is_word(std::string_view token) {
    return !token.empty() && (std::isalnum(static_cast<unsigned char>(token[0])) != 0 ||
                              std::string_view("%_.+-").find(token[0]) != std::string_view::npos);
  }

private:
  static std::string spelled(std::string_view token) {
    if (token.empty()) {
      return "the end of the text";
    }
    return token == "\n" ? "the end of the line" : text('\'', token, '\'');
  }

  void skip_to(size_t position) { rest_.remove_prefix(std::min(position, rest_.size())); }

  size_t token_length() const {
    size_t length = 0;
    if (rest_.starts_with('"')) {
      for (length = 1; length < rest_.size() && rest_[length] != '"'; ++length) {
        length += rest_[length] == '\\' ? 1 : 0;
      }
      return length + 1;
    }
    while (is_word(rest_.substr(length))) {
      ++length;
    }
    return std::max<size_t>(length, 1);
  }

  std::string_view rest_;
  std::string_view next_;
  int line_ = 1;
};

/// The labels of one region. Until it ends, instructions hold positions in `uses` for blocks.
struct Labels {
  struct Use {
    std::string_view label;
    int line;
  };

  std::unordered_map<std::string_view, BlockId> blocks;
  std::vector<Use> uses;

  void resolve(Region& region) const {
    for (Block& block : region.blocks) {
      for (Instruction& instruction : block.instructions) {
        for (BlockId& target : instruction.blocks) {
          const Use& use = uses[target];
          require(blocks.contains(use.label), "line ", use.line, ": there is no block ", use.label);
          target = blocks.at(use.label);
        }
      }
    }
  }
};

class Parser {
public:
  explicit Parser(std::string_view source) : tokens_(source) {}

  Function parse_function() {
    tokens_.skip_empty_lines();
    tokens_.expect("function");
    function_.name = parse_name();
    function_.body = parse_region(0);
    tokens_.skip_empty_lines();
    tokens_.expect("");
    return std::move(function_);
  }

private:
  std::string parse_name() {
    if (!tokens_.peek().starts_with('"')) {
      tokens_.fail("a name in quotes");
    }
    const std::string_view quoted = tokens_.take();
    std::string name;
    for (size_t i = 1; i + 1 < quoted.size(); ++i) {
      i += quoted[i] == '\\' ? 1 : 0;
      name += quoted[i];
    }
    return name;
  }

  Type parse_type() {
    const std::string_view word = tokens_.peek();
    const size_t cross = word.find('x');
    const std::optional<ElementType> element = parse_element_type(word.substr(0, cross));
    const int lanes =
        cross == std::string_view::npos ? 1 : parse_number<int>(word.substr(cross + 1)).value_or(0);
    if (!element || lanes < 1 || lanes > most_lanes) {
      tokens_.fail("a type");
    }
    tokens_.take();
    if (lanes == 1 && tokens_.accept("[")) {
      Type type = Type::buffer(*element);
      if (tokens_.accept("workgroup")) {
        type.space = AddressSpace::workgroup;
      } else if (tokens_.accept("subgroup")) {
        type.space = AddressSpace::subgroup;
      } else if (tokens_.accept("invocation")) {
        type.space = AddressSpace::invocation;
      }
      tokens_.expect("]");
      return type;
    }
    return {*element, lanes};
  }

  std::vector<Value> parse_declarations() {
    std::vector<Value> values;
    while (values.empty() || tokens_.accept(",")) {
      values.push_back({static_cast<uint32_t>(function_.types.size())});
      if (!tokens_.peek().starts_with('%') || values_.contains(tokens_.peek())) {
        tokens_.fail("the name of a new value");
      }
      values_[tokens_.take()] = values.back();
      tokens_.expect(":");
      function_.types.push_back(parse_type());
    }
    return values;
  }

  Region parse_region(int depth) {
    require(depth < deepest_nesting, "line ", tokens_.line(), ": regions are nested too deeply");
    Region region;
    if (tokens_.accept("(")) {
      region.parameters = parse_declarations();
      tokens_.expect(")");
    }
    tokens_.expect("{");
    Labels labels;
    for (tokens_.skip_empty_lines(); !tokens_.accept("}"); tokens_.skip_empty_lines()) {
      if (at_label()) {
        if (!labels.blocks.emplace(tokens_.peek(), region.blocks.size()).second) {
          tokens_.fail("a new label");
        }
        tokens_.take();
        tokens_.expect(":");
        region.blocks.emplace_back();
        continue;
      }
      if (region.blocks.empty()) {
        region.blocks.emplace_back();
      }
      region.blocks.back().instructions.push_back(parse_instruction(labels, depth));
    }
    labels.resolve(region);
    return region;
  }

  bool at_label() const {
    Tokens ahead = tokens_;
    const std::string_view word = ahead.take();
    return Tokens::is_word(word) && !word.starts_with('%') && ahead.peek() == ":";
  }

  Instruction parse_instruction(Labels& labels, int depth) {
    Instruction instruction;
    if (tokens_.peek().starts_with('%')) {
      instruction.results = parse_declarations();
      tokens_.expect("=");
    }
    const std::optional<Op> op = parse_op(tokens_.peek());
    if (!op) {
      tokens_.fail("an operation");
    }
    tokens_.take();
    instruction.op = *op;
    for (bool more = Tokens::is_word(tokens_.peek()); more; more = tokens_.accept(",")) {
      parse_argument(instruction, labels);
    }
    for (bool more = describe(*op).op_class == OpClass::structured; more;
         more = tokens_.accept("else")) {
      instruction.regions.push_back(parse_region(depth + 1));
    }
    tokens_.expect("\n");
    return instruction;
  }

  void parse_argument(Instruction& instruction, Labels& labels) {
    if (tokens_.peek().starts_with('%')) {
      if (!values_.contains(tokens_.peek())) {
        tokens_.fail("a value that is defined above");
      }
      instruction.operands.push_back(values_.at(tokens_.take()));
      if (instruction.op == Op::phi) {
        tokens_.expect("from");
        instruction.blocks.push_back(parse_label(labels));
      }
    } else if (describe(instruction.op).op_class == OpClass::terminator) {
      if (instruction.op == Op::switch_ && !instruction.blocks.empty()) {
        instruction.immediates.push_back(parse_immediate(instruction));
        tokens_.expect("to");
      }
      instruction.blocks.push_back(parse_label(labels));
    } else {
      instruction.immediates.push_back(parse_immediate(instruction));
    }
  }

  BlockId parse_label(Labels& labels) {
    if (!Tokens::is_word(tokens_.peek())) {
      tokens_.fail("a label");
    }
    const int line = tokens_.line();
    labels.uses.push_back({tokens_.take(), line});
    return static_cast<BlockId>(labels.uses.size() - 1);
  }

  int64_t parse_named_immediate(Op op) {
    for (int64_t immediate = 0; immediate <= static_cast<int64_t>(Op::yield); ++immediate) {
      const std::string_view name = immediate_name(op, immediate);
      if (!name.empty() && tokens_.accept(name)) {
        return immediate;
      }
    }
    tokens_.fail(op == Op::load ? "a value or 'checked'" : "a way to combine, such as add");
  }

  int64_t parse_immediate(const Instruction& instruction) {
    if (const Op op = instruction.op;
        op == Op::atomic || op == Op::subgroup_reduce || op == Op::load) {
      return parse_named_immediate(op);
    }
    const bool typed = instruction.op == Op::constant && !instruction.results.empty();
    const ElementType element =
        typed ? function_.type_of(instruction.results[0]).element : ElementType::i64;
    const std::optional<Scalar> scalar = parse_literal(tokens_.peek(), element);
    if (!scalar) {
      tokens_.fail(text("a number of type ", element));
    }
    tokens_.take();
    return static_cast<int64_t>(scalar->bits);
  }

  Tokens tokens_;
  Function function_;
  std::unordered_map<std::string_view, Value> values_;
};

} // namespace

Function parse(std::string_view source) {
  return Parser(source).parse_function();
}

} // namespace sennit::kernel
