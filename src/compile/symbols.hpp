// Finds the open sizes among the arguments of a body. Arguments that differ only in those are a
// family, whose members share their plans as far as the guards allow.
//
//   f32[8x20x384] with axes 0 and 1 open, i64[8x20] likewise   is   f32[a x b x 384], i64[a x b]
#pragma once

#include "base/error.hpp"
#include "base/tape.hpp"
#include "graph/body.hpp"
#include "runtime/program.hpp"
#include "saved/pattern.hpp"

namespace sennit::pipeline {

/// Equal numbers share a symbol, unless the model has given their axes different names. The
/// candidates are the extents of open axes, and the elements of short lists of integers that decide
/// the body.
class Symbols {
public:
  struct Symbol {
    int64_t value = 0;
    /// Where it occurs first: an argument, and one of its axes or elements.
    size_t argument = 0;
    size_t position = 0;
    bool is_element = false;
    /// See `runtime::Arguments::names`.
    size_t name = 0;
    /// Set if it is traced as a constant.
    std::optional<std::string> pinned_by;
  };

  /// What planning starts from.
  struct Traced {
    std::vector<graph::Argument> arguments;
    /// See `runtime::Growth`.
    std::optional<Size> spare;
    /// Of each symbol, with its value as a formula.
    std::vector<std::pair<OpenSizeReport, Formula>> reports;
  };

  /// Both must outlive it. Unless `may_be_open` it finds none. With `may_grow` it adds the spare
  /// room to them.
  Symbols(const graph::Body& body, const runtime::Arguments& arguments, bool may_be_open,
          bool may_grow);

  /// Stands for the family.
  void add_to(Hasher& hasher) const;
  /// The family again, as a saved model holds it. There must be no spare room.
  saved::Pattern pattern() const;
  /// Of those that are open, as a tape numbers them.
  const std::vector<int64_t>& values() const { return values_; }
  bool has_pinned() const;
  void pin(const Pinned& pinned);
  /// Adds them to an empty tape, which must be in scope.
  Traced trace(Tape& tape) const;

private:
  bool is_open_axis(size_t argument, size_t axis) const;
  /// The elements of a deciding argument, if they are candidates.
  std::optional<Shape> list_at(size_t argument) const;
  /// The position in `values_` of this number or its negative.
  std::optional<size_t> find(int64_t number, size_t name) const;
  /// What the family has in place of an extent, and of an element of a deciding list.
  saved::Multiple extent_at(size_t argument, size_t axis) const;
  saved::Multiple as_multiple(int64_t number, size_t name = 0) const;
  size_t name_of_axis(size_t argument, size_t axis) const;
  void list_values();

  const graph::Body& body_;
  const runtime::Arguments& arguments_;
  std::vector<Symbol> symbols_;
  std::vector<int64_t> values_;
  /// The position in `symbols_` of each of those but the spare room.
  std::vector<size_t> open_;
  bool has_spare_;
};

} // namespace sennit::pipeline
