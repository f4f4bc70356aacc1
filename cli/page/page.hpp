// A plan as one HTML page, which loads nothing and runs no script.
#pragma once

#include "results.hpp"

#include <filesystem>

namespace sennit::cli {

void write_page(const std::filesystem::path& file, const std::filesystem::path& model,
                const Explanation& explanation, const std::optional<Profile>& profile);

} // namespace sennit::cli
