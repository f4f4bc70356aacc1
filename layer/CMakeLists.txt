find_package(VulkanHeaders CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
find_file(VULKAN_REGISTRY vk.xml PATH_SUFFIXES share/vulkan/registry REQUIRED)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${VULKAN_REGISTRY} vulkan_lists.py)
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${Python_EXECUTABLE}
  ${CMAKE_CURRENT_SOURCE_DIR}/vulkan_lists.py ${VULKAN_REGISTRY} ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(sennit_layer MODULE ${sources})
target_include_directories(sennit_layer PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(sennit_layer PRIVATE VK_NO_PROTOTYPES)
target_link_libraries(sennit_layer
  PRIVATE Sennit::sennit sennit_spirv sennit_cxx_runtime Vulkan::Headers
  nlohmann_json::nlohmann_json)
# The layer is never unloaded, since Sennit's worker threads outlive the instance.
target_link_options(sennit_layer PRIVATE LINKER:-z,nodelete LINKER:--no-undefined
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# The build folder has the layout of an installation, so one manifest serves both.
set_target_properties(sennit_layer PROPERTIES OUTPUT_NAME VkLayer_sennit_data_graph
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(manifests share/vulkan/explicit_layer.d)
set(manifest ${PROJECT_BINARY_DIR}/${manifests}/VkLayer_sennit_data_graph.json)
configure_file(manifest.json ${manifest} COPYONLY)
sennit_install(sennit_layer lib COMPONENT runtime)
install(FILES ${manifest} DESTINATION ${manifests} COMPONENT runtime)

# Meta-layers with the names of Arm's, in a folder that only `sennit exec` has the loader search.
set(stand_ins share/vulkan/sennit_stand_ins.d)
foreach(kind Graph Tensor)
  configure_file(stand_in.json ${PROJECT_BINARY_DIR}/${stand_ins}/${kind}.json @ONLY)
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/${stand_ins}/ DESTINATION ${stand_ins} COMPONENT runtime)
