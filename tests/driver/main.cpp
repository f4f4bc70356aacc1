// `vulkan_dispatch JOB.json` runs a compute shader on a Vulkan driver, as the oracle and the peer
// for Sennit's own shaders. bench/driver.py writes the job. Each binding of set 0 starts from its
// .npy file, which then gets what the first dispatch left there.
#include "base/error.hpp"
#include "cli/io/data_file.hpp"
#include "cli/io/npy.hpp"
#include "driver/device.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <iostream>
#include <map>

namespace sennit::driver {
namespace {

using nlohmann::json;

Tensor read_tensor(const std::string& path) {
  return std::get<Tensor>(io::read_data_file(path));
}

VkFormat image_format(const Tensor& texels, const json& binding) {
  static const std::map<std::string, VkFormat> packed{
      {"r11f_g11f_b10f", VK_FORMAT_B10G11R11_UFLOAT_PACK32},
      {"rgb10_a2", VK_FORMAT_A2B10G10R10_UNORM_PACK32},
      {"rgb10_a2ui", VK_FORMAT_A2B10G10R10_UINT_PACK32}};
  if (!binding.at("packed").is_null()) {
    return packed.at(binding.at("packed"));
  }
  const bool normalized = binding.at("normalized");
  // For one, two and four channels.
  static const std::map<std::string, std::array<VkFormat, 3>> formats{
      {"u8 norm", {VK_FORMAT_R8_UNORM, VK_FORMAT_R8G8_UNORM, VK_FORMAT_R8G8B8A8_UNORM}},
      {"i8 norm", {VK_FORMAT_R8_SNORM, VK_FORMAT_R8G8_SNORM, VK_FORMAT_R8G8B8A8_SNORM}},
      {"u16 norm", {VK_FORMAT_R16_UNORM, VK_FORMAT_R16G16_UNORM, VK_FORMAT_R16G16B16A16_UNORM}},
      {"i16 norm", {VK_FORMAT_R16_SNORM, VK_FORMAT_R16G16_SNORM, VK_FORMAT_R16G16B16A16_SNORM}},
      {"u8", {VK_FORMAT_R8_UINT, VK_FORMAT_R8G8_UINT, VK_FORMAT_R8G8B8A8_UINT}},
      {"i8", {VK_FORMAT_R8_SINT, VK_FORMAT_R8G8_SINT, VK_FORMAT_R8G8B8A8_SINT}},
      {"u16", {VK_FORMAT_R16_UINT, VK_FORMAT_R16G16_UINT, VK_FORMAT_R16G16B16A16_UINT}},
      {"i16", {VK_FORMAT_R16_SINT, VK_FORMAT_R16G16_SINT, VK_FORMAT_R16G16B16A16_SINT}},
      {"u32", {VK_FORMAT_R32_UINT, VK_FORMAT_R32G32_UINT, VK_FORMAT_R32G32B32A32_UINT}},
      {"i32", {VK_FORMAT_R32_SINT, VK_FORMAT_R32G32_SINT, VK_FORMAT_R32G32B32A32_SINT}},
      {"f16", {VK_FORMAT_R16_SFLOAT, VK_FORMAT_R16G16_SFLOAT, VK_FORMAT_R16G16B16A16_SFLOAT}},
      {"f32", {VK_FORMAT_R32_SFLOAT, VK_FORMAT_R32G32_SFLOAT, VK_FORMAT_R32G32B32A32_SFLOAT}}};
  return formats.at(text(texels.element(), normalized ? " norm" : "")).at(texels.shape().at(2) / 2);
}

VkSampler make_sampler(const Device& device, const json& binding) {
  static const std::map<std::string, VkSamplerAddressMode> edges{
      {"clamp", VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE},
      {"repeat", VK_SAMPLER_ADDRESS_MODE_REPEAT},
      {"mirror", VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT},
      {"border", VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER}};
  const VkFilter filter = binding.at("filter") == "linear" ? VK_FILTER_LINEAR : VK_FILTER_NEAREST;
  const VkSamplerAddressMode edge = edges.at(binding.at("edge"));
  const VkSamplerCreateInfo info{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                 .magFilter = filter,
                                 .minFilter = filter,
                                 .addressModeU = edge,
                                 .addressModeV = edge,
                                 .addressModeW = edge};
  VkSampler sampler = VK_NULL_HANDLE;
  check(vkCreateSampler(device.handle(), &info, nullptr, &sampler));
  return sampler;
}

/// A buffer, or an image and the buffer through which it is filled and read.
class Resource {
public:
  Resource(const Device& device, const json& binding)
      : device_(device), file_(binding.at("file")), tensor_(read_tensor(file_)),
        buffer_(device.make_buffer(tensor_)), buffer_info_{buffer_.handle, 0, VK_WHOLE_SIZE} {
    static const std::map<std::string, VkDescriptorType> kinds{
        {"storage", VK_DESCRIPTOR_TYPE_STORAGE_BUFFER},
        {"address", VK_DESCRIPTOR_TYPE_STORAGE_BUFFER},
        {"uniform", VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER},
        {"image", VK_DESCRIPTOR_TYPE_STORAGE_IMAGE},
        {"texture", VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER}};
    const std::string kind = binding.at("kind");
    layout_ = {binding.at("binding"), kinds.at(kind), 1, VK_SHADER_STAGE_COMPUTE_BIT};
    if (kind == "image") {
      make_image(image_format(tensor_, binding), VK_IMAGE_USAGE_STORAGE_BIT);
    } else if (kind == "texture") {
      make_image(image_format(tensor_, binding), VK_IMAGE_USAGE_SAMPLED_BIT);
      image_info_.sampler = make_sampler(device, binding);
    }
  }

  const VkDescriptorSetLayoutBinding& layout() const { return layout_; }
  VkDeviceAddress address() const { return buffer_.address; }

  void bind(VkDescriptorSet set) const {
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set,
                                     .dstBinding = layout_.binding,
                                     .descriptorCount = 1,
                                     .descriptorType = layout_.descriptorType,
                                     .pImageInfo = &image_info_,
                                     .pBufferInfo = &buffer_info_};
    vkUpdateDescriptorSets(device_.handle(), 1, &write, 0, nullptr);
  }

  void save() const {
    if (image_ != VK_NULL_HANDLE) {
      device_.run(device_.record([&](VkCommandBuffer commands) {
        vkCmdCopyImageToBuffer(commands, image_, VK_IMAGE_LAYOUT_GENERAL, buffer_.handle, 1,
                               &whole_);
      }));
    }
    io::write_npy(file_, Tensor::borrow(tensor_.type(), buffer_.bytes.data()));
  }

private:
  void make_image(VkFormat format, VkImageUsageFlags usage) {
    const VkImageSubresourceRange range{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
    whole_ = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
              .imageExtent = {static_cast<uint32_t>(tensor_.shape()[1]),
                              static_cast<uint32_t>(tensor_.shape()[0]), 1}};
    image_ = device_.make_image(format, whole_.imageExtent, usage);
    device_.run(device_.record([&](VkCommandBuffer commands) {
      const VkImageMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                         .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                         .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                         .image = image_,
                                         .subresourceRange = range};
      vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                           VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 0, nullptr, 1, &barrier);
      vkCmdCopyBufferToImage(commands, buffer_.handle, image_, VK_IMAGE_LAYOUT_GENERAL, 1, &whole_);
    }));
    const VkImageViewCreateInfo view{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                     .image = image_,
                                     .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                     .format = format,
                                     .subresourceRange = range};
    check(vkCreateImageView(device_.handle(), &view, nullptr, &image_info_.imageView));
  }

  const Device& device_;
  std::string file_;
  Tensor tensor_;
  Buffer buffer_;
  VkDescriptorBufferInfo buffer_info_;
  VkDescriptorSetLayoutBinding layout_{};
  VkImage image_ = VK_NULL_HANDLE;
  VkBufferImageCopy whole_{};
  VkDescriptorImageInfo image_info_{.imageLayout = VK_IMAGE_LAYOUT_GENERAL};
};

struct Descriptors {
  VkDescriptorSetLayout layout = VK_NULL_HANDLE;
  VkDescriptorSet set = VK_NULL_HANDLE;
};

Descriptors describe(const Device& device, const std::deque<Resource>& resources) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  std::vector<VkDescriptorPoolSize> sizes;
  for (const Resource& resource : resources) {
    bindings.push_back(resource.layout());
    sizes.push_back({resource.layout().descriptorType, 1});
  }
  const auto count = static_cast<uint32_t>(resources.size());
  Descriptors descriptors;
  const VkDescriptorSetLayoutCreateInfo layout{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                               nullptr, 0, count, bindings.data()};
  check(vkCreateDescriptorSetLayout(device.handle(), &layout, nullptr, &descriptors.layout));
  const VkDescriptorPoolCreateInfo pool_info{
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, count, sizes.data()};
  VkDescriptorPool pool = VK_NULL_HANDLE;
  check(vkCreateDescriptorPool(device.handle(), &pool_info, nullptr, &pool));
  const VkDescriptorSetAllocateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                        pool, 1, &descriptors.layout};
  check(vkAllocateDescriptorSets(device.handle(), &set, &descriptors.set));
  for (const Resource& resource : resources) {
    resource.bind(descriptors.set);
  }
  return descriptors;
}

VkPipeline make_pipeline(const Device& device, const json& job, VkPipelineLayout layout) {
  const Tensor words = read_tensor(job.at("module"));
  const VkShaderModuleCreateInfo module_info{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr,
                                             0, words.bytes(), words.values<uint32_t>().data()};
  VkShaderModule module = VK_NULL_HANDLE;
  check(vkCreateShaderModule(device.handle(), &module_info, nullptr, &module));

  std::vector<VkSpecializationMapEntry> entries;
  std::vector<uint8_t> values;
  for (const json& constant : job.at("specialization")) {
    const std::vector<uint8_t> bytes = constant.at("bytes");
    entries.push_back({constant.at("id"), static_cast<uint32_t>(values.size()), bytes.size()});
    values.insert(values.end(), bytes.begin(), bytes.end());
  }
  const VkSpecializationInfo specialization{static_cast<uint32_t>(entries.size()), entries.data(),
                                            values.size(), values.data()};
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                VK_SHADER_STAGE_COMPUTE_BIT, module, "main", &specialization},
      .layout = layout};
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(vkCreateComputePipelines(device.handle(), VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
  return pipeline;
}

VkCommandBuffer record_dispatch(const Device& device, const json& job,
                                const Descriptors& descriptors, const std::vector<uint8_t>& push) {
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  static_cast<uint32_t>(push.size())};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = 1,
                                        .pSetLayouts = &descriptors.layout,
                                        .pushConstantRangeCount = push.empty() ? 0U : 1U,
                                        .pPushConstantRanges = &range};
  VkPipelineLayout layout = VK_NULL_HANDLE;
  check(vkCreatePipelineLayout(device.handle(), &info, nullptr, &layout));
  VkPipeline pipeline = make_pipeline(device, job, layout);
  return device.record([&](VkCommandBuffer commands) {
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1,
                            &descriptors.set, 0, nullptr);
    if (!push.empty()) {
      vkCmdPushConstants(commands, layout, range.stageFlags, 0, range.size, push.data());
    }
    const std::array<uint32_t, 3> groups = job.at("groups");
    vkCmdDispatch(commands, groups[0], groups[1], groups[2]);
  });
}

/// Submits and waits over and over.
json measure(const Device& device, VkCommandBuffer dispatch, double seconds) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  while (times.empty() || Clock::now() < end) {
    const Clock::time_point start = Clock::now();
    device.run(dispatch);
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  return {{"median_ms", times[times.size() / 2]}, {"min_ms", times[0]}, {"runs", times.size()}};
}

json run(const json& job) {
  const double seconds = job.at("seconds");
  // A timed driver is spared the checks that applications seldom ask for.
  const Device device(seconds == 0);
  std::deque<Resource> resources;
  std::vector<uint8_t> push;
  for (const json& binding : job.at("bindings")) {
    const auto address =
        std::bit_cast<std::array<uint8_t, 8>>(resources.emplace_back(device, binding).address());
    if (binding.at("kind") == "address") {
      push.insert(push.end(), address.begin(), address.end());
    }
  }
  push.insert(push.end(), job.at("push").begin(), job.at("push").end());
  VkCommandBuffer dispatch = record_dispatch(device, job, describe(device, resources), push);
  device.run(dispatch);
  for (const Resource& resource : resources) {
    resource.save();
  }
  json report = seconds > 0 ? measure(device, dispatch, seconds) : json::object();
  report["device"] = device.name();
  report["subgroup_size"] = device.subgroup_size();
  return report;
}

} // namespace
} // namespace sennit::driver

int main(int count, char** arguments) {
  try {
    sennit::require(count == 2, "usage: vulkan_dispatch JOB.json");
    std::cout << sennit::driver::run(nlohmann::json::parse(std::ifstream(arguments[1]))) << '\n';
    // Nothing is destroyed, so an ordinary exit would have a sanitizer report leaks.
    std::cout.flush();
    std::_Exit(0);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
