// Selection: for each step an algorithm, its tiles and its tasks, as plain data. A kernel is a
// function of that choice, so its key is known before any code is written.
#pragma once

#include "backend/cpu/select/direct.hpp"
#include "backend/cpu/select/filter_profile.hpp"
#include "backend/cpu/select/separable.hpp"
#include "backend/cpu/select/signature.hpp"
#include "backend/cpu/select/window.hpp"
#include "backend/cpu/select/winograd.hpp"

namespace sennit::cpu {

/// The only kernel that the primitive has, or a copy.
struct PlainChoice {};

/// For a convolution that is depthwise, or in groups so small that a vector holds several whole.
struct DepthwiseChoice {};

/// See `choose_thin`.
struct ThinChoice {
  DirectChoice direct;
  SENNIT_FIELDS(direct)
};

struct AttentionChoice {

  Tile score_tile;
  Tile result_tile;
  /// Whether each query passes over the keys and the values where they lie, without tiles.
  bool streams = false;
  /// At least. Each task stages the keys and the values again.
  int64_t queries_per_task = 1;
  SENNIT_FIELDS(score_tile, result_tile, streams, queries_per_task)
};

using Algorithm = std::variant<PlainChoice, DepthwiseChoice, StagedWindowChoice, ThinChoice,
                               DirectChoice, WinogradChoice, SeparableChoice, AttentionChoice>;

/// What a step's packings are made from.
struct Weights {
  graph::Constant constant;
  /// The scales and zero points of compressed ones, or the filters of a separable convolution.
  std::vector<graph::Constant> parameters;
  /// For Winograd's method and paired products, unless an earlier plan has packed them so.
  std::optional<FilterProfile> profile;
};

struct Choice {
  Signature signature;
  Algorithm algorithm;
  /// Of those two. Under one target and one set of options, it decides the kernel.
  Digest key;
  /// Of a product with constant weights.
  std::optional<Weights> weights;
};

/// Whether an earlier plan has packed these weights so.
using IsPacked = std::function<bool(const Weights& weights, const Algorithm& algorithm)>;

/// By step. `is_packed` spares work, and changes no choice.
std::vector<Choice> select(const graph::Graph& graph, const memory::Schedule& schedule,
                           const Settings& settings, const IsPacked& is_packed);

/// Such as "convolution 3x3 winograd 4x4".
std::string kind_of(const Signature& signature, const Algorithm& algorithm);

std::string print(const Choice& choice);

} // namespace sennit::cpu
