// Names and numbers as people read them, on the terminal and in the page alike.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sennit::cli {

/// Valid UTF-8 in which stray bytes, control characters and changes of writing direction appear as
/// \xNN. Everything that comes from a file passes through this before it is shown.
std::string printable(std::string_view raw);

/// The number of characters in valid UTF-8.
std::size_t character_count(std::string_view valid);
/// Valid UTF-8 cut to `limit` characters. It keeps the end, where exported names differ.
std::string shortened(std::string_view valid, std::size_t limit);

std::string fixed(double value, int decimals);
/// Such as "512 B" or "1.5 MiB".
std::string format_bytes(std::size_t bytes);
/// Such as "0.004 ms", "1.25 ms" or "310 ms".
std::string format_milliseconds(double milliseconds);
/// A share from 0 to 1, such as "12.5%".
std::string format_share(double share);
/// Such as "1 step" or "2 steps".
std::string counted(std::size_t count, std::string_view noun);

} // namespace sennit::cli
