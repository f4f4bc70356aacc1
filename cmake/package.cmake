# The library's installation, with what `find_package(Sennit)` and pkg-config read, and the archive.
include(CMakePackageConfigHelpers)

install(TARGETS sennit_library EXPORT Sennit
  LIBRARY DESTINATION lib COMPONENT runtime NAMELINK_COMPONENT development
  INCLUDES DESTINATION include)
sennit_install_step(bundle lib/$<TARGET_FILE_NAME:sennit_library> COMPONENT runtime)
sennit_install_step(notices share/doc/sennit/NOTICES.txt COMPONENT runtime)

install(DIRECTORY include/sennit DESTINATION include COMPONENT development)
install(EXPORT Sennit NAMESPACE Sennit:: FILE SennitTargets.cmake
  DESTINATION lib/cmake/Sennit COMPONENT development)
write_basic_package_version_file(SennitConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/SennitConfig.cmake ${PROJECT_BINARY_DIR}/SennitConfigVersion.cmake
  DESTINATION lib/cmake/Sennit COMPONENT development)
configure_file(cmake/sennit.pc.in sennit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sennit.pc DESTINATION lib/pkgconfig COMPONENT development)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME sennit-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
include(CPack)
