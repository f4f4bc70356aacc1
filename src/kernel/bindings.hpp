// What the values of one function have become in another that is being built.
#pragma once

#include "kernel/builder.hpp"

namespace sennit::kernel {

class Bindings {
public:
  explicit Bindings(const Function& source) : exprs_(source.types.size()) {}

  void bind(const std::vector<Value>& values, const Exprs& exprs) {
    for (size_t i = 0; i < values.size(); ++i) {
      exprs_[values[i].id] = exprs[i];
    }
  }

  /// None for an absent value.
  Expr operator[](Value value) const { return value ? exprs_[value.id] : Expr{}; }

  Exprs operator[](const std::vector<Value>& values) const {
    Exprs exprs;
    exprs.reserve(values.size());
    for (const Value value : values) {
      exprs.push_back(exprs_[value.id]);
    }
    return exprs;
  }

private:
  Exprs exprs_;
};

} // namespace sennit::kernel
