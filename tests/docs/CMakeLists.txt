# A test program that links to `manual` can include each block of the manual that is marked
# `<!-- file: NAME -->` as "manual/NAME".
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
# At configuration, since Ninja must see the new files before it decides what to compile.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages} fences.py)
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
  ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/fences.py ${CMAKE_CURRENT_BINARY_DIR}/manual)
add_library(manual INTERFACE)
target_include_directories(manual INTERFACE ${CMAKE_CURRENT_BINARY_DIR})

# test_manual.py gives it its models, and runs it.
add_executable(manual_examples examples.cpp examples.c)
set_target_properties(manual_examples PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(manual_examples PRIVATE -O0)
target_link_libraries(manual_examples PRIVATE manual Sennit::sennit)
