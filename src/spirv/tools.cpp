// Finds and loads the module that calls SPIRV-Tools.
#include "spirv/tools.hpp"

#include "base/error.hpp"

#include <array>
#include <climits>
#include <dlfcn.h>
#include <link.h>

namespace sennit::spirv {
namespace {

namespace fs = std::filesystem;

/// The folder of the library or program that this code is linked into. Run paths would not do:
/// a sanitizer's `dlopen` ignores its caller's.
fs::path own_folder() {
  Dl_info symbol{};
  link_map* binary = nullptr;
  ensure(dladdr1(reinterpret_cast<void*>(&own_folder), &symbol, reinterpret_cast<void**>(&binary),
                 RTLD_DL_LINKMAP) != 0,
         "the loader does not know Sennit's own code");
  const bool is_program = *binary->l_name == 0;
  if (is_program) {
    return fs::read_symlink("/proc/self/exe").parent_path();
  }
  // Unlike the name, this is right after a change of the working folder.
  std::array<char, PATH_MAX> origin{};
  ensure(dlinfo(binary, RTLD_DI_ORIGIN, origin.data()) == 0, "Sennit's library has no folder");
  return origin.data();
}

const Tools& load_tools() {
  const fs::path path = private_folder() / "libsennit_spirv_tools.so";
  void* const module = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  const void* const table = module != nullptr ? dlsym(module, "sennit_spirv_tools") : nullptr;
  if (table == nullptr) {
    const char* const reason = dlerror();
    fail_resource("cannot load Sennit's module for SPIR-V: ", reason);
  }
  return *static_cast<const Tools*>(table);
}

} // namespace

fs::path private_folder() {
  // The build folder and an installation have the same layout.
  return own_folder() / "../lib/sennit";
}

const Tools& tools() {
  static const Tools& loaded = load_tools();
  return loaded;
}

} // namespace sennit::spirv
