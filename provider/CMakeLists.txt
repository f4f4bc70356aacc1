# Only the headers: ONNX Runtime hands the library a table of its functions when it loads it.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h
  PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(sennit_provider MODULE ${sources})
target_include_directories(sennit_provider SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(sennit_provider PRIVATE Sennit::sennit sennit_io sennit_cxx_runtime)
target_link_options(sennit_provider PRIVATE LINKER:--no-undefined
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(sennit_provider PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
sennit_install(sennit_provider lib COMPONENT runtime)
