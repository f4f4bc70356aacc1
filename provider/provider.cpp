#include "provider.hpp"

#include "base/error.hpp"
#include "partition.hpp"
#include "support.hpp"

#include <algorithm>

namespace sennit::provider {

Provider::Provider(const Ort::Logger& logger)
    : OrtEp{.ort_version_supported = ORT_API_VERSION}, logger_(logger) {
  GetName = [](const OrtEp*) noexcept { return provider_name; };
  GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* claims) noexcept {
    return as_status([&] { static_cast<Provider*>(self)->claim(Ort::ConstGraph(graph), claims); });
  };
  Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, size_t count,
               OrtNodeComputeInfo** results, OrtNode**) noexcept {
    return as_status([&] {
      auto& provider = *static_cast<Provider*>(self);
      std::vector<std::unique_ptr<FusedNode>> nodes;
      for (size_t i = 0; i < count; ++i) {
        nodes.push_back(std::make_unique<FusedNode>(Ort::ConstGraph(graphs[i]),
                                                    Ort::ConstNode(fused[i]), provider.threads_));
      }
      std::ranges::transform(nodes, results, [](auto& node) { return node.release(); });
    });
  };
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** nodes, size_t count) noexcept {
    std::for_each_n(nodes, count,
                    [](OrtNodeComputeInfo* node) { delete static_cast<FusedNode*>(node); });
  };
}

void Provider::claim(const Ort::ConstGraph& graph, OrtEpGraphSupportInfo* claims) {
  const auto is_wanted = [&](const Ort::ConstNode& node) {
    if (!node.GetEpName().empty()) {
      return false;
    }
    const std::optional<std::string> obstacle = find_obstacle(node);
    if (obstacle) {
      ORT_CXX_LOG(logger_, ORT_LOGGING_LEVEL_INFO,
                  text("Sennit leaves '", node.GetName(), "' (", node.GetOperatorType(),
                       ") to other providers: ", *obstacle)
                      .c_str());
    }
    return !obstacle;
  };
  const Nodes all = graph.GetNodes();
  const std::vector<Nodes> groups = partition(all, is_wanted);
  // ONNX Runtime offers a branch or a loop's body before its node, which is better taken whole.
  if (graph.GetParentNode() != nullptr && groups.size() == 1 && groups[0].size() == all.size()) {
    return;
  }
  // Sennit keeps the weights in its own form, so ONNX Runtime may free them.
  const OrtNodeFusionOptions fusion{ORT_API_VERSION, true};
  for (const Nodes& group : groups) {
    const std::vector<const OrtNode*> nodes(group.begin(), group.end());
    Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(claims, nodes.data(),
                                                                        nodes.size(), &fusion));
  }
}

} // namespace sennit::provider
