"""Times Sennit on a Vulkan device, against ncnn's Vulkan back end and Arm's emulation layer."""
