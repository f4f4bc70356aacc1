// The page's two SVG drawings.
#pragma once

#include "page/markup.hpp"
#include "results.hpp"

namespace sennit::cli {

/// One row for each step, from the top in running order, and a line for each buffer from its
/// writers to its readers. Like a history in a version-control viewer, it grows only downwards, so
/// it stays readable at any number of steps.
Markup draw_graph(const Explanation& explanation, const std::optional<Profile>& profile);

/// A rectangle for each buffer of the arena: its steps across, and its bytes upwards.
Markup draw_arena(const Explanation& explanation);

/// The classes by which both drawings colour the buffers: "buffer", and "joined" where several
/// steps write one.
std::vector<std::string> buffer_classes(const Explanation& explanation);
Markup buffer_tooltip(const BufferReport& buffer);

} // namespace sennit::cli
