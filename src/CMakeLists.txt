# Other packages set this too, which would change the flags at the second configuration.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# The runtime, which needs no library but the system's.
sennit_component(base Threads::Threads)
sennit_component(io sennit_base)
sennit_component(runtime sennit_base EXCEPT vulkan/)
sennit_component(saved sennit_runtime sennit_io)
sennit_component(api sennit_saved EXCEPT compiler/|without_compiler)
target_include_directories(sennit_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(sennit_api PRIVATE SENNIT_VERSION="${PROJECT_VERSION}")

# Makes a shared library of the public API, which exports what the script `exports` lists.
function(sennit_shared_library target name exports)
  # --exclude-libs would hide the type information of `Error`.
  sennit_export_from_archives(${target})
  # It is never unloaded, since its worker threads last as long as the process. For --wrap, see
  # api/static_destructors.cpp.
  target_link_options(${target} PRIVATE
    LINKER:-z,nodelete LINKER:--wrap=__cxa_atexit LINKER:--no-undefined LINKER:-Bsymbolic-functions
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${exports})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION 0
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINKER_LANGUAGE CXX
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${exports})
endfunction()

# It runs saved models, and exports the C ABI alone.
add_library(sennit_runtime_library SHARED $<TARGET_OBJECTS:sennit_api> api/without_compiler.cpp)
add_library(Sennit::runtime ALIAS sennit_runtime_library)
sennit_shared_library(sennit_runtime_library sennit_runtime runtime_exports.map)
target_link_libraries(sennit_runtime_library PRIVATE $<BUILD_INTERFACE:sennit_saved>)
sennit_link_standalone(sennit_runtime_library)
target_include_directories(sennit_runtime_library
  INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(sennit_runtime_library PROPERTIES EXPORT_NAME runtime)

if(NOT SENNIT_BUILD_COMPILER)
  return()
endif()

find_package(flatbuffers CONFIG REQUIRED)
find_package(SPIRV-Headers CONFIG REQUIRED)
find_package(SPIRV-Tools CONFIG REQUIRED)
find_package(glslang CONFIG REQUIRED)
find_package(VulkanHeaders CONFIG REQUIRED)
find_package(LLVM 22.1 CONFIG REQUIRED)
llvm_map_components_to_libnames(llvm_libraries
  orcjit x86codegen x86desc x86info aarch64codegen aarch64desc aarch64info)

sennit_component(spirv sennit_base SPIRV-Headers::SPIRV-Headers ${CMAKE_DL_LIBS}
  $<COMPILE_ONLY:glslang::glslang> EXCEPT tools/)
sennit_component(runtime/vulkan sennit_runtime Vulkan::Headers ${CMAKE_DL_LIBS})
sennit_component(kernel sennit_base)
sennit_component(vectorize sennit_kernel)
sennit_component(graph sennit_kernel sennit_runtime)
sennit_component(evaluate sennit_graph)
sennit_component(ops sennit_evaluate)
sennit_component(import sennit_ops sennit_io sennit_spirv flatbuffers::flatbuffers)
sennit_component(optimize sennit_ops)
sennit_component(memory sennit_graph)
sennit_component(backend sennit_memory sennit_vectorize sennit_spirv sennit_runtime_vulkan
  ${llvm_libraries})
sennit_component(compile sennit_import sennit_optimize sennit_backend sennit_saved)
sennit_component(api/compiler sennit_api sennit_compile)
# The two halves of the API call each other.
target_link_libraries(sennit_api INTERFACE sennit_api_compiler)

# Loaded on demand: see spirv/tools.hpp.
add_library(sennit_spirv_tools MODULE spirv/tools/module.cpp)
target_link_libraries(sennit_spirv_tools PRIVATE sennit_spirv sennit_cxx_runtime SPIRV-Tools)
target_link_options(sennit_spirv_tools PRIVATE LINKER:--no-undefined
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/spirv/tools/exports.map)
set_target_properties(sennit_spirv_tools
  PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/sennit)
sennit_install(sennit_spirv_tools lib/sennit COMPONENT runtime)

# Started on demand: see spirv/isolated.hpp.
add_executable(sennit_shader_tools
  spirv/tools/glslang.cpp spirv/tools/module.cpp spirv/tools/program.cpp)
target_link_libraries(sennit_shader_tools PRIVATE sennit_spirv sennit_cxx_runtime SPIRV-Tools
  glslang::glslang glslang::glslang-default-resource-limits)
# Those libraries need all of the system's C++ library, of which the linker sees only a stand-in.
target_link_options(sennit_shader_tools PRIVATE LINKER:--allow-shlib-undefined)
set_target_properties(sennit_shader_tools
  PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/sennit)
sennit_install(sennit_shader_tools lib/sennit COMPONENT runtime)
add_dependencies(sennit_import sennit_spirv_tools sennit_shader_tools)

target_include_directories(sennit_backend SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})

# Cached machine code is keyed by its kernel IR, and by the sources that make machine code of that, so
# that no build finds another's.
file(GLOB lowering_sources
  backend/cpu/jit/* backend/cpu/target.* base/element.* kernel/* runtime/cpu/program.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${lowering_sources})
foreach(source IN LISTS lowering_sources)
  file(SHA256 ${source} source_hash)
  string(SHA256 lowering_hash "${lowering_hash}${source_hash}")
endforeach()
set_source_files_properties(backend/cpu/jit/code_generator.cpp
  PROPERTIES COMPILE_DEFINITIONS SENNIT_LOWERING_HASH="${lowering_hash}")

# The one copy of the compiler, which the command, the layer and the Python extension share. These
# components define the public API, so the linker keeps all of them.
add_library(sennit_library SHARED $<TARGET_OBJECTS:sennit_api> $<TARGET_OBJECTS:sennit_api_compiler>
  $<TARGET_OBJECTS:sennit_compile> $<TARGET_OBJECTS:sennit_saved> $<TARGET_OBJECTS:sennit_base>)
add_library(Sennit::sennit ALIAS sennit_library)
sennit_shared_library(sennit_library sennit exports.map)
target_link_libraries(sennit_library
  PRIVATE $<BUILD_INTERFACE:sennit_api_compiler> $<BUILD_INTERFACE:sennit_cxx_runtime>
  INTERFACE $<BUILD_INTERFACE:$<COMPILE_ONLY:sennit_api_compiler>>)
target_compile_features(sennit_library INTERFACE cxx_std_20)
set_target_properties(sennit_library PROPERTIES EXPORT_NAME sennit)
