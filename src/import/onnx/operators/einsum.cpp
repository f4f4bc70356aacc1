// Einsum, as matrix products of the operands from left to right.
#include "import/onnx/operators.hpp"

#include <algorithm>
#include <map>

namespace sennit::import::onnx {
namespace {

/// Letters stand for themselves, and the axes of an ellipsis count up to -1.
using Labels = std::vector<int64_t>;

struct Term {
  NodeId node = 0;
  Labels labels;
};

constexpr std::string_view ellipsis = "...";

bool has(const Labels& labels, int64_t label) {
  return std::ranges::count(labels, label) != 0;
}

Labels parse_labels(std::string_view text, int64_t ellipsis_axes) {
  const size_t ellipsis_start = text.find(ellipsis);
  Labels labels;
  for (size_t i = 0; i < text.size(); ++i) {
    if (i == ellipsis_start) {
      for (int64_t label = -ellipsis_axes; label < 0; ++label) {
        labels.push_back(label);
      }
      i += ellipsis.size() - 1;
    } else {
      const char letter = text[i];
      require((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'),
              "the equation may hold only letters and one ellipsis for each operand");
      labels.push_back(static_cast<unsigned char>(letter));
    }
  }
  return labels;
}

/// Those of `labels` that satisfy `keeps`.
template <typename Predicate>
Labels only(const Labels& labels, const Predicate& keeps) {
  Labels kept;
  std::ranges::copy_if(labels, std::back_inserter(kept), keeps);
  return kept;
}

/// `order` has all the term's labels, and others become axes of extent 1.
NodeId arranged(Builder& builder, const Term& term, const Labels& order) {
  const Sizes extents = builder.shape(term.node);
  Axes axes;
  Sizes shape;
  for (const int64_t label : order) {
    const size_t axis = std::ranges::find(term.labels, label) - term.labels.begin();
    shape.push_back(axis < extents.size() ? extents[axis] : Size(1));
    if (axis < extents.size()) {
      axes.push_back(axis);
    }
  }
  return builder.reshape(builder.transpose(term.node, axes), shape);
}

/// Takes the diagonal wherever a label repeats.
Term without_repeats(Builder& builder, Term term) {
  for (size_t second = term.labels.size(); second-- > 0;) {
    const size_t first = std::ranges::find(term.labels, term.labels[second]) - term.labels.begin();
    if (first == second) {
      continue;
    }
    const NodeId paired = moved_axis(builder, term.node, second, first);
    Sizes shape = builder.shape(paired);
    const Size extent = shape[first];
    require(extent == shape[first + 1], "the axes of a diagonal differ in extent");
    shape.erase(shape.begin() + first);
    shape[first] = extent * extent;
    term.node = builder.slice(builder.reshape(paired, shape), first, 0, extent, extent + 1);
    term.labels.erase(term.labels.begin() + second);
  }
  return term;
}

/// Sums over the axes that are not `needed`.
Term summed(Builder& builder, const Term& term, const Labels& needed) {
  Axes kept;
  Axes dropped;
  for (size_t axis = 0; axis < term.labels.size(); ++axis) {
    (has(needed, term.labels[axis]) ? kept : dropped).push_back(axis);
  }
  const NodeId sums = builder.reduce(term.node, dropped, graph::Reducer::sum);
  return {builder.reshape(sums, permuted(builder.shape(sums), kept)), permuted(term.labels, kept)};
}

Term contracted(Builder& builder, Term a, Term b, const Labels& needed) {
  a = summed(builder, a, joined(needed, b.labels));
  b = summed(builder, b, joined(needed, a.labels));
  const Labels rows = only(a.labels, [&](int64_t label) { return !has(b.labels, label); });
  const Labels columns = only(b.labels, [&](int64_t label) { return !has(a.labels, label); });
  const Labels inner =
      only(a.labels, [&](int64_t label) { return !has(needed, label) && !has(rows, label); });
  const Labels batch =
      only(a.labels, [&](int64_t label) { return has(needed, label) && !has(rows, label); });
  const Labels common = joined(batch, inner);
  const NodeId left = arranged(builder, a, joined(common, rows));
  const NodeId right = arranged(builder, b, joined(common, columns));
  const auto own_extents = [&](NodeId side) {
    const Sizes shape = builder.shape(side);
    return part_of(shape, common.size(), shape.size());
  };
  const Sizes shared = graph::broadcast_shapes(part_of(builder.shape(left), 0, common.size()),
                                               part_of(builder.shape(right), 0, common.size()));
  const Sizes leading = part_of(shared, 0, batch.size());
  const auto as_matrices = [&](NodeId side) {
    const Sizes own = own_extents(side);
    return builder.reshape(
        builder.broadcast(side, joined(shared, own)),
        joined(leading, {count_of(shared, batch.size(), shared.size()), volume(own)}));
  };
  const NodeId transposed = moved_axis(builder, as_matrices(left), batch.size(), batch.size() + 1);
  const NodeId product = matrix_product_of(builder, transposed, as_matrices(right));
  return {builder.reshape(product, joined(joined(leading, own_extents(left)), own_extents(right))),
          joined(joined(batch, rows), columns)};
}

std::vector<Term> read_terms(Call& call, std::string_view text) {
  Builder& builder = call.builder();
  const NodeIds operands = call.inputs();
  require_same_element(builder, operands);
  require_length("equation", std::ranges::count(text, ',') + 1, operands.size());
  std::vector<Term> terms;
  for (const NodeId operand : operands) {
    const std::string_view own = text.substr(0, text.find(','));
    text.remove_prefix(std::min(own.size() + 1, text.size()));
    const int64_t rank = std::ssize(builder.shape(operand));
    Labels labels = parse_labels(own, rank - (std::ssize(own) - std::ssize(ellipsis)));
    require(std::ssize(labels) == rank, "'", own, "' does not fit ", builder.type(operand));
    terms.push_back({builder.widen(operand), std::move(labels)});
  }
  return terms;
}

struct Use {
  int64_t count = 0;
  size_t last_term = 0;
};

/// By label.
using Uses = std::map<int64_t, Use>;

Uses find_uses(const std::vector<Term>& terms) {
  Uses uses;
  for (size_t term = 0; term < terms.size(); ++term) {
    for (const int64_t label : terms[term].labels) {
      ++uses[label].count;
      uses[label].last_term = term;
    }
  }
  return uses;
}

/// Without an arrow, the result has the ellipsis and then the letters that occur once, in order.
Labels read_result(const Uses& uses, std::optional<std::string> text) {
  if (!text) {
    text = ellipsis;
    for (const auto& [label, use] : uses) {
      if (label > 0 && use.count == 1) {
        text->push_back(static_cast<char>(label));
      }
    }
  }
  Labels result = parse_labels(*text, uses.empty() ? 0 : -uses.begin()->first);
  for (const int64_t label : result) {
    require(uses.contains(label) && std::ranges::count(result, label) == 1,
            "the result's letters must come from the operands, each once");
  }
  return result;
}

NodeIds einsum(Call& call) {
  Builder& builder = call.builder();
  std::string equation = required(call.attribute<std::string>("equation"), "equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::vector<Term> terms = read_terms(call, equation.substr(0, arrow));
  const Uses uses = find_uses(terms);
  const Labels result = read_result(
      uses, arrow == std::string::npos ? std::nullopt : std::optional(equation.substr(arrow + 2)));
  Term product = without_repeats(builder, terms.front());
  for (size_t next = 1; next < terms.size(); ++next) {
    Labels needed = result;
    for (const auto& [label, use] : uses) {
      if (use.last_term > next) {
        needed.push_back(label);
      }
    }
    product = contracted(builder, product, without_repeats(builder, terms[next]), needed);
  }
  return {builder.convert(arranged(builder, summed(builder, product, result), result),
                          element_of(builder, call.input(0)))};
}

} // namespace

OperatorTable einsum_operators() {
  return {{"Einsum", einsum}};
}

} // namespace sennit::import::onnx
