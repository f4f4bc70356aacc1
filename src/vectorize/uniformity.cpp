#include "vectorize/uniformity.hpp"

#include "kernel/operations.hpp"

#include <algorithm>

namespace sennit::vectorize {

using namespace kernel;

Uniformity::Uniformity(const Predication& predication, int lanes)
    : predication_(&predication), has_lanes_(lanes > 1),
      varying_(predication.function().types.size()) {
  const Function& function = predication.function();
  for (uint32_t id = 0; id < function.types.size(); ++id) {
    mark({id}, function.types[id].space == AddressSpace::invocation);
  }
}

void Uniformity::spread(const std::vector<Value>& values, const Region& region) {
  for (const Value value : values) {
    mark(value, true);
  }
  visit(region);
}

bool Uniformity::varies(Term term) const {
  const Terms& terms = predication_->terms();
  bool varying = false;
  terms.visit({term}, [&](Term part) {
    varying = varying || (terms[part].kind == TermKind::value && varies(terms[part].value()));
    return !varying;
  });
  return varying;
}

bool Uniformity::any_varies(std::span<const Value> values) const {
  return std::ranges::any_of(values, [&](Value value) { return varies(value); });
}

bool Uniformity::diverges(const Instruction& loop) const {
  return loop.op == Op::loop ? any_varies(std::span(loop.operands).first(loop_bounds))
                             : varies((*predication_)[loop.regions[0]].yielded[0]);
}

bool Uniformity::mark(Value value, bool varying) {
  const bool news = varying && has_lanes_ && !varies(value);
  if (news) {
    varying_[value.id] = true;
  }
  return news;
}

void Uniformity::visit(const Region& region) {
  for (BlockId block = 0; block < region.blocks.size(); ++block) {
    for (const auto& [phi, blend] : (*predication_)[region].subtrees[block].blends) {
      mark(phi, varies(blend));
    }
    for (const Instruction& instruction : region.blocks[block].body()) {
      visit(instruction);
    }
  }
}

void Uniformity::visit(const Instruction& instruction) {
  if (instruction.op == Op::loop || instruction.op == Op::repeat) {
    visit_loop(instruction);
  } else if (instruction.op == Op::if_else) {
    for (const Region& side : instruction.regions) {
      visit(side);
      for (size_t i = 0; i < instruction.results.size(); ++i) {
        mark(instruction.results[i],
             varies(instruction.operands[0]) || varies((*predication_)[side].yielded[i]));
      }
    }
  } else if (instruction.op == Op::subgroup_shuffle) {
    mark(instruction.results[0], varies(instruction.operands[1]));
  } else if (instruction.op != Op::phi && instruction.op != Op::subgroup_ballot &&
             !instruction.results.empty()) {
    const bool updates = describe(instruction.op).op_class == OpClass::update;
    mark(instruction.results[0], updates || any_varies(instruction.operands));
  }
}

void Uniformity::visit_loop(const Instruction& loop) {
  const Region& body = loop.regions[0];
  const size_t count = loop.results.size();
  const bool is_counted = loop.op == Op::loop;
  const auto initial = std::span(loop.operands).last(count);
  const auto carried = std::span(body.parameters).last(count);
  const std::span<const Term> yielded = (*predication_)[body].yielded;
  const auto next = yielded.subspan(is_counted ? 0 : 1);
  if (is_counted) {
    mark(body.parameters[0], varies(loop.operands[0]) || varies(loop.operands[2]));
  }
  for (size_t i = 0; i < count; ++i) {
    mark(carried[i], varies(initial[i]));
  }
  for (bool changed = true; changed;) {
    visit(body);
    changed = false;
    for (size_t i = 0; i < count; ++i) {
      changed = mark(carried[i], varies(next[i])) || changed;
    }
  }
  for (size_t i = 0; i < count; ++i) {
    mark(loop.results[i],
         diverges(loop) || (is_counted ? varies(carried[i]) : varies(yielded.last(count)[i])));
  }
}

} // namespace sennit::vectorize
