#include "import/onnx/sampler.hpp"

namespace sennit::import::onnx {
namespace {

constexpr int64_t least_lanes = 8;
constexpr int64_t most_sums = 8;

/// What an invocation's number of channels should divide, for the invocations to fill vectors.
int64_t vector_count(int64_t channels) {
  if (channels % (2 * least_lanes) == 0 && channels >= most_sums * least_lanes) {
    return channels / (2 * least_lanes);
  }
  return channels % least_lanes == 0 ? channels / least_lanes : channels;
}

Exprs add_neighbour(const Sampler& sampler, const Exprs& at, const Tap& tap, const Exprs& sums) {
  const Channels& channels = sampler.channels;
  const auto add = [&](Expr weight, const std::function<Expr(Expr)>& keep) {
    Exprs next;
    for (int64_t i = 0; i < channels.each(); ++i) {
      const Expr value =
          keep(sampler.maps.load(channels.place(at, channels.channel(sampler.first_channel, i))));
      next.push_back(sampler.takes_maximum ? maximum(sums[i], weight * value)
                                           : multiply_add(weight, value, sums[i]));
    }
    return next;
  };
  // Neighbouring invocations that share their position also share a branch.
  if (channels.invocations() > 1 && !sampler.takes_maximum) {
    return tap.inside.builder->if_else(
        tap.inside, [&] { return add(tap.weight, std::identity{}); }, [&] { return sums; });
  }
  const auto if_inside = [&](Expr value) { return select(tap.inside, value, 0); };
  return add(if_inside(tap.weight), if_inside);
}

/// `outer` joins the taps of the axes that `at` has.
Exprs add_neighbours(const Sampler& sampler, std::span<const Taps> axes, const Exprs& at,
                     const Tap& outer, Exprs sums) {
  if (axes.empty()) {
    return add_neighbour(sampler, at, outer, sums);
  }
  for (const Tap& tap : axes.front()) {
    const Tap joint =
        outer.weight ? Tap{{}, outer.weight * tap.weight, outer.inside & tap.inside} : tap;
    sums = add_neighbours(sampler, axes.subspan(1), joined(at, {tap.position}), joint,
                          std::move(sums));
  }
  return sums;
}

} // namespace

Channels::Channels(int64_t count, bool must_lie_last)
    : lie_last_(must_lie_last || count >= least_lanes),
      each_(std::clamp<int64_t>(lie_last_ ? count / least_lanes : count, 1, most_sums)) {
  while (vector_count(count) % each_ != 0) {
    --each_;
  }
  invocations_ = count / each_;
}

Exprs Sampler::zeros() const {
  return Exprs(channels.each(), image.builder->as({element()}, 0));
}

Exprs Sampler::add(const std::vector<Taps>& axes, Exprs sums) const {
  return add_neighbours(*this, axes, {image}, {}, std::move(sums));
}

void Sampler::store(const ops::Array& result, const Exprs& at, const Exprs& values) const {
  for (int64_t i = 0; i < channels.each(); ++i) {
    result.store(channels.place(at, channels.channel(first_channel, i)), values[i]);
  }
}

} // namespace sennit::import::onnx
