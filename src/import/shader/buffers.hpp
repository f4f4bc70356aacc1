// The memory that a shader's function reaches: its resources, and tables of constants.
#pragma once

#include "import/shader/coverage.hpp"
#include "import/shader/program.hpp"

namespace sennit::import::shader {

/// One dimension of an access.
struct Step {
  Expr index;
  int64_t count = 0;
  int64_t stride = 0;
};

/// An element of a buffer, and whether it exists.
struct Access {
  Expr index;
  Expr mask;
  /// Whether the mask is enough, without the branches that led here.
  bool is_checked = false;
};

/// The element at `offset` plus the steps, among `elements`. Each index is checked on its own, so
/// that no overflow can bring a bad one back into bounds.
Access locate(kernel::Builder& builder, Ranges& ranges, const std::vector<Step>& steps,
              int64_t offset, int64_t elements);

/// Zero where the element does not exist.
Expr load(Expr buffer, const Access& access);

/// What a resource is bound to.
struct Bound {
  TensorType type;
  Sampler sampler;
  spv::ImageFormat format = spv::ImageFormat::Unknown;
};

/// A buffer parameter of the function.
struct BufferParameter {
  /// A position among the resources, followed by the tables.
  size_t resource = 0;
  Expr buffer;
};

class Buffers {
public:
  /// Absent are the resources that were given nothing.
  Buffers(kernel::Builder& builder, Ranges& ranges, const Program& program,
          std::span<const std::optional<Bound>> bounds)
      : builder_(builder), ranges_(ranges), program_(program), bounds_(bounds) {}

  const Bound& bound(size_t resource) const;
  /// The steps and the offset count elements of `element`.
  Access locate(size_t resource, ElementType element, const std::vector<Step>& steps,
                int64_t offset = 0);
  Expr load(size_t resource, ElementType element, const Access& access);
  void store(size_t resource, const Access& access, Expr value);
  /// The buffer for an atomic operation.
  Expr update(size_t resource, ElementType element);
  /// A buffer that holds `constants`, which have one type.
  Expr table(const Exprs& constants);

  std::vector<BufferParameter> parameters;
  std::vector<Tensor> tables;
  std::set<size_t> read;
  std::set<size_t> written;

  Exprs global_id;
  /// The invocations that may store anything.
  std::optional<Box> storing;
  /// The stores that every way to this point has made.
  Stripes stripes;

private:
  Expr view(size_t resource, ElementType element);
  void note_storing(Expr mask);

  kernel::Builder& builder_;
  Ranges& ranges_;
  const Program& program_;
  std::span<const std::optional<Bound>> bounds_;
};

} // namespace sennit::import::shader
