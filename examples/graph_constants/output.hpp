// Where the picture goes: to a window, or into a file.
#pragma once

#include "gpu.hpp"

struct Picture {
  /// RGBA with 8 bits each.
  VkImage image;
  VkExtent2D size;
  /// Records a frame, which leaves the image ready to be copied.
  std::function<void(VkCommandBuffer)> draw;
};

/// What an instance needs for a window. It is empty if there is no display.
std::vector<const char*> find_window_extensions();

/// Draws frames until the window is closed.
void show(Gpu& gpu, const Picture& picture);
void save_png(Gpu& gpu, const Picture& picture, const std::string& path);
