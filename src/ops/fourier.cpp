#include "ops/fourier.hpp"

#include "base/limits.hpp"
#include "base/stop.hpp"

#include <bit>
#include <complex>
#include <numbers>

namespace sennit::ops {
namespace {

using Line = std::vector<Complex>;

/// The `turn`-th of `count` steps round the unit circle, exact at every quarter.
std::complex<double> root_of_unity(int64_t turn, int64_t count) {
  const int64_t quarters = 4 * (turn % count);
  const double rest = static_cast<double>(quarters % count) / static_cast<double>(count);
  std::complex<double> root = std::polar(1.0, rest * std::numbers::pi / 2);
  for (int64_t i = 0; i < quarters / count; ++i) {
    root = {-root.imag(), root.real()};
  }
  return root;
}

Complex operator-(Complex a, Complex b) {
  return {a.real - b.real, a.imaginary - b.imaginary};
}

Complex swapped(Complex z) {
  return {z.imaginary, z.real};
}

Complex times_minus_i(Complex z) {
  return {z.imaginary, -z.real};
}

Complex load(Arrays& arrays, Planes planes, const Exprs& at) {
  return {arrays.read(planes.real).load(at), arrays.read(planes.imaginary).load(at)};
}

/// The transform of a prime length. Mirrored inputs share their cosines, and outputs their sums.
Line odd_butterfly(const Line& x) {
  const int64_t count = std::ssize(x);
  Line y(count, x[0]);
  for (int64_t k = 1; 2 * k < count; ++k) {
    y[0] = y[0] + (x[k] + x[count - k]);
    Complex even = x[0];
    Complex odd;
    for (int64_t j = 1; 2 * j < count; ++j) {
      const auto add = [](Complex sum, Complex z, double factor) {
        return sum.real ? Complex{multiply_add(z.real, factor, sum.real),
                                  multiply_add(z.imaginary, factor, sum.imaginary)}
                        : Complex{z.real * factor, z.imaginary * factor};
      };
      const std::complex<double> root = root_of_unity(j * k, count);
      even = add(even, x[j] + x[count - j], root.real());
      odd = add(odd, x[j] - x[count - j], root.imag());
    }
    y[k] = even + times_minus_i(odd);
    y[count - k] = even - times_minus_i(odd);
  }
  return y;
}

/// The transform of a few values in registers.
Line butterfly(const Line& x) {
  const int64_t half = std::ssize(x) / 2;
  if (x.size() % 2 == 1) {
    return odd_butterfly(x);
  }
  std::array<Line, 2> parts;
  for (size_t i = 0; i < x.size(); ++i) {
    parts.at(i % 2).push_back(x[i]);
  }
  const Line even = butterfly(parts[0]);
  const Line odd = butterfly(parts[1]);
  Line y(x.size());
  for (int64_t k = 0; k < half; ++k) {
    const std::complex<double> root = root_of_unity(k, 2 * half);
    const auto constant = [&](double value) {
      return x[0].real.builder->as(x[0].real.type(), value);
    };
    const Complex turned = k == 0 ? odd[k]
                           : 2 * k == half
                               ? times_minus_i(odd[k])
                               : odd[k] * Complex{constant(root.real()), constant(-root.imag())};
    y[k] = even[k] + turned;
    y[k + half] = even[k] - turned;
  }
  return y;
}

/// Nothing if a prime factor is too large for a butterfly. The first should be 8, after which the
/// neighbouring lanes of every pass store to neighbouring elements.
std::optional<std::vector<int64_t>> choose_radices(int64_t length) {
  std::vector<int64_t> radices;
  for (const int64_t radix : {8, 4, 7, 5, 3, 2, 11, 13}) {
    for (; length % radix == 0; length /= radix) {
      radices.push_back(radix);
    }
  }
  radices.resize(std::max<size_t>(radices.size(), 1), 1);
  return length == 1 ? std::optional(radices) : std::nullopt;
}

} // namespace

Complex operator+(Complex a, Complex b) {
  return {a.real + b.real, a.imaginary + b.imaginary};
}

Complex operator*(Complex a, Complex b) {
  return {multiply_add(a.real, b.real, -(a.imaginary * b.imaginary)),
          multiply_add(a.real, b.imaginary, a.imaginary * b.real)};
}

Fourier::Source Fourier::reader(Planes planes) {
  return [planes](Arrays& arrays) -> Load {
    const Array real = arrays.read(planes.real);
    return [real, imaginary = arrays.read(planes.imaginary)](Expr row, Expr index) {
      return Complex{real.load({row, index}), imaginary.load({row, index})};
    };
  };
}

Fourier::Sink Fourier::writer(int64_t length) const {
  return [type = SizedType{element_, {rows_, length}}](Arrays& arrays) -> Store {
    const Array real = arrays.write(type);
    return [real, imaginary = arrays.write(type)](Expr row, Expr index, Complex value) {
      real.store({row, index}, value.real);
      imaginary.store({row, index}, value.imaginary);
    };
  };
}

Planes Fourier::roots(const Shape& shape, int64_t order,
                      const std::function<int64_t(int64_t)>& turn) const {
  limits::generated_elements.check(element_count(shape));
  const Tensor real(element_, shape);
  const Tensor imaginary(real.type());
  for (int64_t i = 0; i < real.size(); ++i) {
    throw_if_stopped();
    const std::complex<double> root = root_of_unity(turn(i), order);
    Scalar::from_double(element_, root.real()).store(real.data(), i);
    Scalar::from_double(element_, -root.imag()).store(imaginary.data(), i);
  }
  return {builder_.constant(real), builder_.constant(imaginary)};
}

/// Each pass divides `done` interleaved lines into `radix` times as many shorter ones.
NodeIds Fourier::run_passes(int64_t length, const std::vector<int64_t>& radices, Source source,
                            const Sink& sink) const {
  int64_t done = 1;
  for (size_t pass = 0;; ++pass) {
    const int64_t radix = radices[pass];
    const int64_t rest = length / done / radix;
    const bool is_last = rest == 1;
    const Planes twiddles = is_last ? Planes{} : roots({radix, rest}, radix * rest, [&](int64_t i) {
      return i / rest * (i % rest);
    });
    const auto code = [&](Arrays& arrays, const Exprs& at) {
      const Expr lines = done == 1 ? arrays.code().index(1) : arrays.argument(done);
      const Expr line = done == 1 ? arrays.code().index(0) : at[2];
      const Expr spacing = arrays.argument(length / radix);
      const Load read = source(arrays);
      Line values;
      for (int64_t i = 0; i < radix; ++i) {
        values.push_back(read(at[0], at[1] * lines + line + spacing * i));
      }
      values = butterfly(values);
      if (!is_last) {
        const Load twiddle = reader(twiddles)(arrays);
        for (int64_t i = 1; i < radix; ++i) {
          values[i] = values[i] * twiddle(arrays.code().index(i), at[1]);
        }
      }
      const auto place = [&](int64_t i) { return (at[1] * radix + i) * lines + line; };
      if (is_last) {
        const Store write = sink(arrays);
        for (int64_t i = 0; i < radix; ++i) {
          write(at[0], place(i), values[i]);
        }
        return;
      }
      // Stores that follow each other into one array are interleaved in registers.
      for (const auto part : {&Complex::real, &Complex::imaginary}) {
        const Array result = arrays.write({element_, {rows_, length}});
        for (int64_t i = 0; i < radix; ++i) {
          result.store({at[0], place(i)}, values[i].*part);
        }
      }
    };
    NodeIds results = for_each_index(
        builder_, "butterflies", done == 1 ? Sizes{rows_, rest} : Sizes{rows_, rest, done}, code);
    if (is_last) {
      return results;
    }
    source = reader({results[0], results[1]});
    done *= radix;
  }
}

/// Bluestein's way: as j k = (j^2 + k^2 - (k - j)^2) / 2, the transform is a convolution with a
/// chirp, which transforms of a longer, smooth length can do.
NodeIds Fourier::convolve_with_chirp(int64_t length, const Source& source, const Sink& sink) const {
  limits::generated_elements.check(length);
  const auto longer = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length - 1));
  const Planes chirp = roots({1, length}, 2 * length, [](int64_t i) { return i * i; });
  // Gives `value(chirp, index)` below `length`, and else zero.
  const auto padded = [&](Arrays& arrays) {
    return [&arrays, read = reader(chirp)(arrays), end = arrays.argument(length)](
               Expr index, const std::function<Complex(Complex, Expr)>& value) {
      const Expr within = minimum(index, end - 1);
      const Complex z = value(read(arrays.code().index(0), within), within);
      return Complex{select(index < end, z.real, 0), select(index < end, z.imaginary, 0)};
    };
  };
  const Source filter = [&](Arrays& arrays) -> Load {
    return [within = padded(arrays), period = arrays.argument(longer)](Expr, Expr index) {
      const Complex z =
          within(minimum(index, period - index), [](Complex root, Expr) { return root; });
      const Expr count = convert(period, z.real.type().element);
      return Complex{z.real / count, -z.imaginary / count};
    };
  };
  const Source signal = [&](Arrays& arrays) -> Load {
    return [within = padded(arrays), read = source(arrays)](Expr row, Expr index) {
      return within(index, [&](Complex root, Expr at) { return read(row, at) * root; });
    };
  };
  const Fourier single(builder_, element_, 1);
  const NodeIds response = single.transform(longer, false, filter, single.writer(longer));
  const NodeIds spectra = transform(longer, false, signal, writer(longer));

  const Source filtered = [&](Arrays& arrays) -> Load {
    const Load read = reader({spectra[0], spectra[1]})(arrays);
    return [read, gain = reader({response[0], response[1]})(arrays)](Expr row, Expr index) {
      const Complex z = read(row, index);
      return z * gain(row.builder->index(0), index);
    };
  };
  const NodeIds sums = transform(longer, true, filtered, writer(longer));
  return for_each_index(builder_, "chirp", {rows_, length}, [&](Arrays& arrays, const Exprs& at) {
    const Complex z = load(arrays, {sums[0], sums[1]}, at);
    const Complex result = z * load(arrays, chirp, {arrays.code().index(0), at[1]});
    sink(arrays)(at[0], at[1], result);
  });
}

NodeIds Fourier::transform(int64_t length, bool is_inverse, const Source& source,
                           const Sink& sink) const {
  if (is_inverse) {
    // Exchanging the parts, before and after, reverses the direction.
    const Source swapping_source = [&](Arrays& arrays) -> Load {
      return [read = source(arrays)](Expr row, Expr index) { return swapped(read(row, index)); };
    };
    const Sink swapping_sink = [&](Arrays& arrays) -> Store {
      return [write = sink(arrays)](Expr row, Expr index, Complex z) {
        write(row, index, swapped(z));
      };
    };
    return transform(length, false, swapping_source, swapping_sink);
  }
  const std::optional<std::vector<int64_t>> radices = choose_radices(length);
  return radices ? run_passes(length, *radices, source, sink)
                 : convolve_with_chirp(length, source, sink);
}

/// The even and the odd samples go through one transform of half the length, as its two parts.
NodeIds Fourier::transform_real(int64_t length, const Source& source, const Sink& sink) const {
  const bool is_even = length % 2 == 0;
  const int64_t period = is_even ? length / 2 : length;
  const Source packed = [&](Arrays& arrays) -> Load {
    return [is_even, read = source(arrays)](Expr row, Expr index) {
      const Expr first = read(row, is_even ? index * 2 : index).real;
      return Complex{first,
                     is_even ? read(row, index * 2 + 1).real : row.builder->as(first.type(), 0)};
    };
  };
  const NodeIds spectra = transform(period, false, packed, writer(period));
  const int64_t count = (length + 1) / 2;
  const Planes turns = is_even ? roots({count}, length, std::identity{}) : Planes{};
  return for_each_index(builder_, "unmix", {rows_, count}, [&](Arrays& arrays, const Exprs& at) {
    const Load read = reader({spectra[0], spectra[1]})(arrays);
    const Store write = sink(arrays);
    const Expr end = arrays.argument(period);
    const Expr is_first = equal(at[1], 0);
    const Complex own = read(at[0], at[1]);
    const Complex other = read(at[0], minimum(end - at[1], end - 1));
    const Complex mirrored{select(is_first, own.real, other.real),
                           -select(is_first, own.imaginary, other.imaginary)};
    Complex twice = own + mirrored;
    if (is_even) {
      twice = twice + times_minus_i(own - mirrored) * load(arrays, turns, {at[1]});
    }
    write(at[0], at[1], {twice.real * 0.5, twice.imaginary * 0.5});
    if (is_even) {
      arrays.code().if_then(is_first, [&] {
        write(at[0], end, {own.real - own.imaginary, arrays.code().as(own.real.type(), 0)});
      });
    }
  });
}

} // namespace sennit::ops
