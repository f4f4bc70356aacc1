// One operation while it is lowered: its operands by name, each checked as it is read.
#pragma once

#include "base/error.hpp"
#include "graph/builder.hpp"
#include "import/tosa/program.hpp"
#include "import/tosa/signature.hpp"
#include "ops/tensors.hpp"

namespace sennit::import::tosa {

using namespace ops;
using graph::NodeId;
using graph::NodeIds;
using Integers = std::vector<int64_t>;

class Call {
public:
  /// Holds the operation to the signature's counts and types. `nodes` is by `ValueId`.
  Call(graph::Builder& builder, const Program& program, const Operation& operation,
       const Signature& signature, const NodeIds& nodes);

  graph::Builder& builder() const { return builder_; }
  Container container() const { return program_.container; }
  /// As declared, which the signature allows.
  ElementType result_element() const;

  /// An input with no empty axis, and no more axes than TOSA allows.
  NodeId tensor(std::string_view name) const;
  NodeId tensor(std::string_view name, size_t rank) const;
  /// The first `count` inputs, or all, which must have one rank.
  NodeIds tensors(std::optional<size_t> count = std::nullopt) const;

  /// How many elements an operand has.
  size_t size(std::string_view name) const;
  /// A constant of one element.
  Scalar scalar(std::string_view name) const;
  /// A constant list of integers, none below `least`.
  Integers integers(std::string_view name, size_t count,
                    int64_t least = std::numeric_limits<int64_t>::min()) const;
  /// An enumerator, from 1 to `last`.
  int64_t choice(std::string_view name, int64_t last) const;
  bool flag(std::string_view name) const { return scalar(name).bits != 0; }

  /// The attribute `axis`, which `input` must have.
  size_t axis(NodeId input) const;
  /// What `nan_mode` says about `input`. It means nothing to integers.
  bool ignores_nans(NodeId input) const;
  /// A zero point, which only i8 may have.
  int64_t zero_point(std::string_view name) const;

private:
  std::string_view type_at(size_t position) const;
  /// Clients of SPIR-V give RESCALE a zero point of 0 in any type.
  bool is_bent_zero_point(std::string_view name) const;
  ValueId find(std::string_view name) const;
  NodeId filled(std::string_view name, NodeId node) const;
  std::vector<Scalar> elements(std::string_view name, size_t count) const;

  graph::Builder& builder_;
  const Program& program_;
  const Operation& operation_;
  const Signature& signature_;
  const NodeIds& nodes_;
};

/// An i32 tensor of these numbers.
Tensor table_of(const Integers& values, const Shape& shape);

} // namespace sennit::import::tosa
