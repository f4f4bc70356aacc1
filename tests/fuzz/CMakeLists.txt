file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# Only the preset `address` can link this. Elsewhere it is a target for clang-tidy's sake.
add_executable(fuzzer EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzzer PRIVATE sennit_api sennit_cli_io)
# The mutators' own coverage would distract the search.
target_compile_options(fuzzer PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=fuzzer-no-link>)
# -fsanitize=fuzzer would link the C++ library ahead of ASan's, which must come first.
target_link_libraries(fuzzer PRIVATE clang_rt.fuzzer-${CMAKE_SYSTEM_PROCESSOR})
# ASan tells libFuzzer of string comparisons, through hooks that it must be able to find.
sennit_export_from_archives(fuzzer)
