find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)
add_executable(provider_example main.cpp)
target_include_directories(provider_example SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(provider_example PRIVATE ${ONNXRUNTIME_LIBRARY})
