#include "output.hpp"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <png.h>

#include <memory>
#include <stdexcept>

namespace {

constexpr VkImageSubresourceLayers colors{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};

VkOffset3D corner_of(VkExtent2D size) {
  return {static_cast<int32_t>(size.width), static_cast<int32_t>(size.height), 1};
}

/// `size` becomes that of the images.
std::shared_ptr<VkSwapchainKHR_T> make_swapchain(Gpu& gpu, VkSurfaceKHR surface, VkExtent2D& size) {
  VkSurfaceCapabilitiesKHR abilities;
  check(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu.physical, surface, &abilities),
        "query the window");
  size = abilities.currentExtent.width != UINT32_MAX ? abilities.currentExtent : size;
  const VkSwapchainCreateInfoKHR info{.sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                                      .surface = surface,
                                      .minImageCount = abilities.minImageCount,
                                      .imageFormat = VK_FORMAT_B8G8R8A8_UNORM,
                                      .imageExtent = size,
                                      .imageArrayLayers = 1,
                                      .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                                      .preTransform = abilities.currentTransform,
                                      .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                                      .presentMode = VK_PRESENT_MODE_FIFO_KHR};
  VkSwapchainKHR swapchain = VK_NULL_HANDLE;
  check(vkCreateSwapchainKHR(gpu.device, &info, nullptr, &swapchain), "create a swapchain");
  return {swapchain, [&](VkSwapchainKHR doomed) {
            vkDeviceWaitIdle(gpu.device);
            vkDestroySwapchainKHR(gpu.device, doomed, nullptr);
          }};
}

void blit(VkCommandBuffer commands, const Picture& picture, VkImage target, VkExtent2D size) {
  const VkImageBlit all{colors, {{}, corner_of(picture.size)}, colors, {{}, corner_of(size)}};
  transition(commands, target, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
  vkCmdBlitImage(commands, picture.image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, target,
                 VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1, &all, VK_FILTER_NEAREST);
  transition(commands, target, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL,
             VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
}

void present_frames(Gpu& gpu, const Picture& picture, GLFWwindow* window, VkSurfaceKHR surface) {
  VkExtent2D size = picture.size;
  const auto owner = make_swapchain(gpu, surface, size);
  VkSwapchainKHR swapchain = owner.get();
  uint32_t count = 0;
  check(vkGetSwapchainImagesKHR(gpu.device, swapchain, &count, nullptr), "list the images");
  std::vector<VkImage> images(count);
  check(vkGetSwapchainImagesKHR(gpu.device, swapchain, &count, images.data()), "list the images");

  const auto make_semaphore = [&] {
    return gpu.make(vkCreateSemaphore, vkDestroySemaphore,
                    {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO});
  };
  VkSemaphore acquired = make_semaphore();
  std::vector<VkSemaphore> drawn;
  while (drawn.size() < count) {
    drawn.push_back(make_semaphore());
  }
  for (; glfwWindowShouldClose(window) == GLFW_FALSE; glfwWaitEventsTimeout(0.1)) {
    uint32_t index = 0;
    check(vkAcquireNextImageKHR(gpu.device, swapchain, UINT64_MAX, acquired, nullptr, &index),
          "acquire an image");
    const auto frame = [&](VkCommandBuffer commands) {
      picture.draw(commands);
      blit(commands, picture, images[index], size);
    };
    gpu.run(frame, acquired, drawn[index]);
    const VkPresentInfoKHR info{
        VK_STRUCTURE_TYPE_PRESENT_INFO_KHR, nullptr, 1, &drawn[index], 1, &swapchain, &index};
    check(vkQueuePresentKHR(gpu.queue, &info), "present");
  }
}

} // namespace

std::vector<const char*> find_window_extensions() {
  uint32_t count = 0;
  const char** names =
      glfwInit() == GLFW_TRUE ? glfwGetRequiredInstanceExtensions(&count) : nullptr;
  return {names, names + count};
}

void show(Gpu& gpu, const Picture& picture) {
  glfwWindowHint(GLFW_CLIENT_API, GLFW_NO_API);
  glfwWindowHint(GLFW_RESIZABLE, GLFW_FALSE);
  const VkOffset3D size = corner_of(picture.size);
  const std::unique_ptr<GLFWwindow, void (*)(GLFWwindow*)> window(
      glfwCreateWindow(size.x, size.y, "Graph constants", nullptr, nullptr), glfwDestroyWindow);
  if (!window) {
    throw std::runtime_error("cannot open a window");
  }
  VkSurfaceKHR surface = VK_NULL_HANDLE;
  check(glfwCreateWindowSurface(gpu.instance, window.get(), nullptr, &surface), "create a surface");
  present_frames(gpu, picture, window.get(), surface);
  vkDestroySurfaceKHR(gpu.instance, surface, nullptr);
}

void save_png(Gpu& gpu, const Picture& picture, const std::string& path) {
  const auto [width, height] = picture.size;
  VkBuffer buffer = gpu.make(vkCreateBuffer, vkDestroyBuffer,
                             {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                              .size = VkDeviceSize{4} * width * height,
                              .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT});
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(gpu.device, buffer, &needs);
  VkDeviceMemory memory = gpu.allocate(needs, true);
  check(vkBindBufferMemory(gpu.device, buffer, memory, 0), "bind a buffer");

  gpu.run([&](VkCommandBuffer commands) {
    picture.draw(commands);
    const VkBufferImageCopy all{.imageSubresource = colors, .imageExtent = {width, height, 1}};
    vkCmdCopyImageToBuffer(commands, picture.image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, buffer, 1,
                           &all);
    const VkMemoryBarrier for_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                   VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &for_host, 0, nullptr, 0, nullptr);
  });
  png_image file{
      .version = PNG_IMAGE_VERSION, .width = width, .height = height, .format = PNG_FORMAT_RGBA};
  if (png_image_write_to_file(&file, path.c_str(), 0, gpu.map(memory), 0, nullptr) == 0) {
    throw std::runtime_error("cannot write " + path + ": " + file.message);
  }
}
