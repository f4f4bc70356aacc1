# Installs binaries so that they need nothing of the toolchain.
#
# The components are `runtime`, `development` and `python`. The archive has the first two, and a
# wheel the first and the last.

# Runs tools/<module>.py while installing, with the installation's prefix and `argument`. Further
# arguments are those of install().
function(sennit_install_step module argument)
  cmake_path(REPLACE_FILENAME CMAKE_CXX_COMPILER python OUTPUT_VARIABLE python)
  string(CONFIGURE [[
    cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE prefix)
    execute_process(
      COMMAND "@CMAKE_COMMAND@" -E env "PYTHONPATH=@PROJECT_SOURCE_DIR@"
        "@python@" -P -m tools.@module@ "$ENV{DESTDIR}${prefix}/" "@argument@"
      COMMAND_ERROR_IS_FATAL ANY)
  ]] code @ONLY)
  install(CODE "${code}" ${ARGN})
endfunction()

# Installs a target into a folder, along with the toolchain's libraries that it needs. Further
# arguments are those of install().
function(sennit_install target folder)
  install(TARGETS ${target} DESTINATION ${folder} ${ARGN})
  sennit_install_step(bundle ${folder}/$<TARGET_FILE_NAME:${target}> ${ARGN})
endfunction()
