# The target sennit_cxx_runtime, which every binary that is shipped with the compiler links.
#
# The process may hold a C++ library older than the toolchain's, so each binary gets a private,
# static copy. Only the symbols of cxx_runtime.map come from the process's. The linker learns of
# them from a stand-in, which has that library's SONAME and nothing else, and is never loaded.
block()
  set(map ${CMAKE_CURRENT_LIST_DIR}/cxx_runtime.map)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${map})
  file(STRINGS ${map} symbols REGEX "^  _")
  list(TRANSFORM symbols REPLACE "^  ([A-Za-z0-9_]+).*" "void \\1(void) {}\n")
  list(JOIN symbols "" definitions)
  file(CONFIGURE OUTPUT cxx_imports.c CONTENT "@definitions@" @ONLY)

  add_library(sennit_cxx_imports SHARED ${PROJECT_BINARY_DIR}/cxx_imports.c)
  set_target_properties(sennit_cxx_imports PROPERTIES C_VISIBILITY_PRESET default NO_SONAME ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${map})
  target_link_options(sennit_cxx_imports
    PRIVATE LINKER:-soname,libstdc++.so.6 LINKER:--version-script=${map})

  add_library(sennit_cxx_runtime INTERFACE)
  target_link_libraries(sennit_cxx_runtime INTERFACE sennit_cxx_imports)
  target_link_options(sennit_cxx_runtime INTERFACE -static-libstdc++ LINKER:--as-needed)
endblock()

# For a binary that passes no exception and no allocation to another: it needs only the C library.
function(sennit_link_standalone target)
  # The toolchain's archives bring ten megabytes of debug information.
  target_link_options(${target}
    PRIVATE -static-libstdc++ -static-libgcc $<$<CONFIG:Release>:LINKER:--strip-debug>)
endfunction()
