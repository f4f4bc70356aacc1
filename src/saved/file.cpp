#include "saved/file.hpp"

#include "base/allocation.hpp"
#include "base/error.hpp"
#include "saved/codec.hpp"

#include <algorithm>
#include <cstring>
#include <strings.h>

namespace sennit {

std::string to_string(const TypeRange& range) {
  std::vector<std::string> sizes;
  for (const auto& [least, most] : range.shape) {
    sizes.push_back(least == most ? text(least) : text(least, "..", most));
  }
  return text(range.element, '[', join(sizes, "x"), ']');
}

namespace saved {
namespace {

/// Weights start on cache lines within the file. A mapping keeps that, and the heap may not.
io::SharedBytes aligned(io::SharedBytes content) {
  if (reinterpret_cast<std::uintptr_t>(content.bytes.data()) % cache_line_bytes == 0) {
    return content;
  }
  const std::shared_ptr<std::byte> block = allocate_uninitialized(content.bytes.size());
  std::ranges::copy(content.bytes, block.get());
  return {{block.get(), content.bytes.size()}, block};
}

Header verified_header(io::Bytes bytes) {
  Header header;
  require(bytes.size() >= sizeof header, "the saved model is cut off: it ends after ", bytes.size(),
          " bytes, within its header");
  std::memcpy(&header, bytes.data(), sizeof header);
  require(std::ranges::equal(header.mark, magic) && header.version != 0,
          "the saved model is damaged: its header is wrong");
  if (header.version > format_version) {
    fail_unsupported("the saved model has format ", header.version,
                     ", and this release reads format ", format_version,
                     ": it needs a newer Sennit, or else it is damaged");
  }
  require(bytes.size() >= header.file_bytes, "the saved model is cut off or damaged: it has ",
          bytes.size(), " of its ", header.file_bytes, " bytes");
  require(bytes.size() == header.file_bytes, "the saved model is damaged: it has ", bytes.size(),
          " bytes, and its header says ", header.file_bytes);
  require(Digest::of(io::as_text(bytes.subspan(checksummed_from))) == header.checksum,
          "the saved model is damaged: its checksum does not match");
  return header;
}

} // namespace

bool is_saved_model(io::Bytes start) {
  const std::string_view mark = io::as_text(start).substr(0, magic.size());
  if (mark.size() < magic.size()) {
    return !mark.empty() && magic.starts_with(mark);
  }
  int differences = 0;
  for (size_t i = 0; i < magic.size(); ++i) {
    differences += mark[i] != magic[i] ? 1 : 0;
  }
  return differences <= 1;
}

void require_honest_name(std::string_view name) {
  constexpr std::string_view ending = ".onnx";
  const std::string last(name.substr(name.size() - std::min(name.size(), ending.size())));
  require(strcasecmp(last.c_str(), std::string(ending).c_str()) != 0,
          "a saved model holds machine code, so it may not be named .onnx: name it .sennit");
}

SavedInfo describe(const Index& index, size_t file_bytes) {
  SavedInfo info{format_version, file_bytes, {}, index.threads, index.shapes, index.gaps};
  for (const TargetRecord& target : index.targets) {
    int64_t plans = 0;
    for (const std::vector<PlanRecord>& body : target.bodies) {
      plans += std::ranges::count_if(body, [](const PlanRecord& plan) {
        return std::holds_alternative<Section>(plan.outcome);
      });
    }
    info.targets.push_back({target.name, target.features, plans});
  }
  return info;
}

File::File(io::SharedBytes content)
    : content_(aligned(std::move(content))),
      index_(decode<Index>(at(verified_header(content_.bytes).index))) {}

io::Bytes File::at(Section section) const {
  const size_t size = content_.bytes.size();
  require(section.offset <= size && section.bytes <= size - section.offset,
          "the saved model is damaged: a section lies outside the file");
  return content_.bytes.subspan(section.offset, section.bytes);
}

} // namespace saved
} // namespace sennit
