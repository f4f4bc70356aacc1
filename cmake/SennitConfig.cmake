# Gives the targets Sennit::runtime and, with the compiler, Sennit::sennit. Neither needs another
# package.
include("${CMAKE_CURRENT_LIST_DIR}/SennitTargets.cmake")
