// Names the files that users give by mistake, which would otherwise seem to be damaged ones.
#pragma once

#include <optional>
#include <string_view>

namespace sennit::io {

struct ForeignFile {
  /// It follows "this is", and says what to do.
  std::string_view description;
  /// Whether another runtime would take it.
  bool is_model = false;
};

std::optional<ForeignFile> recognize_foreign_file(std::string_view content);

} // namespace sennit::io
