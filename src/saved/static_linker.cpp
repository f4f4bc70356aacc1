#include "saved/static_linker.hpp"

#include "base/allocation.hpp"
#include "base/arithmetic.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <cstring>
#include <elf.h>

namespace sennit::saved {
namespace {

/// What `adrp` counts in, whatever the size of the system's pages.
constexpr int page_bits = 12;

template <typename T>
T read_at(std::string_view bytes, uint64_t offset) {
  ensure(offset <= bytes.size() && sizeof(T) <= bytes.size() - offset, "an object file is cut off");
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

template <typename T>
std::vector<T> read_table(std::string_view bytes, uint64_t offset, uint64_t count) {
  std::vector<T> items;
  for (uint64_t i = 0; i < count; ++i) {
    items.push_back(read_at<T>(bytes, offset + i * sizeof(T)));
  }
  return items;
}

class Object {
public:
  explicit Object(std::string_view bytes)
      : header(read_at<Elf64_Ehdr>(bytes, 0)),
        sections(read_table<Elf64_Shdr>(bytes, header.e_shoff, header.e_shnum)), bytes_(bytes) {}

  Elf64_Ehdr header;
  std::vector<Elf64_Shdr> sections;

  std::string_view content(const Elf64_Shdr& section) const {
    return bytes_.substr(section.sh_offset, section.sh_size);
  }

  template <typename T>
  std::vector<T> entries(const Elf64_Shdr& section) const {
    return read_table<T>(bytes_, section.sh_offset, section.sh_size / sizeof(T));
  }

  std::string_view name(size_t string_table, size_t offset) const {
    const std::string_view rest = content(sections.at(string_table)).substr(offset);
    return rest.substr(0, rest.find('\0'));
  }

  /// Kernels throw nothing, so they need no tables for unwinding.
  bool is_loaded(const Elf64_Shdr& section) const {
    return (section.sh_flags & SHF_ALLOC) != 0 &&
           name(header.e_shstrndx, section.sh_name) != ".eh_frame";
  }

private:
  std::string_view bytes_;
};

/// Replaces `width` bits of a word, from bit `first` on.
uint32_t with_field(uint32_t word, int first, int width, int64_t value) {
  const auto mask = static_cast<uint32_t>((uint64_t{1} << width) - 1) << first;
  return (word & ~mask) | (static_cast<uint32_t>(value) << first & mask);
}

/// The word at `place`, made to refer to `target`. Both are offsets in the block. Absent for a
/// relocation that depends on where the block is loaded.
std::optional<uint32_t> relocated(uint16_t machine, uint32_t type, uint32_t word, int64_t place,
                                  int64_t target) {
  if (machine == EM_X86_64) {
    const bool is_relative = type == R_X86_64_PC32 || type == R_X86_64_PLT32;
    return is_relative ? std::optional(static_cast<uint32_t>(target - place)) : std::nullopt;
  }
  const auto within_page = [&](int scale_bits) {
    return with_field(word, 10, page_bits, target % (1 << page_bits) >> scale_bits);
  };
  switch (type) {
  case R_AARCH64_PREL32:
    return static_cast<uint32_t>(target - place);
  case R_AARCH64_ADR_PREL_PG_HI21: {
    const int64_t pages = (target >> page_bits) - (place >> page_bits);
    return with_field(with_field(word, 29, 2, pages), 5, 19, pages >> 2);
  }
  case R_AARCH64_ADD_ABS_LO12_NC:
  case R_AARCH64_LDST8_ABS_LO12_NC:
    return within_page(0);
  case R_AARCH64_LDST16_ABS_LO12_NC:
    return within_page(1);
  case R_AARCH64_LDST32_ABS_LO12_NC:
    return within_page(2);
  case R_AARCH64_LDST64_ABS_LO12_NC:
    return within_page(3);
  case R_AARCH64_LDST128_ABS_LO12_NC:
    return within_page(4);
  default:
    return std::nullopt;
  }
}

} // namespace

uint64_t StaticLinker::add(std::string_view object) {
  const Digest key = Digest::of(object);
  if (!entries_.contains(key)) {
    entries_.emplace(key, link(object));
  }
  return entries_.at(key);
}

uint64_t StaticLinker::link(std::string_view bytes) {
  const Object object(bytes);
  std::map<size_t, int64_t> starts;
  for (size_t i = 0; i < object.sections.size(); ++i) {
    if (const Elf64_Shdr& section = object.sections[i]; object.is_loaded(section)) {
      ensure(section.sh_type == SHT_PROGBITS && (section.sh_flags & SHF_WRITE) == 0,
             "a kernel has variables of its own");
      // Loops keep their place in the cache lines, and so their speed.
      starts[i] = round_up(block_.size(), std::max(section.sh_addralign, cache_line_bytes));
      block_.resize(starts[i]);
      block_ += object.content(section);
    }
  }

  const auto table =
      std::ranges::find(object.sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  ensure(table != object.sections.end(), "an object file has no symbols");
  const std::vector symbols = object.entries<Elf64_Sym>(*table);
  const auto offset_of = [&](const Elf64_Sym& symbol) {
    ensure(starts.contains(symbol.st_shndx), "a kernel needs '",
           object.name(table->sh_link, symbol.st_name), "' from a library, and cannot be saved");
    return starts.at(symbol.st_shndx) + static_cast<int64_t>(symbol.st_value);
  };

  for (const Elf64_Shdr& section : object.sections) {
    if (section.sh_type != SHT_RELA || !starts.contains(section.sh_info)) {
      continue;
    }
    for (const auto& [offset, info, addend] : object.entries<Elf64_Rela>(section)) {
      const int64_t place = starts.at(section.sh_info) + static_cast<int64_t>(offset);
      const std::optional<uint32_t> word =
          relocated(object.header.e_machine, ELF64_R_TYPE(info), read_at<uint32_t>(block_, place),
                    place, offset_of(symbols.at(ELF64_R_SYM(info))) + addend);
      ensure(word.has_value(), "a kernel has a relocation of type ", ELF64_R_TYPE(info));
      std::memcpy(block_.data() + place, &*word, sizeof *word);
    }
  }

  const auto function = std::ranges::find_if(symbols, [](const Elf64_Sym& symbol) {
    return symbol.st_info == ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
  });
  ensure(function != symbols.end(), "an object file defines no function");
  return offset_of(*function);
}

} // namespace sennit::saved
