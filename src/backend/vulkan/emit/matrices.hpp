// The kernel IR's cooperative matrices in SPIR-V.
#pragma once

#include "backend/vulkan/emit/memory.hpp"

namespace sennit::vulkan {

class MatrixWriter {
public:
  MatrixWriter(ModuleWriter& writer, ScalarWriter& scalars, MemoryWriter& memory)
      : writer_(writer), scalars_(scalars), memory_(memory) {}

  void define(kernel::Value matrix, ElementType element, int64_t rows, int64_t columns);
  void multiply_add(kernel::Value matrix, const Address& a, const Address& b, int64_t depth,
                    int64_t pitch);
  void store(kernel::Value matrix, const Address& address, int64_t pitch);
  /// Products share the factors that they load, until this is called.
  void forget_factors() { factors_.clear(); }

private:
  struct Sums {
    Id variable;
    Id type;
    bool are_integers = false;
    int64_t rows = 0;
    int64_t columns = 0;
  };

  Id type(ElementType element, int64_t rows, int64_t columns, spv::CooperativeMatrixUse use);
  Id load(Id of_type, const Address& address, int64_t pitch, spv::CooperativeMatrixLayout layout);

  ModuleWriter& writer_;
  ScalarWriter& scalars_;
  MemoryWriter& memory_;
  /// By value.
  std::map<uint32_t, Sums> sums_;
  /// By type, buffer, the two parts of the address, and pitch.
  std::map<std::tuple<Id, uint32_t, Id, int64_t, int64_t>, Id> factors_;
};

} // namespace sennit::vulkan
