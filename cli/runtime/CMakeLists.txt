# `sennit-run`, which has libsennit_runtime alone. It shares the other command's plainest parts.
add_executable(sennit-run
  main.cpp options.cpp session.cpp ../format.cpp ../terminal.cpp ../values.cpp ../io/npy.cpp)
target_include_directories(sennit-run PRIVATE .. ${PROJECT_SOURCE_DIR})
target_link_libraries(sennit-run PRIVATE Sennit::runtime sennit_io)
sennit_link_standalone(sennit-run)
sennit_install(sennit-run bin COMPONENT standalone)
