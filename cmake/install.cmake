# Installs binaries so that they need nothing of the toolchain.
#
# The components are `runtime`, `development`, `python`, and `standalone` for libsennit_runtime and
# its command. A wheel has the first and the third, and an archive all but the third. The
# archive that checks a GPU has `runtime` and `gpu_check`.

# Runs tools/<module>.py while installing, with the installation's prefix and `argument`. Further
# arguments are those of install().
function(sennit_install_step module argument)
  cmake_path(REPLACE_FILENAME CMAKE_COMMAND python OUTPUT_VARIABLE python)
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
