// A map's function is tried on zero and on denormals, so that no operator has to declare anything.
#include "graph/denormal_uses.hpp"

#include "base/denormals.hpp"
#include "graph/repeats.hpp"
#include "kernel/interpret.hpp"
#include "kernel/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>

namespace sennit::graph {
namespace {

/// What a function makes of a denormal operand, compared with zero.
enum class Response : std::uint8_t { absorbs, passes, magnifies };

struct Behaviour {
  /// By operand.
  std::vector<Response> responses;
  /// Whether it makes a denormal out of zeros, as a guard does.
  bool makes_denormals = false;
};

/// A difference from here on counts as magnified.
constexpr double visible = 1e-25;

bool differ_visibly(double a, double b) {
  return a != b && !(std::isnan(a) && std::isnan(b)) && !(std::abs(a - b) < visible);
}

bool has_denormals(ElementType element) {
  return element == ElementType::f32 || element == ElementType::f64;
}

double least_normal(ElementType element) {
  return element == ElementType::f32 ? std::numeric_limits<float>::min()
                                     : std::numeric_limits<double>::min();
}

/// The value of a constant that has only one.
std::optional<Scalar> uniform_value(const Node& node) {
  const auto* constant = node.as<Constant>();
  if (constant == nullptr || constant->view.offset.is_open() ||
      volume(Repeats::of({constant->view}, node.type.shape).distinct) != 1) {
    return std::nullopt;
  }
  return Scalar::load(node.type.element, constant->storage.data(), constant->view.offset);
}

/// Runs a map's function with its uniform constants, and with chosen values for the rest.
class Probe {
public:
  Probe(const Graph& graph, const Node& map) : graph_(graph), map_(map) {
    for (const NodeId operand : map.operands) {
      constants_.push_back(uniform_value(graph[operand]));
    }
  }

  /// Equal for maps that behave alike.
  std::string key() const {
    std::string key = kernel::digest(function()).hex();
    for (size_t i = 0; i < constants_.size(); ++i) {
      const auto first = std::ranges::find(map_.operands, map_.operands[i]) - map_.operands.begin();
      key +=
          constants_[i] ? '=' + std::to_string(constants_[i]->bits) : '%' + std::to_string(first);
    }
    return key;
  }

  Behaviour run() const {
    const double of_zeros = std::abs(result(map_.operands[0], 0, 0));
    Behaviour behaviour{.makes_denormals = has_denormals(map_.type.element) && of_zeros > 0 &&
                                           of_zeros < least_normal(map_.type.element)};
    for (size_t i = 0; i < constants_.size(); ++i) {
      const bool varies = !constants_[i] && has_denormals(graph_[map_.operands[i]].type.element);
      behaviour.responses.push_back(varies ? response_to(map_.operands[i]) : Response::absorbs);
    }
    return behaviour;
  }

  bool is_changed_by_flushing() const {
    // Denormal, or so after a product or an exponential.
    for (const double value : {0.0, 1e-40, 1e-20, -95.0, 95.0}) {
      for (const NodeId operand : map_.operands) {
        for (const double others : {value, 0.0, 1.0}) {
          if (differ_visibly(result(operand, value, others),
                             result(operand, value, others, true))) {
            return true;
          }
        }
      }
    }
    return false;
  }

private:
  const kernel::Function& function() const { return *map_.as<Map>()->function; }

  double result(NodeId operand, double value, double others, bool flushes = false) const {
    const DenormalMode gradual(false);
    std::vector<kernel::Argument> arguments;
    for (size_t i = 0; i < constants_.size(); ++i) {
      const NodeId id = map_.operands[i];
      arguments.emplace_back(constants_[i].value_or(
          Scalar::from_double(graph_[id].type.element, id == operand ? value : others)));
    }
    const DenormalMode mode(flushes);
    return kernel::interpret(function(), arguments)[0].to_double();
  }

  Response response_to(NodeId operand) const {
    const double denormal = least_normal(graph_[operand].type.element) / 8;
    Response response = Response::absorbs;
    for (const double others : {1, 0}) {
      const double plain = result(operand, 0, others);
      for (const double value : {denormal, -denormal}) {
        const double moved = result(operand, value, others);
        if (moved == plain || (std::isnan(moved) && std::isnan(plain))) {
          continue;
        }
        // Beside another zero, every quotient and comparison would seem to magnify.
        const bool is_visible = others != 0 && differ_visibly(moved, plain);
        response = std::max(response, is_visible ? Response::magnifies : Response::passes);
      }
    }
    return response;
  }

  const Graph& graph_;
  const Node& map_;
  std::vector<std::optional<Scalar>> constants_;
};

/// The interpreter could take for ever in a user's loop.
bool has_loops(const kernel::Function& function) {
  return std::ranges::any_of(function.body.blocks, [](const auto& block) {
    return std::ranges::any_of(
        block.instructions, [](const auto& instruction) { return !instruction.regions.empty(); });
  });
}

bool takes(const FusedMap& fused, ElementType element) {
  return fused.function->type_of(fused.function->body.parameters[0]).element == element;
}

/// As a map of its own. Any other value of the right type stands for the operator's.
Node as_map(const FusedMap& fused, NodeId first, const SizedType& type) {
  Node map{Map{fused.function}, {first}, type};
  map.operands.insert(map.operands.end(), fused.operands.begin(), fused.operands.end());
  return map;
}

} // namespace

std::vector<bool> find_denormal_uses(const Graph& graph) {
  const DenormalMode gradual(false);
  std::map<std::string, Behaviour> behaviours;
  const auto behaviour_of = [&](const Node& map) -> const Behaviour& {
    const Probe probe(graph, map);
    const auto [entry, is_new] = behaviours.try_emplace(probe.key());
    if (is_new) {
      entry->second = has_loops(*map.as<Map>()->function)
                          ? Behaviour{std::vector(map.operands.size(), Response::magnifies)}
                          : probe.run();
    }
    return entry->second;
  };
  // Whether a node's denormals reach a map that magnifies them. A reduction or a softmax ends that
  // trail, since its result hardly depends on them while any element is normal.
  std::vector<bool> matters(graph.size());
  std::vector<bool> uses(graph.size());
  for (NodeId id = graph.size(); id-- > 0;) {
    const Node& node = graph[id];
    if (node.is_view() || node.is<Concat, Gather, Resize>()) {
      for (const NodeId operand : node.operands) {
        matters[operand] = matters[operand] || matters[id];
      }
    } else if (node.is<Map>()) {
      const Behaviour& behaviour = behaviour_of(node);
      uses[id] = matters[id] || behaviour.makes_denormals;
      for (size_t i = 0; i < node.operands.size(); ++i) {
        const NodeId operand = node.operands[i];
        const Response least = matters[id] ? Response::passes : Response::magnifies;
        if (behaviour.responses[i] >= least && !flushes_denormals(graph[operand])) {
          matters[operand] = true;
          uses[id] = true;
        }
      }
    } else if (node.is<Softmax>()) {
      uses[id] = matters[id];
    }
  }
  return uses;
}

bool is_changed_by_flushing(const Graph& graph, const Node& node) {
  const auto is_changed = [&](const Node& map) {
    return !has_loops(*map.as<Map>()->function) && Probe(graph, map).is_changed_by_flushing();
  };
  if (node.is<Map>()) {
    return is_changed(node);
  }
  return !flushes_denormals(node) &&
         std::ranges::any_of(
             std::array{&node.prologue, &node.epilogue}, [&](const FusedMap* fused) {
               return *fused && takes(*fused, graph[node.operands[0]].type.element) &&
                      !uniform_value(graph[node.operands[0]]) &&
                      is_changed(as_map(*fused, node.operands[0], node.type));
             });
}

} // namespace sennit::graph
