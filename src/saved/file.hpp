// The bytes of a saved model, once they are known to be whole.
#pragma once

#include "io/bytes.hpp"
#include "saved/format.hpp"

namespace sennit::saved {

/// By its first bytes. It also holds for a file that is cut off or damaged among those, which would
/// otherwise be reported as a broken model of another format.
bool is_saved_model(io::Bytes start);

/// Throws for a name that ends in ".onnx": people take such a file for data, not for a program.
void require_honest_name(std::string_view name);

SavedInfo describe(const Index& index, size_t file_bytes);

class File {
public:
  /// Throws if the file is cut off, damaged anywhere, or of a later format.
  explicit File(io::SharedBytes content);

  const io::SharedBytes& content() const { return content_; }
  const Index& index() const { return index_; }
  io::Bytes at(Section section) const;

private:
  io::SharedBytes content_;
  Index index_;
};

} // namespace sennit::saved
