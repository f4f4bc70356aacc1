add_executable(shader_loops EXCLUDE_FROM_ALL loops.cpp main.cpp)
target_link_libraries(shader_loops PRIVATE sennit_cli_io)
target_link_options(shader_loops PRIVATE -fopenmp)
# The project's own ban on fused multiply-adds would be no fair baseline.
set_source_files_properties(loops.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast;-fopenmp")
