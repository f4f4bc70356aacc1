find_package(Python 3.10 REQUIRED
  COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
# nanobind comes as sources, so the toolchain's copy serves whichever Python the module is for.
find_package(nanobind 2.12 CONFIG REQUIRED PATH_SUFFIXES lib/python3.12/site-packages/nanobind/cmake)

set(package ${CMAKE_CURRENT_BINARY_DIR}/sennit)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(sennit_python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN sennit ${sources})
target_link_libraries(sennit_python PRIVATE Sennit::sennit sennit_cxx_runtime)
set_source_files_properties(${NB_DIR}/src/nb_enum.cpp PROPERTIES COMPILE_OPTIONS -Wno-shadow)
set_target_properties(sennit_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_options(sennit_python
  PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
sennit_install(sennit_python . COMPONENT python EXCLUDE_FROM_ALL)

# Links make build/python importable, and an edit to the Python sources needs no build.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/sennit
  sennit/*.py sennit/*.pyi sennit/py.typed)
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/sennit/${module} ${package}/${module} SYMBOLIC)
endforeach()
# A wheel has the libraries inside the package.
file(CREATE_LINK ${PROJECT_BINARY_DIR}/lib ${package}/lib SYMBOLIC)
