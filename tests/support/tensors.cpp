#include "support/tensors.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <sys/mman.h>
#include <unistd.h>

namespace sennit::test {
namespace {

bool is_close(Scalar actual, Scalar expected, double tolerance) {
  if (actual == expected || !is_float(expected.type)) {
    return actual == expected;
  }
  const double got = actual.to_double();
  const double wanted = expected.to_double();
  if (!std::isfinite(wanted)) {
    return std::isnan(wanted) && std::isnan(got);
  }
  return std::abs(got - wanted) < tolerance * std::max(1.0, std::abs(wanted));
}

} // namespace

Tensor varied(const TensorType& type, uint32_t seed, double scale) {
  Tensor tensor(type);
  std::mt19937_64 random(seed);
  std::vector<uint64_t> ranks(tensor.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::ranges::shuffle(ranks, random);
  const double shift = std::uniform_real_distribution(0.05, 0.95)(random);
  const uint64_t odd_factor = random() | 1;
  for (int64_t i = 0; i < std::ssize(ranks); ++i) {
    const double fraction = (static_cast<double>(ranks[i]) + shift) / std::ssize(ranks);
    const uint64_t integer = type.element == boolean ? ranks[i] % 2 : ranks[i] * odd_factor;
    const Scalar value = is_float(type.element)
                             ? Scalar::from_double(type.element, (2 * fraction - 1) * scale)
                             : Scalar::from_integer(type.element, static_cast<int64_t>(integer));
    value.store(tensor.data(), i);
  }
  return tensor;
}

Tensor tensor_of(ElementType element, const Shape& shape, const std::vector<double>& numbers) {
  const Tensor tensor(element, {std::ssize(numbers)});
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    Scalar::from_double(element, numbers[i]).store(tensor.data(), i);
  }
  return tensor.reshaped(shape);
}

testing::AssertionResult agree(const Tensors& actual, const Tensors& expected, double tolerance) {
  if (!std::ranges::equal(actual, expected, {}, &Tensor::type, &Tensor::type)) {
    return testing::AssertionFailure() << "the tensors differ in number or type";
  }
  for (size_t which = 0; which < actual.size(); ++which) {
    const TensorType& type = expected[which].type();
    for (int64_t i = 0, count = element_count(type.shape); i < count; ++i) {
      const Scalar got = Scalar::load(type.element, actual[which].data(), i);
      const Scalar wanted = Scalar::load(type.element, expected[which].data(), i);
      if (!is_close(got, wanted, tolerance)) {
        return testing::AssertionFailure()
               << "element " << i << " of tensor " << which << ", " << to_string(type) << ", is "
               << got.to_double() << ": expected " << wanted.to_double() << " within " << tolerance;
      }
    }
  }
  return testing::AssertionSuccess();
}

double sum_tolerance(int64_t terms) {
  constexpr double other_roundings = 4;
  const double root = std::sqrt(static_cast<double>(terms));
  return (root + other_roundings) * std::numeric_limits<float>::epsilon() * root;
}

Tensor guarded(const TensorType& type, GuardSide side) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const size_t usable = round_up(static_cast<int64_t>(type.bytes()), page);
  const size_t mapped = usable + 2 * page;
  void* start = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ensure(start != MAP_FAILED, "cannot map ", mapped, " bytes");
  const std::shared_ptr<void> owner(start, [mapped](void* pages) { munmap(pages, mapped); });
  std::byte* first = static_cast<std::byte*>(start) + page;
  ensure(mprotect(first, usable, PROT_READ | PROT_WRITE) == 0, "cannot open ", usable, " bytes");
  std::memset(first, 0xff, usable);
  return Tensor::borrow(type, side == GuardSide::before ? first : first + usable - type.bytes(),
                        owner);
}

} // namespace sennit::test
