#include "runtime/vulkan/verify.hpp"

#include "base/arithmetic.hpp"
#include "base/error.hpp"

namespace sennit::vulkan {
namespace {

size_t capacity_of(const BufferRange& range, const Program& program) {
  switch (range.space) {
  case runtime::Space::arena:
    return program.arena_bytes;
  case runtime::Space::input:
    return program.input_bytes.at(range.index);
  case runtime::Space::output:
    return program.output_bytes.at(range.index);
  case runtime::Space::constant:
    break;
  }
  return program.constants.at(range.index).bytes;
}

void verify_range(const BufferRange& range, const Target& target, size_t capacity) {
  const auto expect = [&](bool condition, std::string_view fault) {
    ensure(condition, "a range of ", range.bytes, " bytes at ", range.offset, " in ",
           name_of(range.space), " memory of ", capacity, " bytes ", fault);
  };
  const auto offset = static_cast<int64_t>(range.offset);
  const auto bytes = static_cast<int64_t>(range.bytes);
  expect(bytes > 0 && bytes % 4 == 0, "is empty or ends within a word");
  expect(bytes <= target.most_buffer_bytes, "is too long for the device");
  expect(offset % target.buffer_alignment == 0, "is misaligned");
  expect(offset + bytes <= round_up(capacity, 4), "goes beyond its end");
  expect(!range.is_written || range.space == runtime::Space::arena ||
             range.space == runtime::Space::output,
         "is written");
}

void verify_launch(const Dispatch& dispatch, const Pipeline& shader, const Target& target) {
  ensure(dispatch.buffers.size() == shader.buffers &&
             dispatch.push_constants.size() == shader.push_words,
         "the arguments are not those of the shader");
  ensure(std::ssize(dispatch.buffers) <= target.most_buffers, "too many buffers for the device");
  ensure(std::ssize(dispatch.push_constants) * 4 <= target.push_constant_bytes,
         "too many push constants for the device");
}

} // namespace

void verify(const Program& program) {
  const Target& target = program.device->hardware.target;
  for (const Dispatch& dispatch : program.dispatches) {
    with_context(text("step ", dispatch.step), [&] {
      verify_launch(dispatch, *program.pipelines.at(dispatch.shader), target);
      for (const BufferRange& range : dispatch.buffers) {
        verify_range(range, target, capacity_of(range, program));
      }
    });
  }
}

} // namespace sennit::vulkan
