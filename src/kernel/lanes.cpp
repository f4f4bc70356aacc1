#include "kernel/lanes.hpp"

#include "base/denormals.hpp"
#include "base/error.hpp"
#include "kernel/operations.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <type_traits>

namespace sennit::kernel {
namespace {

using std::byte;
/// How a boolean is stored.
using Flag = std::uint8_t;

template <typename T>
T read(const byte* base, size_t index) {
  T value;
  std::memcpy(&value, base + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void write(byte* base, size_t index, T value) {
  std::memcpy(base + index * sizeof(T), &value, sizeof(T));
}

template <typename Result, typename T, typename Meaning>
void run_lanes(byte* __restrict result, const byte* a, [[maybe_unused]] const byte* b,
               [[maybe_unused]] const byte* c, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if constexpr (std::is_invocable_v<Meaning, T>) {
      write(result, i, static_cast<Result>(Meaning{}(read<T>(a, i))));
    } else if constexpr (std::is_invocable_v<Meaning, T, T>) {
      write(result, i, static_cast<Result>(Meaning{}(read<T>(a, i), read<T>(b, i))));
    } else {
      write(result, i, Meaning{}(read<T>(a, i), read<T>(b, i), read<T>(c, i)));
    }
  }
}

template <typename T, typename Result = T, typename Meaning>
LaneLoop each(Meaning /*meaning*/) {
  return run_lanes<Result, T, Meaning>;
}

#ifdef __x86_64__
template <typename T, typename Meaning>
[[gnu::target("avx2,fma"), gnu::flatten]] void
run_lanes_avx2(byte* __restrict result, const byte* a, const byte* b, const byte* c, size_t count) {
  run_lanes<T, T, Meaning>(result, a, b, c, count);
}
#endif

/// For operations that cost baseline x86-64 a library call for each element.
template <typename T, typename Meaning>
LaneLoop each_in_hardware(Meaning meaning) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return run_lanes_avx2<T, Meaning>;
  }
#endif
  return each<T>(meaning);
}

template <typename T>
LaneLoop float_loop(Op op) {
  switch (op) {
  case Op::add:
    return each<T>([](T a, T b) { return a + b; });
  case Op::subtract:
    return each<T>([](T a, T b) { return a - b; });
  case Op::multiply:
    return each<T>([](T a, T b) { return a * b; });
  case Op::divide:
    return each<T>([](T a, T b) { return a / b; });
  case Op::negate:
    return each<T>([](T a) { return -a; });
  case Op::absolute:
    return each<T>([](T a) { return std::fabs(a); });
  case Op::square_root:
    return each<T>([](T a) { return std::sqrt(a); });
  case Op::multiply_add:
  case Op::exact_multiply_add:
    return each_in_hardware<T>([](T a, T b, T c) { return std::fma(a, b, c); });
  case Op::floor:
    return each_in_hardware<T>([](T a) { return std::floor(a); });
  case Op::ceiling:
    return each_in_hardware<T>([](T a) { return std::ceil(a); });
  case Op::round_even:
    return each_in_hardware<T>([](T a) { return std::nearbyint(a); });
  default:
    return nullptr;
  }
}

template <typename T>
unsigned shift_count(T count) {
  return static_cast<unsigned>(count) % (8 * sizeof(T));
}

/// The integer operations that ignore the sign, on the unsigned type `T`.
template <typename T>
LaneLoop wrapping_loop(Op op) {
  // Narrow types would otherwise be promoted to `int`, whose overflow is undefined.
  using Wide = std::common_type_t<T, unsigned>;
  switch (op) {
  case Op::add:
    return each<T>([](Wide a, Wide b) { return a + b; });
  case Op::subtract:
    return each<T>([](Wide a, Wide b) { return a - b; });
  case Op::multiply:
    return each<T>([](Wide a, Wide b) { return a * b; });
  case Op::negate:
    return each<T>([](Wide a) { return 0 - a; });
  case Op::bit_and:
    return each<T>([](T a, T b) { return a & b; });
  case Op::bit_or:
    return each<T>([](T a, T b) { return a | b; });
  case Op::bit_xor:
    return each<T>([](T a, T b) { return a ^ b; });
  case Op::bit_not:
    return each<T>([](Wide a) { return ~a; });
  case Op::shift_left:
    return each<T>([](Wide a, T b) { return a << shift_count(b); });
  default:
    return nullptr;
  }
}

template <typename T>
T wrapping_negate(T a) {
  return static_cast<T>(0 - static_cast<std::make_unsigned_t<T>>(a));
}

template <typename T>
bool is_minus_one(T a) {
  return std::is_signed_v<T> && a == static_cast<T>(-1);
}

template <typename T>
LaneLoop integer_loop(Op op) {
  switch (op) {
  case Op::divide:
    return each<T>([](T a, T b) -> T {
      if (is_minus_one(b)) {
        return wrapping_negate(a);
      }
      return b == 0 ? 0 : a / b;
    });
  case Op::remainder:
    return each<T>([](T a, T b) { return b == 0 || is_minus_one(b) ? 0 : a % b; });
  case Op::absolute:
    return each<T>([](T a) { return std::is_unsigned_v<T> || a > 0 ? a : wrapping_negate(a); });
  case Op::shift_right:
    return each<T>([](T a, T b) { return a >> shift_count(b); });
  default:
    return wrapping_loop<std::make_unsigned_t<T>>(op);
  }
}

template <typename T>
LaneLoop number_loop(Op op) {
  switch (op) {
  case Op::minimum:
    return each<T>([](T a, T b) { return a < b ? a : b; });
  case Op::maximum:
    return each<T>([](T a, T b) { return a > b ? a : b; });
  case Op::equal:
    return each<T, Flag>([](T a, T b) { return a == b; });
  case Op::not_equal:
    return each<T, Flag>([](T a, T b) { return a != b; });
  case Op::less:
    return each<T, Flag>([](T a, T b) { return a < b; });
  case Op::less_equal:
    return each<T, Flag>([](T a, T b) { return a <= b; });
  default:
    if constexpr (std::is_integral_v<T>) {
      return integer_loop<T>(op);
    } else {
      return float_loop<T>(op);
    }
  }
}

/// Calls `choose` with a value of the C++ type that holds `element`.
template <typename Choose>
LaneLoop for_storage(ElementType element, Choose choose) {
  switch (element) {
  case ElementType::i8:
    return choose(std::int8_t{});
  case ElementType::boolean:
  case ElementType::u8:
  case ElementType::f8e4m3:
  case ElementType::f8e5m2:
    return choose(std::uint8_t{});
  case ElementType::i16:
    return choose(std::int16_t{});
  case ElementType::u16:
  case ElementType::f16:
  case ElementType::bf16:
    return choose(std::uint16_t{});
  case ElementType::i32:
    return choose(std::int32_t{});
  case ElementType::u32:
    return choose(uint32_t{});
  case ElementType::i64:
    return choose(int64_t{});
  case ElementType::u64:
    return choose(uint64_t{});
  case ElementType::f32:
    return choose(float{});
  case ElementType::f64:
    break;
  }
  return choose(double{});
}

template <typename T>
void run_select(byte* __restrict result, const byte* conditions, const byte* a, const byte* b,
                size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const T if_true = read<T>(a, i);
    const T if_false = read<T>(b, i);
    write(result, i, read<Flag>(conditions, i) != 0 ? if_true : if_false);
  }
}

template <typename To, typename From>
To converted(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (value <= static_cast<From>(Limits::min())) {
      return Limits::min();
    }
    if (value >= static_cast<From>(Limits::max())) {
      return Limits::max();
    }
    return std::isnan(value) ? 0 : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

/// Converts from whatever `Widen` turns a `From` into.
template <typename From, typename Widen>
LaneLoop convert_loop(ElementType target, Widen /*widen*/) {
  switch (target) {
  case ElementType::boolean:
    return each<From, Flag>([](From a) { return Widen{}(a) != 0; });
  case ElementType::f16:
    return each<From, std::uint16_t>([](From a) {
      return Scalar::from_double(ElementType::f16, static_cast<double>(Widen{}(a))).bits;
    });
  case ElementType::bf16:
    return each<From, std::uint16_t>([](From a) {
      return Scalar::from_double(ElementType::bf16, static_cast<double>(Widen{}(a))).bits;
    });
  default:
    return for_storage(target, []<typename To>(To) {
      return each<From, To>([](From a) { return converted<To>(Widen{}(a)); });
    });
  }
}

LaneLoop convert_loop(ElementType source, ElementType target) {
  switch (source) {
  case ElementType::f16:
    return convert_loop<std::uint16_t>(target, [](std::uint16_t a) { return f16_to_float(a); });
  case ElementType::bf16:
    return convert_loop<std::uint16_t>(target, [](std::uint16_t a) { return bf16_to_float(a); });
  default:
    return for_storage(source, [target]<typename From>(From) {
      return convert_loop<From>(target, [](From a) { return a; });
    });
  }
}

template <typename A, typename B>
void run_integer_dot(byte* result, const byte* sums, const byte* a, const byte* b, size_t count) {
  constexpr size_t terms = sizeof(uint32_t) / sizeof(A);
  for (size_t i = 0; i < count; ++i) {
    auto sum = read<uint32_t>(sums, i);
    for (size_t term = i * terms; term < (i + 1) * terms; ++term) {
      sum += static_cast<uint32_t>(read<A>(a, term) * read<B>(b, term));
    }
    write(result, i, sum);
  }
}

/// Adds the upper product first and rounds after each, as x86 does.
void run_bf16_dot(byte* result, const byte* sums, const byte* a, const byte* b, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    auto sum = read<float>(sums, i);
    for (const size_t term : {2 * i + 1, 2 * i}) {
      sum = std::fma(bf16_to_float(read<std::uint16_t>(a, term)),
                     bf16_to_float(read<std::uint16_t>(b, term)), sum);
    }
    write(result, i, sum);
  }
}

} // namespace

LaneLoop lane_loop(Op op, ElementType operand, ElementType result) {
  const OpDescription& description = describe(op);
  ensure((is_lane_wise(op) || op == Op::convert) && contains(description.domain, operand),
         description.name, " has no lane-wise meaning on ", operand);
  if (op == Op::convert) {
    return convert_loop(operand, result);
  }
  if (op == Op::select) {
    return for_storage(operand, []<typename T>(T) -> LaneLoop { return run_select<T>; });
  }
  if (op == Op::bit_not && operand == ElementType::boolean) {
    return each<Flag>([](Flag a) { return a == 0; });
  }
  return for_storage(operand, [op]<typename T>(T) { return number_loop<T>(op); });
}

LaneLoop dot_loop(ElementType a, ElementType b) {
  if (a == ElementType::bf16 && b == a) {
    return run_bf16_dot;
  }
  if (a == ElementType::i16 && b == a) {
    return run_integer_dot<std::int16_t, std::int16_t>;
  }
  if (a == ElementType::i8 && b == a) {
    return run_integer_dot<std::int8_t, std::int8_t>;
  }
  if (a == ElementType::u8 && b == ElementType::i8) {
    return run_integer_dot<std::uint8_t, std::int8_t>;
  }
  return nullptr;
}

LaneLoop saturating_dot_loop() {
  return [](byte* result, const byte* a, const byte* b, const byte*, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      const auto product = [&](size_t term) {
        return read<std::uint8_t>(a, term) * read<std::int8_t>(b, term);
      };
      const int sum = product(2 * i) + product(2 * i + 1);
      write(result, i, static_cast<std::int16_t>(std::clamp(sum, -0x8000, 0x7fff)));
    }
  };
}

Scalar fold(Op op, ElementType result, std::span<const Scalar> operands) {
  std::array<const byte*, 3> bits{};
  for (size_t i = 0; i < operands.size(); ++i) {
    bits.at(i) = reinterpret_cast<const byte*>(&operands[i].bits);
  }
  const LaneLoop loop = lane_loop(op, operands.back().type, result);
  const DenormalMode gradual(false);
  Scalar folded{result, 0};
  loop(reinterpret_cast<byte*>(&folded.bits), bits[0], bits[1], bits[2], 1);
  return folded;
}

} // namespace sennit::kernel
