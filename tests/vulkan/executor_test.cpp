// Loading and running programs: barriers, memory, constants, timestamps, threads and caches.
#include "base/failure.hpp"
#include "runtime/vulkan/instance.hpp"
#include "support/random.hpp"
#include "vulkan/diamond.hpp"

#include <gtest/gtest-spi.h>

#include <optional>
#include <thread>
#include <utility>

namespace sennit::test {
namespace {

using runtime::Space;
using vulkan::Executor;
using vulkan::Hardware;
using vulkan::Wave;

/// A device of the test's own, whose commands it may replace.
std::shared_ptr<vulkan::Device> new_device(const std::function<void(Hardware&)>& adjust = {}) {
  const vulkan::Instance instance(validating_loader());
  return std::const_pointer_cast<vulkan::Device>(instance.open(instance.best_device(), adjust));
}

vulkan::Dispatch moving(size_t from, size_t to, size_t bytes = 4) {
  return {.buffers = {{Space::arena, 0, from, bytes}, {Space::arena, 0, to, bytes, true}}};
}

TEST(Waves, HoldWhatIsIndependent) {
  using Waves = std::vector<Wave>;
  const auto arranged = vulkan::arrange_in_waves;
  EXPECT_EQ(arranged({moving(0, 4), moving(4, 8), moving(0, 12), moving(12, 16)}),
            (Waves{{0, 2}, {1, 3}}));
  EXPECT_EQ(arranged({moving(0, 4), moving(8, 0)}), (Waves{{0}, {1}})) << "a write after a read";
  EXPECT_EQ(arranged({moving(0, 4), moving(8, 4)}), (Waves{{0}, {1}})) << "a write after a write";
  EXPECT_EQ(arranged({{.buffers = {{Space::output, 0, 0, 4, true}}},
                      {.buffers = {{Space::output, 1, 0, 4, true}}},
                      moving(4, 0)}),
            (Waves{{0, 1, 2}}));
}

TEST(Waves, GiveTheResultsOfTheProgramsOrder) {
  for_each_seed(1, [](Random& random) {
    std::vector<vulkan::Dispatch> dispatches;
    for (int count = 0; count < 12; ++count) {
      dispatches.push_back(moving(random.below(24), random.below(24), random.between(1, 4)));
    }
    using Cells = std::vector<size_t>;
    const auto apply = [&](size_t index, Cells& cells) {
      const auto& ranges = dispatches[index].buffers;
      for (size_t i = 0; i < ranges[0].bytes; ++i) {
        cells[ranges[1].offset + i] = cells[ranges[0].offset + i] * 31 + index;
      }
    };
    Cells in_order = identity_order(28);
    Cells in_waves = in_order;
    in_turn(dispatches.size(), [&](size_t index) { apply(index, in_order); });
    for (const Wave& wave : vulkan::arrange_in_waves(dispatches)) {
      for (const size_t place : random.permutation(wave.size())) {
        apply(wave[place], in_waves);
      }
    }
    ASSERT_EQ(in_waves, in_order);
  });
}

TEST(Validation, NoticesAMissingBarrier) {
  vulkan::Program program = Diamond::load(vulkan_device());
  EXPECT_EQ(program.waves, (std::vector<Wave>{{0, 1}, {2}}));
  program.waves = {{0}, {1, 2}};
  const std::vector inputs{Tensor(ElementType::u8, {static_cast<int64_t>(program.input_bytes[0])})};
  EXPECT_NONFATAL_FAILURE(Executor(program).run(inputs, {}), "SYNC-HAZARD-READ-AFTER-WRITE");
}

TEST(Validation, NoticesAFeatureThatIsNotSwitchedOn) {
  vulkan::ProgramDescription program = Diamond::program();
  program.shaders[0].words = spirv::compile_glsl(R"(#version 450
    layout(binding = 0) buffer A { float a[]; };
    void main() { a[0] = float(double(a[1]) * 0.1lf); })");
  Diamond::load(vulkan_device(), program);
  EXPECT_NONFATAL_FAILURE(Diamond::load(vulkan_device({.bare = true}), program), "Float64");
}

TEST(Verifier, RefusesWhatBreaksALimit) {
  const auto load = [](const std::function<void(vulkan::Launch&)>& spoil) {
    vulkan::ProgramDescription program = Diamond::program();
    spoil(program.work.launches[2]);
    Diamond::load(vulkan_device({.small_limits = true}), program);
  };
  EXPECT_FAILURE(internal, "misaligned", load([](auto& d) { d.buffers[0].offset = 64; }));
  EXPECT_FAILURE(internal, "beyond its end", load([](auto& d) { d.buffers[2].bytes = 260; }));
  EXPECT_FAILURE(internal, "too long", load([](auto& d) { d.buffers[0].bytes = 1 << 28; }));
  EXPECT_FAILURE(internal, "is empty", load([](auto& d) { d.buffers[0].bytes = 0; }));
  EXPECT_FAILURE(internal, "is written", load([](auto& d) { d.buffers[2].space = Space::input; }));
  EXPECT_FAILURE(internal, "arguments", load([](auto& d) { d.arguments.clear(); }));
}

class Staging : public testing::TestWithParam<bool> {
protected:
  vulkan::SharedDevice device = vulkan_device({.staged = GetParam()});
};

TEST_P(Staging, EachRunSeesItsOwnInputs) {
  const vulkan::Program program = Diamond::load(device);
  Executor executor(program);
  for (const uint32_t seed : {3, 4, 5}) {
    EXPECT_TRUE(Diamond::runs_right(executor, seed));
  }
}

TEST_P(Staging, PoisonReachesTheArenaAndTheOutputs) {
  for (const size_t kept : {0, 1}) {
    vulkan::ProgramDescription source = Diamond::program();
    std::vector<vulkan::Launch>& launches = source.work.launches;
    launches.erase(launches.begin(), launches.end() - kept);
    const vulkan::Program program = Diamond::load(device, source);
    Executor executor(program);
    executor.poison();
    const Tensors outputs{Diamond::values(0)};
    executor.run(Tensors{Diamond::values(1)}, outputs);
    EXPECT_EQ(std::ranges::count(outputs[0].values<int32_t>(), kept == 0 ? -1 : -4), Diamond::size);
  }
}

TEST_P(Staging, AProfileTimesEachDispatchAndComputesTheSame) {
  const vulkan::Program program = Diamond::load(device);
  Executor executor(program);
  for (const uint32_t seed : {3, 4}) {
    const Tensors inputs{Diamond::values(seed)};
    const Tensors outputs{Diamond::values(0)};
    const std::vector<double> times = executor.profile(inputs, outputs);
    EXPECT_EQ(times.size(), 3);
    EXPECT_GT(std::ranges::min(times), 0);
    EXPECT_TRUE(agree(outputs, {Diamond::expected(inputs[0])}));
  }
  EXPECT_TRUE(Diamond::runs_right(executor));
}

TEST_P(Staging, ThreadsShareTheQueue) {
  const vulkan::Program shared = Diamond::load(device);
  std::vector<std::jthread> threads;
  for (uint32_t thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      Executor executor(shared);
      for (uint32_t run = 0; run < 20; ++run) {
        EXPECT_TRUE(Diamond::runs_right(executor, 100 * thread + run));
      }
      EXPECT_TRUE(Diamond::runs_right(Diamond::load(device)));
    });
  }
}

TEST_P(Staging, PlansShareTheirPipelinesAndConstants) {
  vulkan::ProgramLoader loader(device, {}, in_turn);
  Diamond::load(loader);
  vulkan::ProgramDescription second = Diamond::program();
  second.shaders[0].words.clear();
  second.constants[0].fill = nullptr;
  second.constants[1].key = Digest::unique();
  EXPECT_TRUE(Diamond::runs_right(Diamond::load(loader, second)));
  EXPECT_EQ(loader.statistics().kernels_compiled, 1);
  EXPECT_EQ(loader.statistics().constants_packed, 3);
}

INSTANTIATE_TEST_SUITE_P(, Staging, testing::Bool(), testing::PrintToStringParamName());

TEST(Workgroups, BeyondTheLimitTakeSeveralDispatches) {
  const vulkan::Program program = Diamond::load(
      vulkan_device({.adjust = [](vulkan::Target& target) { target.most_groups[0] = 1; }}));
  EXPECT_EQ(program.dispatches.size(), 6);
  EXPECT_TRUE(Diamond::runs_right(program));
}

TEST(Residence, KeepsTensorsOffTheHostUntilTheyAreFetched) {
  const vulkan::SharedDevice device = vulkan_device({.staged = true});
  const auto residence = std::make_shared<vulkan::Residence>(device);
  Executor executor(Diamond::load(device), residence);
  const Tensor given = Diamond::values(5);
  Tensor state = given;
  Tensor expected = given;
  std::set<const vulkan::Buffer*> buffers;
  for (int round = 0; round < 6; ++round) {
    const Tensor next = residence->allocate(given.type());
    std::ranges::fill(next.values<uint32_t>(), 0);
    buffers.insert(residence->find(next).get());
    executor.run(Tensors{state}, Tensors{next});
    EXPECT_EQ(std::ranges::count(next.values<uint32_t>(), 0), Diamond::size);
    state = next;
    expected = Diamond::expected(expected);
  }
  EXPECT_LE(buffers.size(), 3);
  residence->fetch(state);
  EXPECT_TRUE(agree({state}, {expected}));

  // From now on the host's elements count.
  std::copy_n(given.data(), given.bytes(), state.data());
  const Tensors outputs{Tensor(given.type())};
  executor.run(Tensors{state}, outputs);
  EXPECT_TRUE(agree(outputs, {Diamond::expected(given)}));
}

TEST(Eviction, TakesTheConstantsOfLaterPlansWithTheirLastUser) {
  vulkan::ProgramLoader loader(vulkan_device(), {}, in_turn);
  const auto packed_for = [&](const vulkan::ProgramDescription& source) {
    const int64_t before = loader.statistics().constants_packed;
    EXPECT_TRUE(Diamond::runs_right(Diamond::load(loader, source)));
    return loader.statistics().constants_packed - before;
  };
  vulkan::ProgramDescription later = Diamond::program();
  later.constants[1].key = Digest::unique();
  EXPECT_EQ(packed_for(Diamond::program()), 2);

  std::optional<vulkan::Program> user = Diamond::load(loader, later);
  const std::weak_ptr<const vulkan::Buffer> block = user->constants[1].block;
  EXPECT_EQ(packed_for(later), 0);
  user.reset();
  EXPECT_TRUE(block.expired());
  EXPECT_EQ(packed_for(later), 1);
  EXPECT_EQ(packed_for(Diamond::program()), 0);
}

TEST(Eviction, TakesUnusedPipelinesOnceThereAreMany) {
  vulkan::ProgramLoader loader(vulkan_device(), {}, in_turn);
  const vulkan::Program used = Diamond::load(loader);
  const spirv::Words idle = spirv::compile_glsl("#version 450\nvoid main() {}");
  const auto load_unused = [&](size_t count) {
    vulkan::ProgramDescription source;
    for (size_t i = 0; i < count; ++i) {
      source.shaders.push_back({Digest::unique(), idle});
    }
    return std::weak_ptr(loader.load(source).pipelines.front());
  };
  const auto oldest = load_unused(1023);
  load_unused(1);
  EXPECT_FALSE(oldest.expired());
  EXPECT_EQ(Diamond::load(loader).pipelines, used.pipelines);
  EXPECT_TRUE(oldest.expired());
  EXPECT_TRUE(Diamond::runs_right(used));
}

TEST(Memory, BindingsSuitTheWidestAccessWhereAnyWordWouldDo) {
  const auto device =
      vulkan_device({.adjust = [](vulkan::Target& target) { target.buffer_alignment = 4; }});
  EXPECT_EQ(vulkan::padded_for_binding(*device, 20), 32);
}

TEST(Memory, ConstantsAreDividedWhereTheArenaCannotBe) {
  const vulkan::Program program = Diamond::load(
      new_device([](Hardware& hardware) { hardware.most_allocation_bytes = Diamond::bytes; }));
  EXPECT_NE(program.constants[0].block, program.constants[1].block);
  EXPECT_FAILURE(resource, "512 bytes for the arena: the Vulkan device allocates at most 256",
                 Executor{program});
}

std::vector<uint32_t> allocated_types;
int synchronizations = 0;
PFN_vkAllocateMemory real_allocate = nullptr;
PFN_vkGetBufferMemoryRequirements real_requirements = nullptr;

TEST(Memory, FollowsADiscreteGpusTypes) {
  enum Type : uint32_t { vendor, hidden, uncached, window, cached };
  const auto device = new_device([](Hardware& hardware) {
    constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    constexpr VkMemoryPropertyFlags visible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
    constexpr VkMemoryPropertyFlags coherent = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    hardware.shares_memory = false;
    hardware.memory = {5,
                       {{local | VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD, 0},
                        {local, 0},
                        {visible | coherent, 1},
                        {local | visible | coherent, 2},
                        {visible | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 1}},
                       3,
                       {{1 << 20}, {1 << 20}, {1024}}};
  });
  // The driver's first type stands in for all of them, and the window is nearly full.
  real_requirements =
      std::exchange(device->vk.vkGetBufferMemoryRequirements,
                    [](VkDevice owner, VkBuffer buffer, VkMemoryRequirements* needs) {
                      real_requirements(owner, buffer, needs);
                      needs->memoryTypeBits = UINT32_MAX;
                    });
  real_allocate = std::exchange(
      device->vk.vkAllocateMemory, [](VkDevice owner, const VkMemoryAllocateInfo* asked,
                                      const VkAllocationCallbacks*, VkDeviceMemory* memory) {
        if (asked->memoryTypeIndex == window && asked->allocationSize > 512) {
          return VK_ERROR_OUT_OF_DEVICE_MEMORY;
        }
        allocated_types.push_back(asked->memoryTypeIndex);
        const VkMemoryAllocateInfo info{asked->sType, nullptr, asked->allocationSize, 0};
        return real_allocate(owner, &info, nullptr, memory);
      });
  device->vk.vkFlushMappedMemoryRanges = device->vk.vkInvalidateMappedMemoryRanges =
      [](VkDevice, uint32_t, const VkMappedMemoryRange*) {
        ++synchronizations;
        return VK_SUCCESS;
      };

  EXPECT_TRUE(Diamond::runs_right(Diamond::load(device)));
  // The constants and their staging, the arena, and both sides of the inputs and of the outputs.
  EXPECT_EQ(std::exchange(allocated_types, {}),
            (std::vector<uint32_t>{hidden, cached, hidden, cached, hidden, cached, hidden}));
  EXPECT_EQ(std::exchange(synchronizations, 0), 3);
  for (const size_t bytes : {512, 1024, 2048}) {
    const vulkan::Buffer buffer(device, bytes, vulkan::Memory::shared, "a test");
  }
  EXPECT_EQ(std::exchange(allocated_types, {}),
            (std::vector<uint32_t>{window, uncached, uncached}));
}

using Entries = std::map<Digest, std::string>;

class MapStore final : public ObjectStore {
public:
  explicit MapStore(Entries& entries) : entries_(entries) {}

  std::optional<std::string> load(const Digest& key) override {
    return entries_.contains(key) ? std::optional(entries_.at(key)) : std::nullopt;
  }
  void save(const Digest& key, const std::string& object) override { entries_[key] = object; }

private:
  Entries& entries_;
};

const std::string machine_code(100, 'x');
std::string handed_to_driver;
PFN_vkCreatePipelineCache real_create_cache = nullptr;

/// lavapipe keeps nothing in a pipeline cache, so the test plays a driver that does.
TEST(PipelineCache, HandsTheDriverWhatItGaveForTheSameShaders) {
  const auto device = new_device();
  device->vk.vkGetPipelineCacheData = [](VkDevice, VkPipelineCache, size_t* bytes, void* data) {
    *bytes = machine_code.size();
    if (data != nullptr) {
      std::ranges::copy(machine_code, static_cast<char*>(data));
    }
    return VK_SUCCESS;
  };
  real_create_cache = std::exchange(
      device->vk.vkCreatePipelineCache, [](VkDevice owner, const VkPipelineCacheCreateInfo* info,
                                           const VkAllocationCallbacks*, VkPipelineCache* cache) {
        handed_to_driver.assign(static_cast<const char*>(info->pInitialData),
                                info->initialDataSize);
        return real_create_cache(owner, info, nullptr, cache);
      });
  Entries entries;
  const auto kernels_loaded = [&](const vulkan::ProgramDescription& source) {
    vulkan::ProgramLoader loader(device, {.store = std::make_unique<MapStore>(entries)}, in_turn);
    EXPECT_TRUE(Diamond::runs_right(Diamond::load(loader, source)));
    EXPECT_EQ(handed_to_driver, loader.statistics().kernels_loaded == 0 ? "" : machine_code);
    return loader.statistics().kernels_loaded;
  };
  vulkan::ProgramDescription source = Diamond::program();
  EXPECT_EQ(kernels_loaded(source), 0);
  EXPECT_EQ(kernels_loaded(source), 1);
  device->hardware.driver = Digest::unique();
  EXPECT_EQ(kernels_loaded(source), 0);
  source.shaders[0].key = Digest::unique();
  EXPECT_EQ(kernels_loaded(source), 0);
  EXPECT_EQ(entries.size(), 3);
}

} // namespace
} // namespace sennit::test
