// Divides a direct convolution into tasks, by a model of their cost.
#pragma once

#include "backend/cpu/select/direct.hpp"

namespace sennit::cpu {

/// More pixels than this make a task no more efficient, and the load less even.
inline constexpr int64_t most_task_pixels = 768;

/// The typical extents of a problem.
struct Extents {
  int64_t images;
  int64_t rows;
  int64_t columns;
  int64_t words;
  int64_t panels;

  Extents(const Problem& problem, const Tile& tile)
      : images(volume(problem.batch()).typical()), rows(problem.rows().typical()),
        columns(problem.columns().typical()), words(channel_words(problem, tile).typical()),
        panels(divide_up(problem.outputs().typical(), tile.width())) {}
};

/// For a choice that has its tile and its staging.
void choose_tasks(const Problem& problem, const Settings& settings, DirectChoice& best);

/// Carries the division over from the typical shape to all. Columns go in multiples of `grain`.
void spread_tasks(const Problem& problem, const Settings& settings, int64_t grain,
                  DirectChoice& choice);

} // namespace sennit::cpu
