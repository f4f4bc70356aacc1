// Sequences, each as the two tensors that `expand_sequences` gives it.
#include "base/limits.hpp"
#include "import/onnx/operators.hpp"
#include "import/onnx/sequences.hpp"

#include <algorithm>

namespace sennit::import::onnx {
namespace {

using enum ElementType;

NodeId flat(Builder& builder, NodeId tensor) {
  return builder.reshape(tensor, {volume(builder.shape(tensor))});
}

struct Sequence {
  /// Those of all its tensors, one after the other.
  NodeId elements = 0;
  /// A row for each tensor: its rank, its extents, and zeros up to the longest row.
  NodeId shapes = 0;

  static Sequence empty(Builder& builder, ElementType element) {
    return {filled(builder, element, 0, {0}), filled(builder, i64, 0, {0, 1})};
  }

  static Sequence of(Builder& builder, NodeId tensor) {
    const Sizes row = joined({builder.shape(tensor).size()}, builder.shape(tensor));
    return {flat(builder, tensor), builder.sizes({i64, {1, row.size()}}, row)};
  }

  static Sequence chained(Builder& builder, const std::vector<Sequence>& parts) {
    Size width = 1;
    for (const Sequence& part : parts) {
      width = std::max(width, builder.shape(part.shapes)[1]);
    }
    NodeIds elements;
    NodeIds shapes;
    for (const Sequence& part : parts) {
      // An empty one takes the type of the others.
      if (part.length(builder) > 0) {
        elements.push_back(part.elements);
        shapes.push_back(
            builder.pad(part.shapes, 1, 0, width - builder.shape(part.shapes)[1], builder.size(0)));
      }
    }
    return elements.empty() ? parts.front()
                            : Sequence{builder.concat(elements, 0), builder.concat(shapes, 0)};
  }

  Size length(const Builder& builder) const { return builder.shape(shapes)[0]; }
};

/// Inputs 0 and 1.
class SequenceInput {
public:
  explicit SequenceInput(Call& call)
      : call_(call), builder_(call.builder()), whole_{call.input(0), call.input(1)} {}

  const Sequence& whole() const { return whole_; }
  Size length() const { return whole_.length(builder_); }

  /// Input 2, which may count from the end.
  Size position(Size greatest) const {
    const Size given = call_.size_input(2);
    require(given >= -length() && given <= greatest, "there is no position ", given,
            " in a sequence of ", length());
    return given < 0 ? given + length() : given;
  }

  /// Of the first tensors. Only what needs them has a plan for each list of shapes.
  std::vector<Sizes> shapes(int64_t count) const {
    const Sizes table = call_.known_sizes(whole_.shapes, "the shapes in the sequence");
    const int64_t width = builder_.shape(whole_.shapes)[1];
    std::vector<Sizes> all;
    for (auto row = table.begin(); std::ssize(all) < count; row += width) {
      all.emplace_back(row + 1, row + 1 + static_cast<int64_t>(*row));
    }
    return all;
  }

  Sequence part(Size begin, Size end) const {
    const Size first = start_of(begin);
    return {builder_.slice(whole_.elements, 0, first, start_of(end) - first),
            builder_.slice(whole_.shapes, 0, begin, end - begin)};
  }

private:
  Size start_of(Size position) const {
    if (position == 0 || position == length()) {
      return position == 0 ? Size(0) : builder_.shape(whole_.elements)[0];
    }
    Size start = 0;
    for (const Sizes& shape : shapes(position)) {
      start += volume(shape);
    }
    return start;
  }

  Call& call_;
  Builder& builder_;
  Sequence whole_;
};

NodeIds results_of(const Sequence& sequence) {
  return {sequence.elements, sequence.shapes};
}

NodeIds of_tensors(Builder& builder, const NodeIds& tensors, ElementType element) {
  std::vector parts{Sequence::empty(builder, element)};
  for (const NodeId tensor : tensors) {
    parts.push_back(Sequence::of(builder, tensor));
  }
  return results_of(Sequence::chained(builder, parts));
}

NodeIds make_empty(Call& call) {
  return results_of(Sequence::empty(call.builder(), element_of_code(call.integer("dtype", 1))));
}

NodeIds construct(Call& call) {
  return of_tensors(call.builder(), call.inputs(), element_of(call.builder(), call.input(0)));
}

NodeIds length(Call& call) {
  return {call.builder().size(SequenceInput(call).length())};
}

/// It takes the position as input 2, and the tensor after that.
NodeIds insert(Call& call) {
  const SequenceInput given(call);
  const Size end = given.length();
  const Size at = call.has_input(2) ? given.position(end) : end;
  return results_of(Sequence::chained(
      call.builder(),
      {given.part(0, at), Sequence::of(call.builder(), call.input(3)), given.part(at, end)}));
}

NodeIds erase(Call& call) {
  const SequenceInput given(call);
  const Size end = given.length();
  require(end > 0, "the sequence is empty");
  const Size at = call.has_input(2) ? given.position(end - 1) : end - 1;
  return results_of(
      Sequence::chained(call.builder(), {given.part(0, at), given.part(at + 1, end)}));
}

NodeIds concatenate(Call& call) {
  Builder& builder = call.builder();
  const SequenceInput given(call);
  require(given.length() > 0, "the sequence is empty");
  const std::vector<Sizes> shapes = given.shapes(given.length());
  const bool stacks = call.flag("new_axis");
  const size_t axis = resolve_axis(required(call.attribute<int64_t>("axis"), "axis"),
                                   shapes[0].size() + (stacks ? 1 : 0));
  if (std::ranges::count(shapes, shapes[0]) == std::ssize(shapes)) {
    const NodeId all = moved_axis(
        builder, builder.reshape(given.whole().elements, joined({shapes.size()}, shapes[0])), 0,
        axis);
    if (stacks) {
      return {all};
    }
    Sizes merged = shapes[0];
    merged[axis] *= shapes.size();
    return {builder.reshape(all, merged)};
  }
  require(!stacks, "the tensors differ in shape");
  NodeIds parts;
  for (Size start = 0; const Sizes& shape : shapes) {
    parts.push_back(
        builder.reshape(builder.slice(given.whole().elements, 0, start, volume(shape)), shape));
    start += volume(shape);
  }
  return {builder.concat(parts, axis)};
}

/// How input 0 divides, by the input at `sizes`: a list of lengths, or the length of all parts.
class Splitting {
public:
  Splitting(Call& call, size_t sizes)
      : builder_(call.builder()), input_(call.input(0)),
        axis_(resolve_axis(call.integer("axis", 0), builder_.shape(input_).size())),
        extent_(builder_.shape(input_)[axis_]),
        keeps_axis_(call.flag("keepdims", true) || call.has_input(sizes)) {
    const Integers lengths = call.integers_input(sizes).value_or(Integers{1});
    if (!call.has_input(sizes) || builder_.shape(call.input(sizes)).empty()) {
      length_ = lengths[0];
      require(length_ > 0, "a part has the size ", length_);
      return;
    }
    starts_ = {0};
    for (const int64_t length : lengths) {
      require(length >= 0, "a part has the size ", length);
      starts_.push_back(checked_add(starts_.back(), length));
    }
    require(starts_.back() == extent_, listed(lengths), " does not split ", extent_, " elements");
  }

  Size count() const {
    return !starts_.empty() ? Size(starts_.size() - 1)
           : extent_ == 0   ? Size(0)
                            : (extent_ - 1) / length_ + 1;
  }

  NodeId part(int64_t position) const {
    if (!starts_.empty()) {
      return builder_.slice(input_, axis_, starts_[position],
                            starts_[position + 1] - starts_[position]);
    }
    const int64_t start = length_ * position;
    return keeps_axis_
               ? builder_.slice(input_, axis_, start, std::min<Size>(length_, extent_ - start))
               : picked(builder_, input_, axis_, start);
  }

private:
  Builder& builder_;
  NodeId input_;
  size_t axis_;
  Size extent_;
  bool keeps_axis_;
  int64_t length_ = 0;
  Integers starts_;
};

NodeIds split(Call& call) {
  const Splitting splitting(call, 1);
  const int64_t count = splitting.count();
  if (count > limits::inlined_onnx_nodes) {
    fail_unsupported("the sequence would have ", count, " tensors");
  }
  NodeIds parts;
  for (int64_t position = 0; position < count; ++position) {
    parts.push_back(splitting.part(position));
  }
  return of_tensors(call.builder(), parts, element_of(call.builder(), call.input(0)));
}

/// In the form that `dissolve_splits` gives it: (tensor, position, sizes of the parts).
NodeIds part_of_split(Call& call) {
  call.keep_form();
  const Splitting splitting(call, 2);
  const Size count = splitting.count();
  const Size position = call.size_input(1);
  require(position >= -count && position < count, "there is no part ", position, " among ", count);
  return {splitting.part(position < 0 ? position + count : position)};
}

NodeIds tensor_at(Call& call) {
  if (call.flag(of_split)) {
    return part_of_split(call);
  }
  const SequenceInput given(call);
  const Size at = given.position(given.length() - 1);
  return {call.builder().reshape(given.part(at, at + 1).elements, given.shapes(at + 1).back())};
}

} // namespace

OperatorTable sequence_operators() {
  return {{"ConcatFromSequence", concatenate},
          {"SequenceAt", tensor_at},
          {"SequenceConstruct", construct},
          {"SequenceEmpty", make_empty},
          {"SequenceErase", erase},
          {"SequenceInsert", insert},
          {"SequenceLength", length},
          {"SplitToSequence", split}};
}

} // namespace sennit::import::onnx
