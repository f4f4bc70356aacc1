sennit_embed_text(sharpen.spvasm)
sennit_embed_text(../shaders/draw_tensors.comp)

add_executable(sennit-demo main.cpp picture.cpp)
target_include_directories(sennit-demo PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sennit-demo PRIVATE Sennit::sennit sennit_cli_io)
