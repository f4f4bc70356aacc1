// The calls into SPIRV-Tools, as the one symbol that the module exports.
#pragma once

#include "spirv/tools.hpp"

extern "C" [[gnu::visibility("default")]] const sennit::spirv::Tools sennit_spirv_tools;
