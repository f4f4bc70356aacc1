cmake_minimum_required(VERSION 3.28)
project(Sennit VERSION 0.1.0 LANGUAGES C CXX)

option(SENNIT_BUILD_TESTS "Build the unit tests" ON)
option(SENNIT_BUILD_PYTHON "Build the Python package" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# The interpreter defines what each operation rounds to, so the compiler may not fuse any.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
# Another LLVM may live in the same process, such as a Vulkan driver's: export nothing of ours.
add_link_options(LINKER:--exclude-libs,ALL LINKER:--gc-sections)

include(cmake/components.cmake)
include(cmake/cxx_runtime.cmake)
include(cmake/embed.cmake)
include(cmake/install.cmake)
include(cmake/sanitizers.cmake)

add_subdirectory(src)
add_subdirectory(cli)
add_subdirectory(layer)
add_subdirectory(examples/graph_constants)
add_subdirectory(examples/sharpen)
if(SENNIT_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(SENNIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench/clients)
  add_subdirectory(bench/shaders)
  add_subdirectory(bench/zoo)
endif()

include(cmake/package.cmake)
