add_executable(zoo_replay EXCLUDE_FROM_ALL replay.cpp)
target_link_libraries(zoo_replay PRIVATE Sennit::sennit sennit_cli_io sennit_cxx_runtime)
