# Instruments every target with Clang's sanitizers.
set(SENNIT_SANITIZERS "" CACHE STRING "What to pass to Clang's -fsanitize")

if(SENNIT_SANITIZERS)
  add_compile_options(-fsanitize=${SENNIT_SANITIZERS} -fno-omit-frame-pointer)
  # The run-time library is a shared one, so that a program which is not ours can preload it: Python
  # for the extension, or a Vulkan application for the layer.
  add_link_options(-fsanitize=${SENNIT_SANITIZERS} -shared-libsan)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-runtime-dir OUTPUT_VARIABLE runtime_folder
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  link_directories(${runtime_folder})
endif()
