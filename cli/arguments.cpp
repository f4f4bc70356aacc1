// Declares the commands and their options to CLI11.
#include "arguments.hpp"

#include "base/error.hpp"
#include "commands.hpp"
#include "load_options.hpp"
#include "values.hpp"

#include <CLI/CLI.hpp>

namespace sennit::cli {
namespace {

/// One command, and the options that it takes.
class Command {
public:
  Command(CLI::App& program, Arguments& arguments, const char* name,
          Status (*action)(const Arguments&), const char* help)
      : app_(*program.add_subcommand(name, help)), arguments_(arguments) {
    app_.callback([&arguments, action] { arguments.command = action; });
    app_.add_flag("--json", arguments.json, "Print one JSON object and nothing else");
  }

  Command& with_model(
      const char* help = "ONNX, TOSA, VGF, SPIR-V, a GLSL compute shader, or a saved model") {
    std::vector<ModelFile>& models = arguments_.models;
    const auto name_first = [&models](const std::string& path) { models.front().path = path; };
    app_.add_option_function<std::string>("MODEL", name_first, help)->required()->type_name("");
    add_load_options();
    app_.option_defaults()->group("OPTIONS");
    return *this;
  }

  /// For every command that compiles its model.
  Command& with_compilation() {
    add_input_options();
    add_image_options();
    add_compiler_options();
    app_.option_defaults()->group("OPTIONS");
    const auto set_timeout = [&timeout = arguments_.run.timeout](const std::string& value) {
      timeout.emplace(parse_number(value));
      require(timeout->count() > 0, "expected more than 0, found ", value);
    };
    parsed("--timeout", "S", set_timeout, "Give up if compiling or one run takes over S seconds");
    return *this;
  }

  /// It comes before `with_compilation`, some of whose options it changes.
  Command& with_saving() {
    is_saving_ = true;
    SaveOptions& save = arguments_.save;
    word("-o,--out", "FILE.sennit", arguments_.saved_file, "Where to save it")->required();
    app_.add_option("--for-threads", save.threads,
                    "The numbers of threads to divide the work for; default 1,4,16 and --threads")
        ->delimiter(',')
        ->check(CLI::Range(1, 4096).description(""))
        ->type_name("N[,N...]");
    app_.add_option(
            "--largest-size", save.largest_size,
            text("Bounds a size that is computed from the data; default ", save.largest_size))
        ->type_name("N");
    return *this;
  }

  Command& with_outputs() {
    list("-o,--out", "DIR|NAME=FILE", arguments_.outputs,
         "Write all outputs into a folder, or one into a .npy or .png file");
    return *this;
  }

  Command& with_timing() {
    amount("--seconds", "S", arguments_.seconds, "How long to time for");
    app_.add_flag("--profile", arguments_.profile, "Also time each step");
    app_.add_flag("--tune", arguments_.compile.tune,
                  "On a Vulkan device, first time a few tiles for each product, and keep the best");
    word("--trace", "FILE", arguments_.trace, "Write the steps of one run for Perfetto");
    return *this;
  }

  Command& with_page() {
    word("--html", "FILE", arguments_.html, "Write the plan as a self-contained page");
    return *this;
  }

  Command& with_dump() {
    word("--dump", "STAGE", arguments_.dump, "Print the program after a stage instead")
        ->check(CLI::IsMember(stage_names()));
    return *this;
  }

  Command& with_tolerance() {
    amount("--tolerance", "T", arguments_.tolerance, "The largest relative L2 error that passes");
    return *this;
  }

private:
  void add_load_options() {
    app_.option_defaults()->group("LOADING (each applies to the model named last)");
    parsed(
        "--then", "MODEL",
        [&models = arguments_.models](const std::string& path) { models.push_back({path}); },
        "Chain another model, whose first inputs are the outputs so far")
        ->trigger_on_parse();
    loading(
        "--entry", "NAME",
        [](LoadOptions& options, const std::string& name) { options.entry_point = name; },
        "The SPIR-V entry point");
    loading("--spec", "ID=VALUE", add_specialization, "A specialization constant");
    loading("--function", "OPERATOR=FILE", add_function,
            "An ONNX operator, by the scalar GLSL function of its name");
    loading("--groups", "X,Y,Z", set_groups, "A shader's workgroup counts");
    loading("--subgroup-size", "N", set_subgroup_size, "A shader's gl_SubgroupSize (8)");
    loading("--push", "NAME=V[,V...]", add_push_constant, "A push constant, by name or index");
    loading("--output", "NAME=TYPE:SHAPE", add_zeroed_output,
            "A writable binding that starts as zeros, such as 2=rgba8:720x1280");
    loading("--sampler", "NAME=linear,clamp", add_sampler,
            "nearest or linear; clamp, repeat, mirror or border");
    loading(
        "--include", "DIR",
        [](LoadOptions& options, const std::string& folder) {
          options.include_folders.emplace_back(folder);
        },
        "A folder for GLSL's #include, beside the shader's own");
    app_.add_flag_callback(
            "--map", [&models = arguments_.models] { models.back().options.map = true; },
            "Map the model's files in place of copying them; they must not change meanwhile")
        ->trigger_on_parse();
    app_.add_flag_callback(
            "--refuse-saved",
            [&models = arguments_.models] { models.back().options.allow_saved = false; },
            "Refuse a saved model, which holds machine code")
        ->trigger_on_parse();
  }

  void loading(const char* name, const char* syntax,
               void (*apply)(LoadOptions&, const std::string&), const char* help) {
    const auto parse = [apply, &models = arguments_.models](const std::string& value) {
      apply(models.back().options, value);
    };
    parsed(name, syntax, parse, help)->trigger_on_parse();
  }

  void add_input_options() {
    app_.option_defaults()->group(is_saving_ ? "INPUTS (those of -i are an example run)"
                                             : "INPUTS");
    list("-i,--input", "[NAME=]FILE", arguments_.inputs,
         "An input, by position or name: .npy, .npz, .pb, safetensors, PNG or JPEG");
    list("-c,--constant", "[ID=]FILE", arguments_.constants,
         "A graph constant by id or name, or a .npz or safetensors file of them");
    list("--shape", is_saving_ ? "NAME=1x3x32..640x32..640" : "NAME=1x3x640x640", arguments_.shapes,
         is_saving_ ? "A shape or a range to save an input for; may be repeated"
                    : "Fix an input's open sizes");
  }

  void add_image_options() {
    app_.option_defaults()->group("IMAGES (a level from 0 to 255 becomes (level*scale-mean)/std)");
    io::ImageOptions& image = arguments_.image;
    choice<io::Fit>(
        "--fit", image.fit,
        {{"stretch", io::Fit::stretch}, {"letterbox", io::Fit::letterbox}, {"crop", io::Fit::crop}},
        "How a picture takes the input's size; default stretch");
    parsed(
        "--scale", "X", [&image](const std::string& value) { image.scale = parse_number(value); },
        "Default 1/255, or 1 for a u8 input");
    numbers("--mean", image.mean, "For all channels or for each; default 0");
    numbers("--std", image.deviation, "For all channels or for each; default 1");
    app_.add_flag("--bgr", image.bgr, "Put blue first");
  }

  void add_compiler_options() {
    app_.option_defaults()->group("COMPILER");
    CompileOptions& compile = arguments_.compile;
    word("--device", "ID", compile.device,
         "cpu, vulkan, or one of `sennit devices`; default SENNIT_DEVICE, or cpu");
    const std::string targets = "host (default), avx2, avx512, zen4, neon or neon-dotprod";
    if (is_saving_) {
      list("--target", "NAME", arguments_.save.targets, text(targets, "; may be repeated").c_str());
    } else {
      word("--target", "NAME", compile.target, targets.c_str());
    }
    app_.add_option("--threads", compile.threads, "Default SENNIT_THREADS, or the usable cores")
        ->check(CLI::Range(1, 4096).description(""))
        ->type_name("N");
    choice<Precision>("--precision", compile.precision,
                      {{"f32", Precision::f32}, {"bf16", Precision::bf16}, {"f16", Precision::f16}},
                      "Default SENNIT_PRECISION, or what the model says");
    choice<Layout>("--layout", compile.layout,
                   {{"channels-last", Layout::channels_last}, {"blocked16", Layout::blocked16}},
                   "Of feature maps inside the plan; default channels-last");
    app_.add_option("--seed", compile.seed, "For random operators that have no seed of their own")
        ->type_name("N");
    app_.add_option("--disable", compile.disabled,
                    "Switch off an optimization: " + join(optimization_names()))
        ->delimiter(',')
        ->check(CLI::IsMember(optimization_names()).description(""))
        ->type_name("PASS");
  }

  CLI::Option* word(const char* name, const char* syntax, std::string& target, const char* help) {
    return app_.add_option(name, target, help)->type_name(syntax);
  }

  void list(const char* name, const char* syntax, std::vector<std::string>& target,
            const char* help) {
    app_.add_option(name, target, help)->type_name(syntax);
  }

  CLI::Option* parsed(const char* name, const std::string& syntax,
                      const std::function<void(const std::string&)>& parse,
                      const std::string& help) {
    const auto named = [=](const std::string& value) { with_context(name, [&] { parse(value); }); };
    return app_.add_option_function<std::string>(name, named, help)->type_name(syntax);
  }

  void numbers(const char* name, std::vector<double>& target, const char* help) {
    const auto parse = [&target](const std::string& value) { target = parse_numbers(value); };
    parsed(name, "X[,X...]", parse, help);
  }

  void amount(const char* name, const char* syntax, double& target, const char* help) {
    const auto parse = [&target](const std::string& value) {
      target = parse_number(value);
      require(target >= 0, "expected 0 or more, found ", value);
    };
    parsed(name, syntax, parse, text(help, "; default ", target));
  }

  template <typename Value, typename Target>
  void choice(const char* name, Target& target,
              const std::vector<std::pair<std::string, Value>>& choices, const char* help) {
    std::vector<std::string> names;
    for (const auto& entry : choices) {
      names.push_back(entry.first);
    }
    const auto parse = [=, &target](const std::string& value) {
      const size_t index = std::ranges::find(names, value) - names.begin();
      require(index < names.size(), "expected one of ", join(names), ", found '", value, "'");
      target = choices[index].second;
    };
    parsed(name, join(names, "|"), parse, help);
  }

  CLI::App& app_;
  Arguments& arguments_;
  bool is_saving_ = false;
};

void declare_commands(CLI::App& program, Arguments& arguments) {
  const auto command = [&](const char* name, Status (*action)(const Arguments&), const char* help) {
    return Command(program, arguments, name, action, help);
  };
  command("run", run_command, "Run a model once").with_model().with_outputs().with_compilation();
  command("compile", compile_command, "Save a compiled model, which runs without the compiler")
      .with_model()
      .with_saving()
      .with_compilation();
  command("info", info_command, "Describe a model without compiling it").with_model();
  command("bench", bench_command, "Time a model; inputs not given are random")
      .with_model()
      .with_timing()
      .with_page()
      .with_outputs()
      .with_compilation();
  command("explain", explain_command, "Show the steps, fusions, placements and copies of a plan")
      .with_model()
      .with_page()
      .with_dump()
      .with_compilation();
  command("check", check_command, "Compare a run with the plain evaluator or with test data")
      .with_model("A model, or a folder with model.onnx and test_data_set_*")
      .with_tolerance()
      .with_compilation();
  command("devices", devices_command, "List the devices and their features");
  CLI::App* const exec = program.add_subcommand(
      "exec", "Run a Vulkan application with the data graph layer switched on");
  exec->callback([&arguments] { arguments.command = exec_command; });
  exec->add_option("--trace", arguments.trace, "Write the steps of every dispatch for Perfetto")
      ->type_name("FILE");
  exec->add_option("APP", arguments.application, "After --, the program and its arguments")
      ->required()
      ->type_name("");
}

} // namespace

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App program("Compiles and runs neural-network graphs.", "sennit");
  program.set_version_flag("--version", text("sennit ", version()));
  program.require_subcommand(0, 1);
  declare_commands(program, arguments);
  try {
    program.parse(count, words);
  } catch (const CLI::Success& request) {
    program.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    fail_invalid(error.what(), " (see --help)");
  }
  require(arguments.command != nullptr, "expected a command: run, compile, info, bench, explain, "
                                        "check, devices or exec (see --help)");
  return arguments;
}

} // namespace sennit::cli
