// The options that say how one model is loaded. Each function takes one value as it was typed.
#pragma once

#include <sennit/load_options.hpp>

namespace sennit::cli {

/// ID=VALUE
void add_specialization(LoadOptions& options, const std::string& word);
/// NAME=FILE, which it reads.
void add_function(LoadOptions& options, const std::string& word);
/// X[,Y[,Z]]
void set_groups(LoadOptions& options, const std::string& word);
void set_subgroup_size(LoadOptions& options, const std::string& word);
/// NAME=V[,V...]
void add_push_constant(LoadOptions& options, const std::string& word);
/// NAME=TYPE:SHAPE, where an image format such as rgba8 adds an axis of channels.
void add_zeroed_output(LoadOptions& options, const std::string& word);
/// NAME=FILTER,EDGE, of which either may be left out.
void add_sampler(LoadOptions& options, const std::string& word);

} // namespace sennit::cli
