# Strict C against the shared library. end_to_end/test_c_api.py gives it its models, and runs it.
find_package(Threads REQUIRED)

add_executable(c_tests main.c loading.c running.c saving.c)
set_target_properties(c_tests PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(c_tests PRIVATE -O0 -pedantic)
target_link_libraries(c_tests PRIVATE Sennit::sennit Threads::Threads m)
