// What every importer gives: a model that is parsed once and lowered to a graph per shape.
#pragma once

#include "graph/body.hpp"

#include <sennit/reports.hpp>

#include <map>

namespace sennit::import {

using GraphConstants = std::map<uint32_t, graph::Constant>;

class Source {
public:
  virtual ~Source() = default;

  virtual const ModelInfo& info() const = 0;
  /// Throws an invalid-input error if the model has several entry points and none was named.
  virtual void require_entry_point() const {}
  /// Whether `lower` can work with open sizes, rather than pinning them at once.
  virtual bool takes_open_sizes() const { return false; }
  /// Tells the user which of its format's rules the model bends, and what is made of that.
  virtual std::vector<std::string> notices() const { return {}; }

  /// The model with these of `ModelInfo::defaults` as further inputs.
  virtual std::unique_ptr<Source> with_inputs(const std::vector<std::string>& /*names*/) const {
    fail_internal("no input has a default");
  }

  /// Adds the model's nodes to `builder`, and returns its outputs, which may be open. The caller
  /// has checked `inputs` and `constants` against `info()`, and that no operator is unsupported.
  /// Threads may call this at once.
  virtual graph::NodeIds lower(graph::Builder& builder, const graph::NodeIds& inputs,
                               const GraphConstants& constants) const = 0;
};

} // namespace sennit::import
