# Instruments every target with Clang's sanitizers.
set(SENNIT_SANITIZERS "" CACHE STRING "What to pass to Clang's -fsanitize")

if(SENNIT_SANITIZERS)
  add_compile_options(-fsanitize=${SENNIT_SANITIZERS} -fno-omit-frame-pointer)
  # The run-time library is a shared one, so that a program which is not ours can preload it: Python
  # for the extension, or a Vulkan application for the layer.
  add_link_options(-fsanitize=${SENNIT_SANITIZERS} -shared-libsan -frtlib-add-rpath)
endif()
