# A plain Vulkan program: it uses nothing of Sennit's until the layer is switched on.
find_package(VulkanLoader CONFIG REQUIRED)
find_package(glfw3 CONFIG REQUIRED)
find_package(PNG REQUIRED)
find_program(GLSLANG glslang REQUIRED)
find_program(SPIRV_AS spirv-as REQUIRED)

set(here ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_command(OUTPUT draw.spv DEPENDS draw.comp
  COMMAND ${GLSLANG} --quiet --target-env vulkan1.3 ${here}/draw.comp -o draw.spv)
add_custom_command(OUTPUT sharpen.spv DEPENDS sharpen.spvasm
  COMMAND ${SPIRV_AS} --target-env vulkan1.3 ${here}/sharpen.spvasm -o sharpen.spv)

add_executable(graph_constants main.cpp gpu.cpp output.cpp draw.spv sharpen.spv)
target_compile_definitions(graph_constants PRIVATE MODULE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(graph_constants PRIVATE Vulkan::Loader glfw PNG::PNG)
