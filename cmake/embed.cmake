# Writes a text file as a C++ string literal into <name>.inc in the current build folder.
function(sennit_embed_text path)
  file(READ ${path} content)
  cmake_path(GET path FILENAME name)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"embedded(@content@)embedded\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endfunction()
