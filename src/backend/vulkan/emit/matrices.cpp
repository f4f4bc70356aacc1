#include "backend/vulkan/emit/matrices.hpp"

namespace sennit::vulkan {
namespace {

using Layout = spv::CooperativeMatrixLayout;
using Use = spv::CooperativeMatrixUse;
using enum spv::Op;
using enum ElementType;

constexpr auto shared_access = spv::MemoryAccessMask::NonPrivatePointer;

} // namespace

Id MatrixWriter::type(ElementType element, int64_t rows, int64_t columns, Use use) {
  // Drivers look a matrix up by its type, so here integers are declared with their sign.
  const Id component = is_float(element) ? scalars_.type(element)
                                         : writer_.type(OpTypeInt, {8 * size_of(element), 1});
  if (element == i8) {
    writer_.require(component, spv::Capability::Int8);
  }
  const Id matrix = writer_.type(OpTypeCooperativeMatrixKHR,
                                 {component, scalars_.word(static_cast<Word>(spv::Scope::Subgroup)),
                                  scalars_.word(rows), scalars_.word(columns),
                                  scalars_.word(static_cast<Word>(use))});
  writer_.require(matrix, spv::Capability::CooperativeMatrixKHR);
  writer_.require(matrix, spv::Capability::VulkanMemoryModel);
  return matrix;
}

void MatrixWriter::define(kernel::Value matrix, ElementType element, int64_t rows,
                          int64_t columns) {
  const Id sums = type(element, rows, columns, Use::MatrixAccumulatorKHR);
  const Id variable = writer_.variable(spv::StorageClass::Private, sums);
  const Id zero = element == f32
                      ? scalars_.constant({f32, 0})
                      : writer_.constant(OpConstant, writer_.type(OpTypeInt, {32, 1}), {0});
  writer_.execute(OpStore, {variable, writer_.constant(OpConstantComposite, sums, {zero})});
  sums_[matrix.id] = {variable, sums, element == i32, rows, columns};
}

Id MatrixWriter::load(Id of_type, const Address& address, int64_t pitch, Layout layout) {
  Id& factor =
      factors_[{of_type, address.buffer.id, address.variable, address.displacement, pitch}];
  if (!factor) {
    const auto [pointer, stride] = memory_.place_of_matrix(address, pitch);
    factor =
        writer_.compute(OpCooperativeMatrixLoadKHR, of_type,
                        {pointer, scalars_.word(static_cast<Word>(layout)), stride, shared_access});
  }
  return factor;
}

void MatrixWriter::multiply_add(kernel::Value matrix, const Address& a, const Address& b,
                                int64_t depth, int64_t pitch) {
  using Signs = spv::CooperativeMatrixOperandsMask;
  const Sums& sums = sums_.at(matrix.id);
  const ElementType element = sums.are_integers ? i8 : f16;
  depth *= sums.are_integers ? word_bytes : 1;
  Fields operands{
      load(type(element, sums.rows, depth, Use::MatrixAKHR), a, pitch, Layout::RowMajorKHR),
      load(type(element, depth, sums.columns, Use::MatrixBKHR), b, pitch, Layout::ColumnMajorKHR),
      writer_.compute(OpLoad, sums.type, {sums.variable})};
  if (sums.are_integers) {
    operands.emplace_back(Signs::MatrixASignedComponentsKHR | Signs::MatrixBSignedComponentsKHR |
                          Signs::MatrixCSignedComponentsKHR |
                          Signs::MatrixResultSignedComponentsKHR);
  }
  writer_.execute(
      OpStore, {sums.variable, writer_.compute(OpCooperativeMatrixMulAddKHR, sums.type, operands)});
}

void MatrixWriter::store(kernel::Value matrix, const Address& address, int64_t pitch) {
  const Sums& sums = sums_.at(matrix.id);
  const auto [pointer, stride] = memory_.place_of_matrix(address, pitch);
  writer_.execute(OpCooperativeMatrixStoreKHR,
                  {pointer, writer_.compute(OpLoad, sums.type, {sums.variable}),
                   scalars_.word(static_cast<Word>(Layout::RowMajorKHR)), stride, shared_access});
}

} // namespace sennit::vulkan
