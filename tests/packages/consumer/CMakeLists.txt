# A user's project, in C or in C++.
cmake_minimum_required(VERSION 3.22)
project(Consumer LANGUAGES ${LANGUAGE})

find_package(Sennit 0.1 REQUIRED)
add_executable(consumer ${SOURCE})
target_compile_options(consumer PRIVATE -Wall -Wextra -pedantic -Werror)
target_link_libraries(consumer PRIVATE Sennit::${LIBRARY})
