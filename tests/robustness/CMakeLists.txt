add_executable(soak EXCLUDE_FROM_ALL soak.cpp)
target_link_libraries(soak PRIVATE sennit_api)
