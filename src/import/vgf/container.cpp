// Reads the header of a VGF file, its three FlatBuffers and its constants.
#include "import/vgf/container.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "graph/types.hpp"
#include "import/flat_table.hpp"
#include "import/stored_constant.hpp"
#include "import/vgf/formats.hpp"

#include <sennit/strided.hpp>

namespace sennit::import::vgf {
namespace {

/// The only field of a section that is a list.
constexpr int entries_field = 0;

namespace module_field {
enum { type, entry_point = 2, language, code };
}
namespace resource_field {
enum { descriptor_type, format, description = 3, extra_type, extra, alias_group };
}
namespace description_field {
enum { shape, strides };
}
namespace sampler_field {
enum { magnification = 1, edge_across, edge_down, border_color };
}
namespace sequence_field {
enum { segments, inputs, outputs, input_names, output_names };
}
namespace segment_field {
enum { name = 1, module, sets, inputs, constants = 6, groups, constant_bindings = 9 };
}
namespace set_field {
enum { slots, index };
}
namespace slot_field {
enum { binding, resource };
}
namespace constant_binding_field {
enum { id, index };
}
namespace old_constant_field {
enum { resource, data = 2 };
}

enum class Section { modules, sequence, resources, constants };

constexpr size_t header_bytes = 128;
constexpr uint64_t newest_minor_version = 5;
constexpr uint32_t unset = ~0U;

uint64_t read_number(io::Bytes bytes, size_t offset, size_t size) {
  const std::optional<uint64_t> number = io::read_unsigned(bytes, offset, size);
  require(number.has_value(), "the file is damaged or cut short");
  return *number;
}

io::Bytes cut_out(io::Bytes whole, uint64_t offset, uint64_t size) {
  require(offset <= whole.size() && size <= whole.size() - offset,
          "the file is damaged or cut short: ", size, " bytes at offset ", offset,
          " lie outside the ", whole.size(), " that there are");
  return whole.subspan(offset, size);
}

std::string read_version(io::Bytes file) {
  constexpr size_t offset = 8;
  const io::Bytes header = cut_out(file, 0, header_bytes);
  const std::array parts{read_number(header, offset, 1), read_number(header, offset + 1, 1),
                         read_number(header, offset + 2, 1)};
  if (parts[0] != 0 || parts[1] > newest_minor_version) {
    fail_unsupported("the file is VGF ", join(parts, "."),
                     ", but the newest that can be read is 0.", newest_minor_version);
  }
  return join(parts, ".");
}

io::Bytes find_section(io::Bytes file, Section section) {
  const size_t entry = 16 + 16 * static_cast<size_t>(section);
  return cut_out(file, read_number(file, entry, 8), read_number(file, entry + 8, 8));
}

std::vector<FlatTable> read_entries(io::Bytes section) {
  return section.empty() ? std::vector<FlatTable>()
                         : FlatTable::root(section).tables(entries_field);
}

size_t checked_index(uint64_t index, size_t count, std::string_view what) {
  require(index < count, "there is no ", what, " ", index, ": the file has ", count);
  return index;
}

Module read_module(const FlatTable& table) {
  Module module{table.scalar<uint8_t>(module_field::type) != 0,
                std::string(table.string(module_field::entry_point))};
  if (const std::optional<FlatTable> code = table.table(module_field::code)) {
    module.language = Module::Language{table.scalar<uint8_t>(module_field::language)};
    module.code = code->bytes(0, module.language == Module::Language::spirv ? sizeof(uint32_t) : 1);
  }
  return module;
}

Sampler read_sampler(const FlatTable& table) {
  return find_sampler({table.scalar<uint32_t>(sampler_field::magnification),
                       table.scalar<uint32_t>(sampler_field::edge_across),
                       table.scalar<uint32_t>(sampler_field::edge_down),
                       table.scalar<uint32_t>(sampler_field::border_color)});
}

Resource read_resource(const FlatTable& table) {
  const auto descriptor = table.scalar<uint32_t>(resource_field::descriptor_type);
  const Format format = find_format(table.scalar<uint32_t>(resource_field::format));
  Resource resource{.declared = {.element = format.element},
                    .channels = format.channels,
                    .packed = format.packed};
  if (is_image_descriptor(descriptor)) {
    resource.kind = Resource::Kind::image;
  } else if (descriptor != unset && !is_tensor_descriptor(descriptor)) {
    resource.kind = Resource::Kind::buffer;
  }
  std::vector<Dimension>& shape = resource.declared.shape.emplace();
  if (const std::optional<FlatTable> description = table.table(resource_field::description)) {
    for (const int64_t size : description->numbers<int64_t>(description_field::shape)) {
      shape.push_back(size < 0 ? Dimension{} : Dimension{size});
      limits::axes.check(std::ssize(shape));
    }
    resource.strides = description->numbers<int64_t>(description_field::strides);
  }
  // Arm's converter counts the channels as an axis, and other writers count whole texels.
  if (format.channels > 1 && (shape.empty() || shape.back().size != format.channels)) {
    shape.push_back({format.channels});
  }
  if (const std::optional<Shape> fixed = resource.declared.fixed_shape()) {
    graph::require_within_limits({format.element, *fixed});
  }
  if (const std::optional<FlatTable> extra = table.table(resource_field::extra)) {
    constexpr uint8_t sampler = 1;
    if (table.scalar<uint8_t>(resource_field::extra_type) != sampler) {
      fail_unsupported("it has settings of an unknown kind");
    }
    resource.sampler = read_sampler(*extra);
  }
  return resource;
}

std::vector<Resource> read_resources(io::Bytes section) {
  std::vector<Resource> resources;
  std::map<uint32_t, size_t> first_of_group;
  for (const FlatTable& table : read_entries(section)) {
    const size_t index = resources.size();
    resources.push_back(
        with_context(text("resource ", index), [&] { return read_resource(table); }));
    const uint32_t group = table.scalar(resource_field::alias_group, unset);
    resources.back().memory =
        group == unset ? index : first_of_group.emplace(group, index).first->second;
  }
  return resources;
}

struct StoredConstant {
  uint64_t resource = 0;
  io::Bytes data;
};

/// Since version 0.4 these are records and a payload, so that they can outgrow a FlatBuffer.
std::vector<StoredConstant> list_constants(io::Bytes section) {
  std::vector<StoredConstant> constants;
  if (!io::as_text(section).starts_with("CONST")) {
    for (const FlatTable& table : read_entries(section)) {
      constants.push_back({table.scalar<uint32_t>(old_constant_field::resource),
                           table.bytes(old_constant_field::data)});
    }
    return constants;
  }
  if (!io::as_text(section).starts_with("CONST00")) {
    fail_unsupported("the constants are in a newer layout than CONST00");
  }
  constexpr size_t first_record = 16;
  constexpr size_t record_bytes = 24;
  const uint64_t count = std::min<uint64_t>(read_number(section, 8, 8), section.size());
  const io::Bytes records = cut_out(section, first_record, count * record_bytes);
  const io::Bytes payload = section.subspan(first_record + records.size());
  for (size_t at = 0; at < records.size(); at += record_bytes) {
    constants.push_back(
        {read_number(records, at, 4),
         cut_out(payload, read_number(records, at + 16, 8), read_number(records, at + 8, 8))});
  }
  return constants;
}

graph::Constant read_strided(const TensorType& type, const std::vector<int64_t>& strides,
                             io::Bytes data) {
  auto reach = static_cast<int64_t>(size_of(type.element));
  for (size_t axis = 0; axis < std::min(strides.size(), type.shape.size()); ++axis) {
    require(strides[axis] >= 0, "it has the stride ", strides[axis]);
    reach = checked_add(reach, checked_multiply(strides[axis], type.shape[axis] - 1));
  }
  require(reach <= std::ssize(data) && type.bytes() <= data.size(), type, " with the strides ",
          join(strides), " does not fit its ", data.size(), " bytes of data");
  const auto dense = std::make_shared<const Tensor>(copy_strided(type, data.data(), strides));
  return stored_constant(type, {{dense->data(), dense->bytes()}, dense});
}

class ContainerReader {
public:
  explicit ContainerReader(const io::SharedBytes& file) : file_(file) {}

  Container read() && {
    container_.version = read_version(file_.bytes);
    container_.resources = read_resources(find_section(file_.bytes, Section::resources));
    for (const FlatTable& table : read_entries(find_section(file_.bytes, Section::modules))) {
      modules_.push_back(read_module(table));
    }
    for (const auto& stored : list_constants(find_section(file_.bytes, Section::constants))) {
      constants_.push_back(with_context(text("constant ", constants_.size()),
                                        [&] { return read_constant(stored); }));
    }
    const FlatTable sequence = FlatTable::root(find_section(file_.bytes, Section::sequence));
    for (const FlatTable& table : sequence.tables(sequence_field::segments)) {
      container_.segments.push_back(read_segment(table));
      limits::vgf_segments.check(std::ssize(container_.segments));
    }
    container_.inputs = read_ports(sequence.tables(sequence_field::inputs),
                                   sequence.strings(sequence_field::input_names), "input_");
    container_.outputs = read_ports(sequence.tables(sequence_field::outputs),
                                    sequence.strings(sequence_field::output_names), "output_");
    return std::move(container_);
  }

private:
  size_t resource_index(uint64_t index) const {
    return checked_index(index, container_.resources.size(), "resource");
  }

  graph::Constant read_constant(const StoredConstant& stored) const {
    const Resource& resource = container_.resources[resource_index(stored.resource)];
    const std::optional<Shape> shape = resource.declared.fixed_shape();
    require(shape.has_value(), "it needs a shape, but is ", to_string(resource.declared));
    const TensorType type{resource.declared.element, *shape};
    return resource.strides.empty() ? stored_constant(type, {stored.data, file_.owner})
                                    : read_strided(type, resource.strides, stored.data);
  }

  Slot read_slot(const FlatTable& table, uint32_t set = 0) const {
    return {{set, table.scalar<uint32_t>(slot_field::binding)},
            resource_index(table.scalar<uint32_t>(slot_field::resource))};
  }

  Segment read_segment(const FlatTable& table) const {
    const auto module = table.scalar<uint32_t>(segment_field::module);
    Segment segment{std::string(table.string(segment_field::name)),
                    modules_[checked_index(module, modules_.size(), "module")]};
    uint32_t position = 0;
    for (const FlatTable& set : table.tables(segment_field::sets)) {
      const uint32_t index = set.scalar(set_field::index, unset);
      for (const FlatTable& slot : set.tables(set_field::slots)) {
        segment.slots.push_back(read_slot(slot, index == unset ? position : index));
      }
      ++position;
    }
    for (const FlatTable& slot : table.tables(segment_field::inputs)) {
      segment.inputs.push_back(read_slot(slot).resource);
    }
    segment.constants = bind_constants(table);
    const auto groups = table.numbers<uint32_t>(segment_field::groups);
    require(segment.module.is_graph || groups.size() == segment.groups.size(), "the segment '",
            segment.name, "' has ", groups.size(), " workgroup counts, expected 3");
    std::copy_n(groups.begin(), std::min(groups.size(), segment.groups.size()),
                segment.groups.begin());
    return segment;
  }

  /// Before version 0.5, a constant's position in the file is also its id.
  std::map<uint32_t, graph::Constant> bind_constants(const FlatTable& segment) const {
    std::map<uint32_t, graph::Constant> bound;
    const auto bind = [&](uint32_t id, uint32_t index) {
      const graph::Constant& constant =
          constants_[checked_index(index, constants_.size(), "constant")];
      require(bound.emplace(id, constant).first->second.identity == constant.identity,
              "graph constant ", id, " is given twice");
    };
    for (const FlatTable& binding : segment.tables(segment_field::constant_bindings)) {
      bind(binding.scalar<uint32_t>(constant_binding_field::id),
           binding.scalar<uint32_t>(constant_binding_field::index));
    }
    if (bound.empty()) {
      for (const uint32_t index : segment.numbers<uint32_t>(segment_field::constants)) {
        bind(index, index);
      }
    }
    return bound;
  }

  std::vector<Port> read_ports(const std::vector<FlatTable>& slots,
                               const std::vector<std::string_view>& names,
                               std::string_view prefix) const {
    std::vector<Port> ports;
    for (size_t i = 0; i < slots.size(); ++i) {
      const Slot slot = read_slot(slots[i]);
      TensorInfo declared = container_.resources[slot.resource].declared;
      declared.name = i < names.size() && !names[i].empty() ? text(names[i]) : text(prefix, i);
      declared.binding = slot.binding;
      ports.push_back({std::move(declared), slot.resource});
    }
    return ports;
  }

  const io::SharedBytes& file_;
  Container container_;
  std::vector<Module> modules_;
  std::vector<graph::Constant> constants_;
};

} // namespace

bool is_container(io::Bytes file) {
  constexpr uint32_t magic_before_letters = 0xF0E1D2C3;
  return io::as_text(file).starts_with("VGF1") ||
         io::read_unsigned(file, 0, 4) == magic_before_letters;
}

Container read_container(const io::SharedBytes& file) {
  return ContainerReader(file).read();
}

} // namespace sennit::import::vgf
