find_package(GTest CONFIG REQUIRED)
find_package(SPIRV-Tools CONFIG REQUIRED)
find_package(VulkanHeaders CONFIG REQUIRED)
find_package(VulkanLoader CONFIG REQUIRED)

# Objects rather than an archive, so that every program gets the one that disables the disk cache.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support OBJECT ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC sennit_api GTest::gtest)

add_subdirectory(c)
add_subdirectory(docs)
add_subdirectory(driver)
add_subdirectory(fuzz)
add_subdirectory(robustness)

sennit_unit_tests(base sennit_base)
sennit_unit_tests(io sennit_cli_io)
sennit_unit_tests(kernel sennit_kernel)
sennit_unit_tests(vectorize sennit_vectorize)
sennit_unit_tests(graph sennit_ops)
sennit_unit_tests(import sennit_import)
sennit_unit_tests(optimize test_support)
sennit_unit_tests(memory test_support)
sennit_unit_tests(cpu test_support)
sennit_unit_tests(vulkan test_support SPIRV-Tools)
sennit_unit_tests(api test_support Vulkan::Loader manual)

# An ordinary Vulkan application, which loads the layer. It shares only the helpers for structures.
sennit_unit_tests(layer sennit_spirv Vulkan::Loader manual)
target_sources(layer_tests PRIVATE ${PROJECT_SOURCE_DIR}/layer/structures.cpp)
target_include_directories(layer_tests
  PRIVATE ${PROJECT_SOURCE_DIR}/layer ${PROJECT_BINARY_DIR}/layer)
target_compile_definitions(layer_tests
  PRIVATE SENNIT_LAYER_FOLDER="${PROJECT_BINARY_DIR}/share/vulkan/explicit_layer.d")
add_dependencies(layer_tests sennit_layer)

# `./dev package` builds it against the archive. It is a target here for clang-tidy's sake.
add_executable(consumer EXCLUDE_FROM_ALL packages/consumer/main.cpp)
target_link_libraries(consumer PRIVATE Sennit::sennit)
