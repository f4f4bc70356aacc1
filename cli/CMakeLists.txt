find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

add_subdirectory(io)
sennit_embed_text(page/style.css)

file(GLOB sources CONFIGURE_DEPENDS *.cpp page/*.cpp)
add_executable(sennit ${sources})
target_include_directories(sennit PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sennit
  PRIVATE Sennit::sennit sennit_cli_io sennit_cxx_runtime CLI11::CLI11 nlohmann_json::nlohmann_json)
sennit_install(sennit bin COMPONENT runtime)
