#include "compile/symbols.hpp"

#include "base/hasher.hpp"
#include "base/text.hpp"
#include "io/bytes.hpp"

#include <algorithm>

namespace sennit::pipeline {
namespace {

/// Longer lists are data rather than shapes, bounds or offsets.
constexpr int64_t longest_list = 16;
/// Each is looked for among the others.
constexpr size_t most_symbols = 64;

} // namespace

Symbols::Symbols(const graph::Body& body, const runtime::Arguments& arguments, bool may_be_open,
                 bool may_grow)
    : body_(body), arguments_(arguments), has_spare_(may_grow) {
  const auto add = [&](const Symbol& symbol) {
    if (may_be_open && symbol.value >= Tape::least_symbol &&
        symbol.value <= Tape::greatest_symbol && symbols_.size() < most_symbols &&
        std::ranges::none_of(symbols_, [&](const Symbol& other) {
          return other.value == symbol.value && other.name == symbol.name;
        })) {
      symbols_.push_back(symbol);
    }
  };
  for (size_t i = 0; i < arguments.tensors.size(); ++i) {
    const Shape& shape = arguments.tensors[i].shape();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (is_open_axis(i, axis)) {
        add({shape[axis], i, axis, false, name_of_axis(i, axis)});
      }
    }
  }
  for (const size_t i : body.deciding) {
    const Shape list = list_at(i).value_or(Shape());
    for (size_t position = 0; position < list.size(); ++position) {
      add({std::abs(std::max(list[position], -Replay::vast)), i, position, true});
    }
  }
  list_values();
}

bool Symbols::is_open_axis(size_t argument, size_t axis) const {
  return argument < arguments_.open_axes.size() && axis < std::numeric_limits<OpenAxes>::digits &&
         (arguments_.open_axes[argument] >> axis & 1U) != 0 &&
         std::ranges::count(body_.deciding, argument) == 0;
}

std::optional<Shape> Symbols::list_at(size_t argument) const {
  const Tensor& tensor = arguments_.tensors[argument];
  if ((tensor.element() != ElementType::i32 && tensor.element() != ElementType::i64) ||
      tensor.size() > longest_list) {
    return std::nullopt;
  }
  Shape list(tensor.size());
  for (int64_t i = 0; i < std::ssize(list); ++i) {
    list[i] = Scalar::load(tensor.element(), tensor.data(), i).to_integer();
  }
  return list;
}

size_t Symbols::name_of_axis(size_t argument, size_t axis) const {
  const std::span<const std::vector<size_t>> names = arguments_.names;
  return argument < names.size() && axis < names[argument].size() ? names[argument][axis] : 0;
}

std::optional<size_t> Symbols::find(int64_t number, size_t name) const {
  const auto found = std::ranges::find_if(open_, [&](size_t position) {
    const Symbol& symbol = symbols_[position];
    return (symbol.value == number || -symbol.value == number) && symbol.name == name;
  });
  return found != open_.end() ? std::optional<size_t>(found - open_.begin()) : std::nullopt;
}

void Symbols::list_values() {
  values_.clear();
  open_.clear();
  for (size_t position = 0; position < symbols_.size(); ++position) {
    if (!symbols_[position].pinned_by) {
      values_.push_back(symbols_[position].value);
      open_.push_back(position);
    }
  }
  has_spare_ = has_spare_ && !values_.empty();
  if (has_spare_) {
    values_.push_back(arguments_.spare);
  }
}

saved::Multiple Symbols::as_multiple(int64_t number, size_t name) const {
  const std::optional<size_t> symbol = find(number, name);
  return symbol ? saved::Multiple{number < 0 ? -1 : 1, static_cast<uint32_t>(*symbol + 1)}
                : saved::Multiple{number};
}

saved::Multiple Symbols::extent_at(size_t argument, size_t axis) const {
  const int64_t extent = arguments_.tensors[argument].shape()[axis];
  return is_open_axis(argument, axis) && extent > 0
             ? as_multiple(extent, name_of_axis(argument, axis))
             : saved::Multiple{extent};
}

saved::Pattern Symbols::pattern() const {
  saved::Pattern pattern{static_cast<uint32_t>(open_.size())};
  for (size_t i = 0; i < arguments_.tensors.size(); ++i) {
    saved::Parameter& parameter = pattern.parameters.emplace_back(arguments_.tensors[i].element());
    for (size_t axis = 0; axis < arguments_.tensors[i].shape().size(); ++axis) {
      parameter.shape.push_back(extent_at(i, axis));
    }
  }
  for (const size_t i : body_.deciding) {
    saved::Parameter& parameter = pattern.parameters[i];
    if (const std::optional<Shape> list = list_at(i)) {
      std::ranges::transform(*list, std::back_inserter(parameter.integers.emplace()),
                             [&](int64_t number) { return as_multiple(number); });
    } else {
      parameter.bytes = io::as_text({arguments_.tensors[i].data(), arguments_.tensors[i].bytes()});
    }
  }
  return pattern;
}

void Symbols::add_to(Hasher& hasher) const {
  const auto add = [&](saved::Multiple multiple) { hasher(multiple.factor, multiple.symbol); };
  hasher(arguments_.tensors.size(), has_spare_);
  for (size_t i = 0; i < arguments_.tensors.size(); ++i) {
    const TensorType& type = arguments_.tensors[i].type();
    hasher(type.element, type.shape.size());
    for (size_t axis = 0; axis < type.shape.size(); ++axis) {
      add(extent_at(i, axis));
    }
  }
  for (const size_t i : body_.deciding) {
    hasher(i);
    if (const std::optional<Shape> list = list_at(i)) {
      std::ranges::for_each(*list, [&](int64_t number) { add(as_multiple(number)); });
    } else {
      hasher(std::span(arguments_.tensors[i].data(), arguments_.tensors[i].bytes()));
    }
  }
  for (const Symbol& symbol : symbols_) {
    hasher(symbol.pinned_by);
  }
}

bool Symbols::has_pinned() const {
  return std::ranges::any_of(symbols_,
                             [](const Symbol& symbol) { return symbol.pinned_by.has_value(); });
}

void Symbols::pin(const Pinned& pinned) {
  // If the spare room is in the way, the others may well stay open without it.
  if (has_spare_ && pinned.symbols.back() + 1 == values_.size()) {
    has_spare_ = false;
  } else {
    for (const size_t number : pinned.symbols) {
      symbols_[open_[number]].pinned_by = pinned.cause.empty() ? "the compiler" : pinned.cause;
    }
  }
  list_values();
}

Symbols::Traced Symbols::trace(Tape& tape) const {
  Traced traced{graph::arguments_of(body_, arguments_.tensors)};
  Sizes open;
  for (const Symbol& symbol : symbols_) {
    const bool is_named =
        symbol.argument < body_.names.size() && !body_.names[symbol.argument].empty();
    const std::string name =
        text(is_named ? body_.names[symbol.argument] : text("input", symbol.argument),
             symbol.is_element ? "[" : ".shape[", symbol.position, ']');
    const Size size = symbol.pinned_by ? Size(symbol.value)
                                       : open.emplace_back(tape.add_symbol(symbol.value, name));
    traced.reports.push_back({{name, 0, symbol.pinned_by.value_or("")}, size.formula()});
  }
  if (has_spare_) {
    traced.spare = tape.add_symbol(arguments_.spare, "spare", true);
  }
  const auto size_of = [&](saved::Multiple multiple) {
    return multiple.symbol != 0 ? open[multiple.symbol - 1] * multiple.factor
                                : Size(multiple.factor);
  };
  for (size_t i = 0; i < traced.arguments.size(); ++i) {
    SizedType type = arguments_.tensors[i].type();
    for (size_t axis = 0; axis < type.shape.size(); ++axis) {
      type.shape[axis] = size_of(extent_at(i, axis));
    }
    traced.arguments[i].type = std::move(type);
  }
  for (const size_t i : body_.deciding) {
    Sizes sizes;
    for (const int64_t number : list_at(i).value_or(Shape())) {
      sizes.push_back(size_of(as_multiple(number)));
    }
    if (sizes.is_open()) {
      traced.arguments[i] = {traced.arguments[i].type, std::nullopt, sizes};
    }
  }
  return traced;
}

} // namespace sennit::pipeline
