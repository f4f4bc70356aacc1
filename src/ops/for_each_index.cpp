#include "ops/for_each_index.hpp"

#include "base/error.hpp"
#include "evaluate/evaluate.hpp"
#include "graph/graph.hpp"
#include "kernel/compact.hpp"
#include "kernel/indices.hpp"

#include <algorithm>

namespace sennit::ops {
namespace {

using kernel::Expr;
using kernel::Exprs;

constexpr int64_t group_size = 64;
/// A shorter last axis would leave lanes idle, so the next joins it, at the price of a division.
constexpr int64_t shortest_row = 8;
/// Enough for shape arithmetic, and little for the interpreter even if the work is quadratic.
constexpr int64_t most_folded_elements = 1024;

/// The widest workgroup that leaves few invocations idle at the end of a row.
int64_t choose_width(Size row) {
  int64_t width = group_size;
  while (!row.is_open() && width > shortest_row && round_up(row, width) - row > row / 16) {
    width /= 2;
  }
  return width;
}

class ShaderWriter final : public Arrays {
public:
  ShaderWriter(Builder& builder, const std::string& name) : builder_(builder), code_(name) {
    for (size_t i = 0; i < graph::shader_ids; ++i) {
      ids_.push_back(convert(code_.parameter({ElementType::i32}), ElementType::i64));
    }
  }

  kernel::Builder& code() override { return code_; }

  Expr argument(Size value) override {
    shader_.arguments.push_back(value);
    return code_.parameter(kernel::index_type);
  }

  Array read(NodeId tensor) override {
    operands_.push_back(tensor);
    return bind(builder_.type(tensor), {false, operands_.size() - 1});
  }

  Array write(const SizedType& type) override { return add_output({type, std::nullopt}); }

  Array update(NodeId tensor) override {
    operands_.push_back(tensor);
    return add_output({builder_.type(tensor), operands_.size() - 1});
  }

  /// The last axes of `range` go along x, and the others along y.
  void visit(const Sizes& range, const IndexCode& body) {
    auto split = range.end();
    while (split != range.begin() && volume({split, range.end()}).nominal() < shortest_row) {
      --split;
    }
    const Sizes outer(range.begin(), split);
    const Sizes row(split, range.end());
    const int64_t width = choose_width(volume(row));
    const int64_t height =
        volume(outer).is_always_multiple_of(group_size / width) ? group_size / width : 1;
    shader_.groups = {divide_up(volume(row), width), volume(outer) / height, 1};
    shader_.group_size = {width, height, 1};
    const Expr x = ids_[0] * width + ids_[3];
    Exprs at = coordinates_of(ids_[1] * height + ids_[4], outer);
    const Expr is_inside = volume(row).is_always_multiple_of(width)
                               ? code_.as(kernel::condition_type, 1)
                               : x < argument(volume(row));
    code_.if_then(is_inside, [&] {
      std::ranges::copy(coordinates_of(x, row), std::back_inserter(at));
      body(*this, at);
    });
  }

  void visit_by_rows(Size rows, int64_t parts, int64_t width, const IndexCode& body) {
    shader_.groups = {rows, 1, 1};
    shader_.group_size = {width, parts, 1};
    shader_.flushes_denormals = true;
    body(*this, {ids_[0], ids_[4], ids_[3]});
  }

  NodeIds finish(const Sizes& range) {
    kernel::Function function = code_.finish();
    std::ranges::stable_partition(function.body.parameters, [&](kernel::Value parameter) {
      return !function.type_of(parameter).is_buffer();
    });
    kernel::compact(function);
    shader_.function = std::make_shared<kernel::Function>(std::move(function));
    for (const auto& [is_output, position] : buffers_) {
      shader_.buffers.push_back(is_output ? operands_.size() + position : position);
    }
    return is_foldable(range) ? fold() : builder_.shader(shader_, operands_);
  }

private:
  struct Buffer {
    bool is_output = false;
    size_t position = 0;
  };

  Array add_output(const graph::Shader::Output& output) {
    shader_.outputs.push_back(output);
    return bind(output.type, {true, shader_.outputs.size() - 1});
  }

  Array bind(const SizedType& type, Buffer buffer) {
    buffers_.push_back(buffer);
    Exprs extents;
    for (const Size extent : type.shape) {
      extents.push_back(size(extent));
    }
    return {code_.parameter(kernel::Type::buffer(type.element)), std::move(extents)};
  }

  /// An axis of one element vanishes from the code, so that its neighbour can be consecutive.
  Expr size(Size extent) { return extent == 1 ? code_.index(1) : argument(extent); }

  /// Divides in 32 bits, which a grid's coordinates fit.
  Exprs coordinates_of(Expr number, const Sizes& extents) {
    return delinearize(number, extents, [&](Expr rest, Size count) {
      const Expr extent = argument(count);
      const Expr quotient = convert(
          convert(rest, ElementType::u32) / convert(extent, ElementType::u32), ElementType::i64);
      return std::pair(quotient, rest - quotient * extent);
    });
  }

  /// Empty tensors are small, however vast their other axes make the range.
  bool is_foldable(const Sizes& range) const {
    const auto is_small = [](const SizedType& type) {
      return !type.shape.is_open() && volume(type.shape) <= most_folded_elements;
    };
    return !range.is_open() && !shader_.arguments.is_open() &&
           volume(range) <= most_folded_elements * most_folded_elements &&
           std::ranges::all_of(shader_.outputs, is_small, &graph::Shader::Output::type) &&
           std::ranges::all_of(operands_, [&](NodeId id) {
             return builder_[id].is<graph::Constant>() && !builder_[id].has_open_sizes() &&
                    is_small(builder_[id].type);
           });
  }

  NodeIds fold() {
    std::vector<Tensor> values;
    for (const NodeId id : operands_) {
      values.push_back(builder_[id].as<graph::Constant>()->dense());
    }
    NodeIds results;
    for (const Tensor& result : graph::evaluate(shader_, values)) {
      results.push_back(builder_.constant(result));
    }
    return results;
  }

  Builder& builder_;
  kernel::Builder code_;
  Exprs ids_;
  graph::Shader shader_;
  NodeIds operands_;
  std::vector<Buffer> buffers_;
};

} // namespace

Expr Array::index(const Exprs& at) const {
  ensure(at.size() == extents_.size(), "expected ", extents_.size(), " coordinates, got ",
         at.size());
  Expr index = buffer_.builder->index(0);
  for (size_t axis = 0; axis < at.size(); ++axis) {
    index = index * extents_[axis] + at[axis];
  }
  return index;
}

Expr Array::load(const Exprs& at) const {
  return buffer_.builder->load(buffer_, index(at));
}

void Array::store(const Exprs& at, Expr value) const {
  buffer_.builder->store(buffer_, index(at), value);
}

NodeIds for_each_index(Builder& builder, const std::string& function_name, const Sizes& range,
                       const IndexCode& code) {
  ShaderWriter writer(builder, function_name);
  writer.visit(range, code);
  return writer.finish(range);
}

NodeIds for_each_row(Builder& builder, const std::string& function_name, Size rows, int64_t parts,
                     int64_t width, const IndexCode& code) {
  ShaderWriter writer(builder, function_name);
  writer.visit_by_rows(rows, parts, width, code);
  return writer.finish({rows, parts, width});
}

} // namespace sennit::ops
