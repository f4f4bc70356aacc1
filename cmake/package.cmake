# The libraries' installation, with what `find_package(Sennit)` and pkg-config read, and the archive.
include(CMakePackageConfigHelpers)

# Installs a shared library, and describes it to pkg-config as `name`.
function(sennit_install_library target name component description)
  install(TARGETS ${target} EXPORT Sennit
    LIBRARY DESTINATION lib COMPONENT ${component} NAMELINK_COMPONENT development
    INCLUDES DESTINATION include)
  sennit_install_step(bundle lib/$<TARGET_FILE_NAME:${target}> COMPONENT ${component})
  get_target_property(library ${target} OUTPUT_NAME)
  configure_file(cmake/sennit.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION lib/pkgconfig COMPONENT development)
endfunction()

sennit_install_library(sennit_runtime_library sennit-runtime standalone
  "Runs neural-network graphs that Sennit has compiled")
if(SENNIT_BUILD_COMPILER)
  set(package sennit)
  sennit_install_library(sennit_library sennit runtime
    "A compiler and runtime for neural-network graphs")
  install(DIRECTORY include/sennit DESTINATION include COMPONENT development)
else()
  set(package sennit-runtime)
  install(FILES include/sennit/sennit.h include/sennit/export.h
    DESTINATION include/sennit COMPONENT development)
endif()
sennit_install_step(notices share/doc/${package}/NOTICES.txt COMPONENT runtime)

install(EXPORT Sennit NAMESPACE Sennit:: FILE SennitTargets.cmake
  DESTINATION lib/cmake/Sennit COMPONENT development)
write_basic_package_version_file(SennitConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/SennitConfig.cmake ${PROJECT_BINARY_DIR}/SennitConfigVersion.cmake
  DESTINATION lib/cmake/Sennit COMPONENT development)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME ${package}-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
include(CPack)
