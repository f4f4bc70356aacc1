// Takes the operations on open sizes to the thread's tape or valuation.
#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/hasher.hpp"
#include "base/tape.hpp"

#include <utility>

namespace sennit {
namespace {

constinit thread_local SizeScope::Context current{};

} // namespace

SizeScope::SizeScope(Context context) : outer_(std::exchange(current, context)) {}

SizeScope::SizeScope(Valuation values)
    : values_(std::move(values)), outer_(std::exchange(current, {.values = &values_})) {}

SizeScope::~SizeScope() {
  current = outer_;
}

SizeScope::Context SizeScope::context() {
  return current;
}

Valuation SizeScope::values() {
  if (current.values != nullptr) {
    return *current.values;
  }
  return current.tape != nullptr ? current.tape->traced() : Valuation();
}

std::string with_open_sizes(const std::function<std::string()>& make_text) {
  const SizeScope scope(SizeScope::Context{current.tape, current.values, true, current.is_shared});
  return make_text();
}

void print_size(std::ostream& out, Size size) {
  if (current.prints_terms && size.is_open()) {
    out << Valuation::term_start << size.formula().term << Valuation::term_end;
  } else {
    out << size.peek();
  }
}

Tape& Tape::of(Size size) {
  ensure(current.tape != nullptr && current.tape->serial_ == size.tape_,
         "an open size has outlived its plan");
  return *current.tape;
}

std::unique_lock<std::recursive_mutex> Tape::take_turn() const {
  return current.is_shared ? std::unique_lock(mutex_) : std::unique_lock<std::recursive_mutex>();
}

Size Size::settle() const {
  return current.values != nullptr ? Size((*current.values)(Formula(value_, term_)))
                                   : Tape::of(*this).settle(*this);
}

Size Size::trace(Op op, Size a, Size b) {
  a = a.settled();
  b = b.settled();
  return (a.term_ | b.term_) != 0 ? current.tape->apply(op, a, b)
                                  : Size(compute(op, a.value_, b.value_));
}

bool Size::trace_equal(Size a, Size b) {
  a = a.settled();
  b = b.settled();
  if (a.term_ != b.term_) {
    current.tape->guard(a, b, true);
  }
  return a.value_ == b.value_;
}

bool Size::trace_less(Size a, Size b) {
  a = a.settled();
  b = b.settled();
  if (a.term_ != b.term_) {
    current.tape->guard(a, b, false);
  }
  return a.value_ < b.value_;
}

int64_t Size::pinned() const {
  const Size size = settled();
  if (size.term_ != 0) {
    current.tape->pin({size});
  }
  return size.value_;
}

int64_t Size::estimate(bool is_typical) const {
  const Size size = settled();
  // An estimate need not pass the guards, but it stands for a count.
  return size.term_ != 0 ? std::max<int64_t>(current.tape->estimate(size.formula(), is_typical), 1)
                         : size.value_;
}

int64_t Size::guarded() const {
  const int64_t value = peek();
  equal(*this, value);
  return value;
}

std::optional<Size> Size::exact_quotient(Size divisor) const {
  const Size size = settled();
  divisor = divisor.settled();
  if ((size.term_ | divisor.term_) != 0) {
    return current.tape->exact_quotient(size, divisor);
  }
  return divisor.value_ != 0 && size.value_ % divisor.value_ == 0 ? std::optional(size / divisor)
                                                                  : std::nullopt;
}

void Size::add_to(Hasher& hasher) const {
  const Size size = settled();
  if (size.term_ != 0) {
    // No constant comes near the first of these.
    hasher(std::numeric_limits<int64_t>::min(), size.term_, size.tape_);
  } else {
    hasher(size.value_);
  }
}

} // namespace sennit
