# Builds every source file below src/<folder> into the library sennit_<folder>, which links to the
# remaining arguments. EXCEPT takes a pattern for the paths that belong to other targets.
function(sennit_component folder)
  cmake_parse_arguments(PARSE_ARGV 1 component "" EXCEPT "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src
    ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
  if(component_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "^${folder}/(${component_EXCEPT})")
  endif()
  string(REPLACE / _ target sennit_${folder})
  add_library(${target} STATIC ${sources})
  target_include_directories(${target}
    PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PUBLIC ${component_UNPARSED_ARGUMENTS})
endfunction()

# Builds every source file in tests/<folder> into the program <folder>_tests.
function(sennit_unit_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  target_include_directories(${folder}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${folder}_tests
    PRIVATE SENNIT_TEST_DIR="${PROJECT_SOURCE_DIR}/tests/${folder}")
  # Test bodies are not worth optimizing: they would take longer to build than to run.
  target_compile_options(${folder}_tests PRIVATE -O0)
  target_link_libraries(${folder}_tests PRIVATE GTest::gtest_main ${ARGN})
  add_test(NAME ${folder} COMMAND ${folder}_tests)
endfunction()

# Exempts a target from the project's --exclude-libs.
function(sennit_export_from_archives target)
  get_target_property(options ${target} LINK_OPTIONS)
  list(FILTER options EXCLUDE REGEX "--exclude-libs")
  set_property(TARGET ${target} PROPERTY LINK_OPTIONS ${options})
endfunction()
