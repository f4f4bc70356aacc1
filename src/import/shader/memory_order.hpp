// What a shader asks of the order and the visibility of its memory accesses.
#pragma once

#include "kernel/builder.hpp"
#include "spirv/module.hpp"

namespace sennit::import::shader {

/// The strongest qualifier on any buffer or image, which all that the shader writes then get.
enum class Coherence : std::uint8_t { none, coherent, volatile_ };

Coherence find_coherence(const spirv::Module& module);

/// The scope and the semantics of a barrier or an atomic operation.
class MemoryOrder {
public:
  /// Both are constants.
  MemoryOrder(kernel::Expr scope, kernel::Expr semantics);

  bool acquires() const;
  bool releases() const;
  /// Whether it concerns other workgroups.
  bool spans_device() const;
  void emit_fence() const;

private:
  kernel::Builder& builder_;
  spv::Scope scope_;
  spv::MemorySemanticsMask semantics_;
};

} // namespace sennit::import::shader
