#include "mutate.hpp"
#include "saved/format.hpp"

#include <cstring>

namespace sennit::fuzz {

void mutate_saved(std::string& file, Dice& dice) {
  saved::Header header;
  if (file.size() <= sizeof header) {
    return mutate_bytes(file, dice);
  }
  std::memcpy(&header, file.data(), sizeof header);
  const auto [offset, bytes] = header.index;
  if (offset >= sizeof header && offset < file.size() && !dice.one_in(8)) {
    std::string index = file.substr(offset, bytes);
    mutate_bytes(index, dice);
    file.replace(offset, bytes, index);
    header.index.bytes = index.size();
  } else {
    header.index = {static_cast<uint64_t>(mutate_integer(static_cast<int64_t>(offset), dice)),
                    static_cast<uint64_t>(mutate_integer(static_cast<int64_t>(bytes), dice))};
  }
  header.file_bytes = file.size();
  std::memcpy(file.data(), &header, sizeof header);
  header.checksum = Digest::of(std::string_view(file).substr(saved::checksummed_from));
  std::memcpy(file.data(), &header, sizeof header);
}

} // namespace sennit::fuzz
