// Finds the programs of a saved model, where a compiled one would ask its plan cache.
#pragma once

#include "base/fork.hpp"
#include "saved/file.hpp"

namespace sennit::saved {

/// For one of the file's targets. It decodes each plan on first use. Threads may share it. A
/// program finds the programs of its bodies here, so it must not run without this.
class Plans {
public:
  /// `target` is a name in the file, or "host" for the best that this CPU can run. Throws if it
  /// cannot. `seed` takes the place of the file's.
  Plans(std::shared_ptr<const File> file, std::string_view target, int threads,
        std::optional<uint64_t> seed);

  const std::string& target_name() const { return target_.name; }
  /// For the model's own inputs. Throws for any outside the saved ranges.
  runtime::SizedProgram find(std::span<const Tensor> inputs);

private:
  struct Decoded {
    std::optional<Replay> tape;
    runtime::SharedProgram program;
  };

  runtime::SizedProgram find(size_t body, std::span<const Tensor> arguments);
  runtime::SharedProgram load_program(Section section);
  runtime::Callee load_callee(const CalleeRecord& record);
  runtime::SharedStage load_stage(StageRecord record);
  cpu::Program load_division(Section section) const;

  std::shared_ptr<const File> file_;
  const TargetRecord& target_;
  int threads_;
  /// A position in `Index::threads`.
  size_t division_;
  std::shared_ptr<const std::byte> code_;
  runtime::KeySequences key_sequences_;
  ForkSafeMutex mutex_;
  /// By body and plan.
  std::vector<std::vector<Decoded>> decoded_;
};

} // namespace sennit::saved
