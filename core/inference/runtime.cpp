#include "core/inference/runtime.hpp"

#include <fmt/core.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "core/inference/crash_guard.hpp"
#include "core/inference/heap.hpp"
#include "core/inference/ort_api.hpp"
#include "core/onnx/package.hpp"

namespace covey {
namespace {

using ort::api;
using ort::check;
using ort::get;
using ort::own;

constexpr int node_opset = 17;
constexpr int node_ir_version = 8;

/// Never released, since values may be in use on other threads while the process exits.
const OrtEnv* environment() {
  static const OrtEnv* const made = [] {
    auto* env = get<OrtEnv*>(api().CreateEnv, ORT_LOGGING_LEVEL_FATAL, "covey");
    check(api().DisableTelemetryEvents(env));
    return env;
  }();
  return made;
}

/// Takes a string that ONNX Runtime makes with the allocator that it is given last.
template <class Function, class... Args>
std::string get_string(Function function, Args... args) {
  auto* allocator = ort::allocator();
  auto* text = get<char*>(function, args..., allocator);
  std::string copy = text;
  allocator->Free(allocator, text);
  return copy;
}

std::shared_ptr<OrtSessionOptions> options_for(const std::filesystem::path& folder,
                                               const session_settings& settings,
                                               crash_guard& guard) {
  auto owner =
      own(get<OrtSessionOptions*>(api().CreateSessionOptions), api().ReleaseSessionOptions);
  auto* options = owner.get();
  const auto set = [&](const char* key, const char* value) {
    check(api().AddSessionConfigEntry(options, key, value));
  };
  check(api().SetSessionLogSeverityLevel(options, ORT_LOGGING_LEVEL_FATAL));
  check(api().SetIntraOpNumThreads(options, std::max(settings.threads, 1)));
  check(api().SessionOptionsSetCustomThreadCreationOptions(options, &guard));
  check(api().SessionOptionsSetCustomCreateThreadFn(
      options, [](void* owner, OrtThreadWorkerFn work, void* argument) {
        return reinterpret_cast<OrtCustomThreadHandle>(
            &static_cast<crash_guard*>(owner)->start_helper([=] { work(argument); }));
      }));
  check(api().SessionOptionsSetCustomJoinThreadFn(options, [](OrtCustomThreadHandle helper) {
    const_cast<std::thread*>(reinterpret_cast<const std::thread*>(helper))->join();
  }));
  set("session.load_model_format", "ONNX");
  set("session.model_external_initializers_file_folder_path", folder.c_str());
  // Threads spin between the operators of a run, and sleep as soon as it ends.
  set("session.force_spinning_stop", "1");
  if (settings.optimise != optimisation::full) {
    check(api().SetSessionGraphOptimizationLevel(
        options, settings.optimise == optimisation::none ? ORT_DISABLE_ALL : ORT_ENABLE_BASIC));
    check(api().DisableCpuMemArena(options));
    set("session.disable_prepacking", "1");
  }
  if (!settings.shapes_repeat) check(api().DisableMemPattern(options));
  if (!settings.profile.empty()) check(api().EnableProfiling(options, settings.profile.c_str()));
  return owner;
}

std::vector<const char*> pointers_to(const std::vector<std::string>& names) {
  std::vector<const char*> pointers(names.size());
  std::ranges::transform(names, pointers.begin(), &std::string::c_str);
  return pointers;
}

/// The file has one event on each line, written as it ends. Loops make it too large to read whole.
std::vector<node_time> outer_events(std::istream& profile) try {
  constexpr std::string_view suffix = "_kernel_time";
  std::vector<node_time> events;
  for (std::string line; std::getline(profile, line);) {
    if (line.find(suffix) == std::string::npos) continue;
    const auto event = nlohmann::json::parse(line.substr(0, line.rfind('}') + 1));
    const auto name = event.at("name").get<std::string>();
    const node_time next{name.substr(0, name.rfind(suffix)), event.at("args").at("op_name"),
                         std::chrono::duration<double, std::micro>(event.at("dur")),
                         event.at("ts")};
    while (!events.empty() && events.back().start > next.start) events.pop_back();
    events.push_back(next);
  }
  return events;
} catch (const nlohmann::json::exception&) {
  // ONNX Runtime does not escape the names that it writes.
  return {};
}

}  // namespace

runtime_session::runtime_session(const std::filesystem::path& package,
                                 const session_settings& settings)
    : runtime_session(model_in_package(std::filesystem::canonical(package)),
                      std::filesystem::canonical(package).parent_path(), settings) {}

runtime_session::runtime_session(std::string_view model, const std::filesystem::path& folder,
                                 const session_settings& settings) {
  const low_memory_scope heap;
  const auto* env = environment();
  const auto guard = guard_ = std::make_shared<crash_guard>();
  const auto options = options_for(folder, settings, *guard);
  auto* session = get<OrtSession*>(api().CreateSessionFromArray, env, model.data(), model.size(),
                                   options.get());
  session_ = own(session, [guard](OrtSession* done) {
    if (!guard->has_lost_helpers()) api().ReleaseSession(done);
  });
  inputs_.resize(get<std::size_t>(api().SessionGetInputCount, session));
  for (std::size_t index = 0; index < inputs_.size(); ++index)
    inputs_[index] = get_string(api().SessionGetInputName, session, index);
  outputs_.resize(get<std::size_t>(api().SessionGetOutputCount, session));
  for (std::size_t index = 0; index < outputs_.size(); ++index)
    outputs_[index] = get_string(api().SessionGetOutputName, session, index);
}

std::vector<runtime_value> runtime_session::run(const std::vector<runtime_value>& inputs,
                                                std::vector<runtime_value> into) {
  if (inputs.size() != inputs_.size()) {
    throw onnxruntime_error(
        fmt::format("it takes {} inputs, not {}", inputs_.size(), inputs.size()));
  }
  std::vector<const char*> names;
  std::vector<const OrtValue*> given;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (!inputs[index]) continue;
    names.push_back(inputs_[index].c_str());
    given.push_back(inputs[index].get());
  }
  const auto wanted = pointers_to(outputs_);
  into.resize(outputs_.size());
  std::vector<OrtValue*> made(into.size());
  std::ranges::transform(into, made.begin(), [](const auto& value) { return value.get(); });
  OrtStatus* status = nullptr;
  const auto crash = guard_->run([&] {
    status = api().Run(session_.get(), nullptr, names.data(), given.data(), given.size(),
                       wanted.data(), made.size(), made.data());
  });
  if (crash) throw onnxruntime_crash("ONNX Runtime crashed on it: " + *crash);
  check(status);
  for (std::size_t index = 0; index < made.size(); ++index) {
    if (into[index] || made[index] == nullptr) continue;
    const auto owner = own(made[index], api().ReleaseValue);
    if (get<int>(api().HasValue, made[index]) != 0) into[index] = owner;
  }
  return into;
}

onnx::TypeProto runtime_session::input_type(std::size_t input) const {
  return ort::describe_type(
      get<OrtTypeInfo*>(api().SessionGetInputTypeInfo, session_.get(), input));
}

onnx::TypeProto runtime_session::output_type(std::size_t output) const {
  return ort::describe_type(
      get<OrtTypeInfo*>(api().SessionGetOutputTypeInfo, session_.get(), output));
}

std::vector<node_time> runtime_session::end_profile() {
  const auto file = get_string(api().SessionEndProfiling, session_.get());
  std::ifstream profile(file);
  std::filesystem::remove(file);
  std::vector<node_time> nodes;
  std::map<std::string, std::size_t> indices;
  for (const auto& node : outer_events(profile)) {
    const auto [entry, is_new] = indices.try_emplace(node.name, nodes.size());
    if (is_new) nodes.push_back(node);
    auto& shortest = nodes[entry->second].time;
    shortest = std::min(shortest, node.time);
  }
  return nodes;
}

runtime_value evaluate_node(onnx::NodeProto node, const std::vector<tensor_value>& inputs) {
  onnx::ModelProto model;
  model.set_ir_version(node_ir_version);
  model.add_opset_import()->set_version(node_opset);
  auto& graph = *model.mutable_graph();
  graph.set_name(node.op_type());
  std::vector<runtime_value> given;
  for (const auto& value : inputs) {
    auto& input = *graph.add_input();
    input.set_name(std::to_string(given.size()));
    input.mutable_type()->mutable_tensor_type()->set_elem_type(static_cast<int>(value.type));
    node.add_input(input.name());
    given.push_back(to_runtime(value));
  }
  node.add_output("result");
  graph.add_output()->set_name("result");
  *graph.add_node() = std::move(node);
  return runtime_session(model.SerializeAsString(), {}, {.optimise = optimisation::none})
      .run(given)
      .front();
}

stage_session::stage_session(std::filesystem::path package, int threads)
    : package_(std::move(package)), threads_(threads) {
  load();
}

stage_session::~stage_session() {
  session_.reset();
  release_free_memory();
}

void stage_session::load() try {
  session_ = std::make_unique<runtime_session>(package_, session_settings{.threads = threads_});
} catch (const onnxruntime_error& refusal) {
  throw input_error("ONNX Runtime cannot load a stage of the model: {}", refusal.what());
}

std::vector<tensor_value> stage_session::run(const std::vector<tensor_value>& inputs) try {
  if (!session_) load();
  std::vector<runtime_value> given;
  for (const auto& value : inputs) {
    const auto type = value.type == element_type::encoded ? session_->input_type(given.size())
                                                          : onnx::TypeProto();
    given.push_back(to_runtime(value, &type));
  }
  const auto made = session_->run(given);
  std::vector<tensor_value> outputs(made.size());
  std::ranges::transform(made, outputs.begin(), from_runtime);
  return outputs;
} catch (const onnxruntime_crash& crash) {
  session_.reset();
  throw input_error("{}", crash.what());
} catch (const onnxruntime_error& refusal) {
  throw input_error("the model refuses its input: {}", refusal.what());
}

}  // namespace covey
