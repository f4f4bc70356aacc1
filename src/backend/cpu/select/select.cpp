#include "backend/cpu/select/select.hpp"

#include "backend/common/kind.hpp"
#include "base/spell.hpp"
#include "base/thread_pool.hpp"

#include <map>

namespace sennit::cpu {
namespace {

/// The rows of a tile are addressed by a register each.
constexpr int most_tile_rows = 8;
/// So many that no shorter tile would suit them better.
constexpr int64_t many_rows = 1 << 16;

/// What can be chosen from a signature alone.
struct Options {
  Algorithm usual;
  /// Faster ones that not all weights suit, the fastest first.
  std::vector<Algorithm> fast;
  std::optional<backend::ConstantView> weights;
  std::vector<backend::ConstantView> parameters;
};

bool suits_depthwise(const Problem& problem, const Target& target) {
  const Size size = problem.channels();
  return problem.constant_weights && !problem.is_integer() && problem.groups > 1 &&
         size == problem.outputs() && size < target.lanes && target.lanes % size == 0;
}

/// For so few queries, as in decoding, laying out the keys and the values would take longer than
/// their products.
bool should_stream(const memory::Step& step, const Settings& settings) {
  constexpr int64_t most_queries = 3;
  const auto is_at_most = [](Size size, int64_t most) { return !size.is_open() && size <= most; };
  const memory::Storage& keys = step.operands[graph::Attention::keys].storage;
  const size_t last = keys.rank() - 1;
  const int64_t widest = int64_t{settings.target.lanes} * settings.target.registers / 2;
  return is_at_most(step.result.shape()[last - 1], most_queries) &&
         is_at_most(keys.shape()[last - 1], widest) &&
         is_at_most(step.result.shape()[last], widest) && backend::is_contiguous(keys, last - 1) &&
         backend::is_contiguous(step.operands[graph::Attention::values].storage, last);
}

/// Enough queries to repay staging the keys and the values, and also scaling the keys for pairs.
constexpr int64_t least_queries_per_task = 192;
constexpr int64_t least_paired_queries_per_task = 384;

/// Only for the scores. The softmax leaves rows too uneven for paired products to trust.
bool should_pair_scores(const memory::Step& step, const Settings& settings) {
  const Sizes queries = step.operands[graph::Attention::queries].storage.shape();
  const Size depth = queries.back();
  if (!settings.paired_products || settings.bf16 || depth.is_open() ||
      depth % settings.target.lanes != 0) {
    return false;
  }
  const int64_t rows =
      std::min(queries[queries.size() - 2].nominal(), least_paired_queries_per_task);
  const int64_t keys = step.operands[graph::Attention::keys].storage.shape().back().nominal();
  return should_pair(settings.target, rows, depth, keys, most_tile_rows, WeightSource::staged);
}

/// Neither tile's shape depends on the number of queries, and few on that of keys.
AttentionChoice choose_attention(const memory::Step& step, const Settings& settings) {
  const ElementType factor = settings.bf16 ? ElementType::bf16 : ElementType::f32;
  const Arithmetic plain{factor, factor};
  const auto tile_for = [&](int64_t outputs, Arithmetic arithmetic) {
    return choose_tile(settings.target, many_rows, outputs, most_tile_rows, arithmetic);
  };
  const Size keys = step.operands[graph::Attention::keys].storage.shape().back();
  const Sizes result = step.result.shape();
  const bool pairs = should_pair_scores(step, settings);
  constexpr int64_t tasks_per_thread = 8;
  const int64_t all_queries = volume(part_of(result, 0, result.size() - 1)).typical();
  return {tile_for(settings.tiled_extent(keys), pairs ? paired_arithmetic : plain),
          tile_for(result.back().nominal(), plain), should_stream(step, settings),
          std::max(pairs ? least_paired_queries_per_task : least_queries_per_task,
                   all_queries / (tasks_per_thread * settings.threads))};
}

Options list_options(const Signature& signature, const Settings& settings) {
  if (signature.node.is<graph::Attention>()) {
    return {choose_attention(signature.step, settings)};
  }
  if (const auto* pool = signature.node.as<graph::Pool>()) {
    const auto staged =
        choose_staged_window(signature.step.operands[0].storage, signature.step.result,
                             pool->window, true, settings.target);
    return staged ? Options{*staged} : Options{};
  }
  if (signature.node.is<graph::SeparableConvolution>()) {
    const backend::SeparableProblem problem(signature.node, signature.step, signature.roots);
    return {.usual = choose_separable(problem, settings),
            .weights = problem.pointwise.constant_weights,
            .parameters = {problem.depthwise.constant_weights.value()}};
  }
  if (!signature.node.is<graph::Convolution, graph::MatrixProduct, graph::CompressedProduct>()) {
    return {};
  }
  const Problem problem = backend::make_problem(signature.node, signature.step, signature.roots);
  if (problem.is_integer() && !problem.constant_weights) {
    fail_unsupported("an integer product needs the same constant weights for the whole batch");
  }
  Options options{.weights = problem.constant_weights, .parameters = problem.parameters};
  if (suits_depthwise(problem, settings.target)) {
    const auto staged = choose_staged_window(problem.input.storage, problem.output.storage,
                                             problem.window, false, settings.target);
    options.usual = staged && problem.channels() == 1 ? Algorithm(*staged) : DepthwiseChoice{};
  } else if (const std::optional<DirectChoice> thin = choose_thin(problem, settings)) {
    options.usual = ThinChoice{*thin};
  } else {
    options.usual = choose_direct(problem, settings, choose_arithmetic(problem, settings));
    if (const std::optional<DirectChoice> small = choose_for_small_weights(problem, settings)) {
      options.fast.emplace_back(*small);
    }
    if (const std::optional<WinogradChoice> winograd = choose_winograd(problem, settings)) {
      options.fast.emplace_back(*winograd);
    }
    if (const std::optional<DirectChoice> paired = choose_paired(problem, settings)) {
      options.fast.emplace_back(*paired);
    }
  }
  return options;
}

/// Weights that are packed for a method have been found fit for it.
Algorithm choose(const Options& options, Weights& weights, const IsPacked& is_packed) {
  for (const Algorithm& fast : options.fast) {
    if (const auto* direct = std::get_if<DirectChoice>(&fast);
        direct != nullptr && direct->has_small_weights) {
      return has_small_weights(weights.constant) ? fast : options.usual;
    }
    if (is_packed(weights, fast)) {
      return fast;
    }
    weights.profile = std::holds_alternative<WinogradChoice>(fast)
                          ? profile_filters(weights.constant)
                          : sample_filters(weights.constant);
    if (weights.profile) {
      return fast;
    }
  }
  return options.usual;
}

std::string suffix_of(const Tile& tile) {
  if (tile.arithmetic.grain() > 1) {
    return tile.arithmetic.is_paired ? " paired" : " i8 narrow";
  }
  return tile.arithmetic.is_f32() ? "" : text(' ', tile.arithmetic.weight);
}

} // namespace

std::vector<Choice> select(const graph::Graph& graph, const memory::Schedule& schedule,
                           const Settings& settings, const IsPacked& is_packed) {
  std::vector<Choice> choices;
  choices.reserve(schedule.steps.size());
  // Identical steps get one number, and `firsts` has the first step of each.
  std::map<Digest, size_t> numbers;
  std::vector<size_t> firsts;
  for (const memory::Step& step : schedule.steps) {
    Choice& choice = choices.emplace_back(Signature(graph[step.node], step, schedule.roots));
    choice.key = choice.signature.digest();
    if (numbers.try_emplace(choice.key, firsts.size()).second) {
      firsts.push_back(choices.size() - 1);
    }
  }
  std::vector<Options> options(firsts.size());
  parallel_for(firsts.size(), settings.threads, [&](size_t number, int) {
    const size_t first = firsts[number];
    options[number] = with_context("node '" + graph[schedule.steps[first].node].name + "'", [&] {
      return list_options(choices[first].signature, settings);
    });
  });
  parallel_for(choices.size(), settings.threads, [&](size_t index, int) {
    Choice& choice = choices[index];
    const Options& own = options[numbers.at(choice.key)];
    const auto bound = [&](const backend::ConstantView& view) {
      return view.in(schedule.roots[choice.signature.bindings[view.root]]);
    };
    if (own.weights) {
      choice.weights = Weights{bound(*own.weights)};
      std::ranges::transform(own.parameters, std::back_inserter(choice.weights->parameters), bound);
    }
    choice.algorithm = choice.weights ? choose(own, *choice.weights, is_packed) : own.usual;
    choice.key = digest_of(choice.key, choice.algorithm);
  });
  return choices;
}

std::string kind_of(const Signature& signature, const Algorithm& algorithm) {
  const std::string kind = signature.step.copy_reason ? "copy" : backend::kind_of(signature.node);
  if (const auto* direct = std::get_if<DirectChoice>(&algorithm)) {
    if (const std::optional<Compression>& compression = direct->compression) {
      return text(kind, ' ', name_of(compression->layout.code),
                  compression->rounds_input() ? text(" by ", compression->input) : "");
    }
    return kind + suffix_of(direct->tile);
  }
  if (const auto* winograd = std::get_if<WinogradChoice>(&algorithm)) {
    return text(kind, " winograd ", winograd->rows.outputs(), 'x', winograd->columns.outputs(),
                suffix_of(winograd->tile));
  }
  if (const auto* attention = std::get_if<AttentionChoice>(&algorithm)) {
    return kind + suffix_of(attention->score_tile);
  }
  if (std::holds_alternative<DepthwiseChoice>(algorithm)) {
    const Sizes& weights = signature.step.operands[graph::Convolution::weights].storage.shape();
    return kind + (weights[1] == 1 ? " depthwise" : " grouped");
  }
  if (const auto* staged = std::get_if<StagedWindowChoice>(&algorithm)) {
    return text(kind, signature.node.is<graph::Pool>() ? "" : " depthwise",
                staged->is_planar ? " planar" : " staged");
  }
  return std::holds_alternative<ThinChoice>(algorithm) ? kind + " thin" : kind;
}

std::string print(const Choice& choice) {
  const memory::Step& step = choice.signature.step;
  std::string printed =
      text("choice ", choice.key.hex(),
           std::visit([](const auto& held) { return spell_fields(held); }, choice.algorithm), '\n');
  for (const memory::Operand& operand : step.operands) {
    printed += text("  reads ", operand.storage, '\n');
  }
  for (const memory::Storage& result : step.results()) {
    printed += text("  writes ", result, '\n');
  }
  return printed;
}

} // namespace sennit::cpu
