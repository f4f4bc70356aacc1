find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(sennit_cli_io STATIC ${sources})
target_include_directories(sennit_cli_io PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(sennit_cli_io
  PUBLIC sennit_io PNG::PNG JPEG::JPEG ZLIB::ZLIB nlohmann_json::nlohmann_json)
# At -O2, GCC leaves loops over samples scalar where their buffers might overlap.
set_source_files_properties(jpeg.cpp png.cpp resample.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
