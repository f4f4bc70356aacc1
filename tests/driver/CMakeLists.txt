find_package(VulkanLoader CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

add_executable(vulkan_dispatch device.cpp main.cpp)
target_include_directories(vulkan_dispatch PRIVATE ..)
target_compile_options(vulkan_dispatch PRIVATE -O0)
target_link_libraries(vulkan_dispatch PRIVATE sennit_cli_io Vulkan::Loader nlohmann_json::nlohmann_json)
