# Gives the target Sennit::sennit, which needs no other package.
include("${CMAKE_CURRENT_LIST_DIR}/SennitTargets.cmake")
