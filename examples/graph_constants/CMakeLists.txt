# A plain Vulkan program: it uses nothing of Sennit's until the layer is switched on.
find_package(VulkanLoader CONFIG REQUIRED)
find_package(glfw3 CONFIG REQUIRED)
find_package(PNG REQUIRED)
find_program(GLSLANG glslang REQUIRED)
find_program(SPIRV_AS spirv-as REQUIRED)

# It reads its modules from its own folder.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(draw ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/draw.spv)
set(sharpen ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/sharpen.spv)
add_custom_command(OUTPUT ${draw} DEPENDS draw.comp
  COMMAND ${GLSLANG} --quiet --target-env vulkan1.3 ${here}/draw.comp -o ${draw})
add_custom_command(OUTPUT ${sharpen} DEPENDS sharpen.spvasm
  COMMAND ${SPIRV_AS} --target-env vulkan1.3 ${here}/sharpen.spvasm -o ${sharpen})

add_executable(graph_constants main.cpp gpu.cpp output.cpp ${draw} ${sharpen})
target_link_libraries(graph_constants PRIVATE Vulkan::Loader glfw PNG::PNG sennit_cxx_runtime)

set(only_in_the_check COMPONENT gpu_check EXCLUDE_FROM_ALL)
sennit_install(graph_constants bin ${only_in_the_check})
install(FILES ${draw} ${sharpen} DESTINATION bin ${only_in_the_check})
sennit_install_step(notices share/doc/sennit-gpu-check/NOTICES.txt ${only_in_the_check})
