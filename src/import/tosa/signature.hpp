// What an operator takes and gives, and in which combinations of types.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace sennit::import::tosa {

class Signature {
public:
  /// An operand of this type matches every row.
  static constexpr std::string_view any_type = "any";

  /// Both are literals, such as
  ///
  ///   "round | input1:0 input2:0 shift:i8 -> 1"   and   "i8 i32, i16 i32, f32 f32"
  ///
  /// Attributes stand before the bar. After a colon, and for a result, comes a type, or a column of
  /// the rows of types, one of which an operation must match. A last input of "..." repeats the one
  /// before it any number of times.
  Signature(std::string_view operands, std::string_view rows);

  size_t attribute_count() const { return attribute_count_; }
  size_t position_of(std::string_view name) const;
  std::string_view name_at(size_t position) const { return at(position).name; }

  void require_counts(size_t operands, size_t results) const;
  /// Takes the names of types. Blames the first operand that leaves no row.
  void require_types(std::span<const std::string_view> operands,
                     std::span<const std::string_view> results) const;

private:
  using Row = std::vector<std::string_view>;

  struct Slot {
    std::string_view name;
    /// Empty if whoever reads the operand checks it.
    std::string_view type;
  };

  const Slot& at(size_t position) const;

  std::vector<Slot> operands_;
  std::vector<Slot> results_;
  size_t attribute_count_ = 0;
  bool is_variadic_ = false;
  std::vector<Row> rows_;
};

} // namespace sennit::import::tosa
