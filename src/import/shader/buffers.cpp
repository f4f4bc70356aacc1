// Checks each access against the bounds, and notes what is read and written.
#include "import/shader/buffers.hpp"

#include "base/error.hpp"
#include "import/shader/numbers.hpp"
#include "kernel/checked_load.hpp"

#include <algorithm>
#include <cstring>

namespace sennit::import::shader {

Access locate(kernel::Builder& builder, Ranges& ranges, const std::vector<Step>& steps,
              int64_t offset, int64_t elements) {
  int64_t last = offset;
  for (const Step& step : steps) {
    last = checked_add(last, checked_multiply(std::max<int64_t>(step.count - 1, 0), step.stride));
  }
  // Twice as many 32-bit indices fit a register.
  const bool is_small = last < std::numeric_limits<int32_t>::max();
  const kernel::Type type{is_small ? ElementType::i32 : ElementType::i64};
  Access access{builder.as(type, offset), builder.as(kernel::condition_type, 1)};
  std::vector<Step> varying;
  for (const Step& step : steps) {
    // The validator allows a float as an image's coordinate, which the bounds test cannot judge.
    require(is_integer(step.index.type().element), "an index or a coordinate is no integer");
    if (!builder.constant_of(step.index)) {
      varying.push_back(step);
    }
    access.mask = access.mask & ranges.is_within(step.index, step.count);
    access.index = access.index + convert(step.index, type.element) * step.stride;
  }
  if (last >= elements) {
    access.mask = access.mask & ranges.is_within(access.index, elements);
  } else if (is_small && varying.size() == 1 && !builder.constant_of(access.mask)) {
    // A test has to be made anyway, and one that needs no facts lets vector code load early.
    access.mask = as_unsigned(varying[0].index) < varying[0].count;
    access.is_checked = true;
  }
  access.index = convert(access.index, kernel::index_type.element);
  return access;
}

Expr load(Expr buffer, const Access& access) {
  return access.is_checked ? kernel::checked_load(buffer, access.index, access.mask)
                           : buffer.builder->load(buffer, access.index, 1, access.mask);
}

const Bound& Buffers::bound(size_t resource) const {
  if (!bounds_[resource]) {
    fail_invalid(describe(program_.resources[resource]), " is used, but nothing is bound to it");
  }
  return *bounds_[resource];
}

Access Buffers::locate(size_t resource, ElementType element, const std::vector<Step>& steps,
                       int64_t offset) {
  const auto elements = static_cast<int64_t>(bound(resource).type.bytes() / size_of(element));
  return shader::locate(builder_, ranges_, steps, offset, elements);
}

Expr Buffers::view(size_t resource, ElementType element) {
  const kernel::Type type = kernel::Type::buffer(element);
  for (const BufferParameter& each : parameters) {
    if (each.resource == resource && each.buffer.type() == type) {
      return each.buffer;
    }
  }
  return parameters.emplace_back(resource, builder_.parameter(type)).buffer;
}

Expr Buffers::load(size_t resource, ElementType element, const Access& access) {
  read.insert(resource);
  if (program_.coherence == Coherence::volatile_ && program_.resources[resource].is_writable) {
    // No load may move across a fence, so this one is made each time that it is reached.
    builder_.emit(kernel::Op::device_fence, std::nullopt, {});
  }
  return shader::load(view(resource, element), access);
}

void Buffers::store(size_t resource, const Access& access, Expr value) {
  const ElementType element = value.type().element;
  written.insert(resource);
  builder_.store(view(resource, element), access.index, value, access.mask);
  note_storing(access.mask);
  if (ranges_(access.mask).low == 1) {
    const auto size = static_cast<int64_t>(size_of(element));
    if (const auto stripe = find_stripe(resource, access.index, size, global_id)) {
      stripes.insert(*stripe);
    }
  }
}

void Buffers::note_storing(Expr mask) {
  Facts facts = ranges_.facts();
  ranges_.assume(mask, true);
  Box box;
  for (size_t axis = 0; axis < box.size(); ++axis) {
    const Range ids = ranges_(global_id[axis]);
    box.at(axis) = storing ? hull(ids, storing->at(axis)) : ids;
  }
  storing = box;
  ranges_.set_facts(std::move(facts));
}

Expr Buffers::update(size_t resource, ElementType element) {
  read.insert(resource);
  written.insert(resource);
  return view(resource, element);
}

Expr Buffers::table(const Exprs& constants) {
  const Tensor contents(constants[0].type().element, {std::ssize(constants)});
  for (int64_t i = 0; i < std::ssize(constants); ++i) {
    builder_.constant_of(constants[i])->store(contents.data(), i);
  }
  const auto is_same = [&](const Tensor& other) {
    return other.type() == contents.type() &&
           std::memcmp(other.data(), contents.data(), contents.bytes()) == 0;
  };
  const size_t position = std::ranges::find_if(tables, is_same) - tables.begin();
  if (position == tables.size()) {
    tables.push_back(contents);
  }
  return view(bounds_.size() + position, contents.element());
}

} // namespace sennit::import::shader
