#include "core/inference/runtime.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <onnx/onnx_pb.h>
#include <onnxruntime_c_api.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "core/inference/heap.hpp"
#include "core/onnx/package.hpp"

namespace covey {
namespace {

const OrtApi& load_api() {
  void* library = dlopen("libonnxruntime.so.1", RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "OrtGetApiBase") : nullptr;
  if (entry == nullptr)
    throw std::runtime_error(fmt::format("cannot load ONNX Runtime: {}", dlerror()));
  const auto& base = *reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
  const auto* api = base.GetApi(ORT_API_VERSION);
  if (api == nullptr) {
    throw std::runtime_error(fmt::format("ONNX Runtime is version {}, but covey was built for 1.{}",
                                         base.GetVersionString(), ORT_API_VERSION));
  }
  return *api;
}

const OrtApi& api() {
  static const auto& loaded = load_api();
  return loaded;
}

/// Drops each `/path/to/file.cc:12 signature(...) ` that ONNX Runtime puts before a reason.
std::string without_source_locations(std::string text) {
  for (const std::string_view suffix : {".cc:", ".h:"}) {
    for (auto at = text.find(suffix); at != std::string::npos; at = text.find(suffix)) {
      const auto start = text.find_last_of(" \n", at) + 1;
      auto end = text.find_first_of("(\n", at);
      for (int depth = 0; end < text.size(); ++end) {
        depth += text[end] == '(' ? 1 : text[end] == ')' ? -1 : 0;
        if (depth == 0) break;
      }
      if (end >= text.size()) break;
      end += text.compare(end + 1, 7, " const ") == 0 ? 7 : 1;
      text.erase(start, std::min(text.find_first_not_of(' ', end), text.size()) - start);
    }
  }
  std::ranges::replace(text, '\n', ' ');
  text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

void check(OrtStatus* status) {
  if (status == nullptr) return;
  const std::string reason = api().GetErrorMessage(status);
  api().ReleaseStatus(status);
  throw onnxruntime_error(without_source_locations(reason));
}

/// Calls a function whose last parameter receives the result.
template <class Result, class Function, class... Args>
Result get(Function function, Args... args) {
  Result result{};
  check(function(args..., &result));
  return result;
}

template <class Object, class Release>
std::shared_ptr<Object> own(Object* object, Release release) {
  return {object, std::move(release)};
}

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
  auto* allocator = get<OrtAllocator*>(api().GetAllocatorWithDefaultOptions);
  auto* text = get<char*>(function, args..., allocator);
  std::string copy = text;
  allocator->Free(allocator, text);
  return copy;
}

tensor_shape shape_in(const OrtTensorTypeAndShapeInfo* info) {
  tensor_shape shape(get<std::size_t>(api().GetDimensionsCount, info));
  check(api().GetDimensions(info, shape.data(), shape.size()));
  return shape;
}

void describe_tensor(const OrtTensorTypeAndShapeInfo* info, onnx::TypeProto::Tensor& type) {
  type.set_elem_type(get<ONNXTensorElementDataType>(api().GetTensorElementType, info));
  const auto shape = shape_in(info);
#if ORT_API_VERSION >= 24
  if (api().TensorTypeAndShape_HasShape(info)) type.mutable_shape();
#endif
  std::vector<const char*> names(shape.size());
  check(api().GetSymbolicDimensions(info, names.data(), names.size()));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    auto& dimension = *type.mutable_shape()->add_dim();
    if (shape[axis] >= 0) {
      dimension.set_dim_value(shape[axis]);
    } else if (*names[axis] != '\0') {
      dimension.set_dim_param(names[axis]);
    }
  }
}

/// Releases `owned`. What a container holds is given no shape.
onnx::TypeProto describe_type(OrtTypeInfo* owned) {
  const auto info = own(owned, api().ReleaseTypeInfo);
  const auto contents = [](OrtTypeInfo* inner) {
    auto type = describe_type(inner);
    if (type.has_tensor_type()) type.mutable_tensor_type()->clear_shape();
    return type;
  };
  onnx::TypeProto type;
  const auto kind = get<ONNXType>(api().GetOnnxTypeFromTypeInfo, owned);
  if (kind == ONNX_TYPE_SEQUENCE) {
    const auto* list = get<const OrtSequenceTypeInfo*>(api().CastTypeInfoToSequenceTypeInfo, owned);
    *type.mutable_sequence_type()->mutable_elem_type() =
        contents(get<OrtTypeInfo*>(api().GetSequenceElementType, list));
  } else if (kind == ONNX_TYPE_OPTIONAL) {
    const auto* box = get<const OrtOptionalTypeInfo*>(api().CastTypeInfoToOptionalTypeInfo, owned);
    *type.mutable_optional_type()->mutable_elem_type() =
        contents(get<OrtTypeInfo*>(api().GetOptionalContainedTypeInfo, box));
  } else if (kind == ONNX_TYPE_MAP) {
    const auto* map = get<const OrtMapTypeInfo*>(api().CastTypeInfoToMapTypeInfo, owned);
    type.mutable_map_type()->set_key_type(get<ONNXTensorElementDataType>(api().GetMapKeyType, map));
    *type.mutable_map_type()->mutable_value_type() =
        contents(get<OrtTypeInfo*>(api().GetMapValueType, map));
  } else if (kind == ONNX_TYPE_TENSOR) {
    describe_tensor(get<const OrtTensorTypeAndShapeInfo*>(api().CastTypeInfoToTensorInfo, owned),
                    *type.mutable_tensor_type());
  } else {
    throw onnxruntime_error("it makes a sparse or opaque value");
  }
  return type;
}

std::shared_ptr<OrtSessionOptions> options_for(const std::filesystem::path& folder,
                                               const session_settings& settings) {
  auto owner =
      own(get<OrtSessionOptions*>(api().CreateSessionOptions), api().ReleaseSessionOptions);
  auto* options = owner.get();
  const auto set = [&](const char* key, const char* value) {
    check(api().AddSessionConfigEntry(options, key, value));
  };
  check(api().SetSessionLogSeverityLevel(options, ORT_LOGGING_LEVEL_FATAL));
  check(api().SetIntraOpNumThreads(options, std::max(settings.threads, 1)));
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

runtime_value to_runtime(const tensor_value& value) {
  auto* allocator = get<OrtAllocator*>(api().GetAllocatorWithDefaultOptions);
  const auto* memory = allocator->Info(allocator);
  if (size_of(value.type) == 0 || byte_count(value.type, value.shape) != value.bytes.size()) {
    throw onnxruntime_error(fmt::format("{} bytes are no tensor of {}", value.bytes.size(),
                                        describe(value.type, value.shape)));
  }
  auto* made = get<OrtValue*>(api().CreateTensorWithDataAsOrtValue, memory,
                              const_cast<std::byte*>(value.bytes.data()), value.bytes.size(),
                              value.shape.data(), value.shape.size(),
                              static_cast<ONNXTensorElementDataType>(value.type));
  return own(made, [owner = value.owner](OrtValue* done) { api().ReleaseValue(done); });
}

tensor_value from_runtime(const runtime_value& value) {
  const auto info = own(get<OrtTensorTypeAndShapeInfo*>(api().GetTensorTypeAndShape, value.get()),
                        api().ReleaseTensorTypeAndShapeInfo);
  const auto type = static_cast<element_type>(
      get<ONNXTensorElementDataType>(api().GetTensorElementType, info.get()));
  if (size_of(type) == 0) throw onnxruntime_error("a result has a type that cannot be sent");
  auto shape = shape_in(info.get());
  const auto size = byte_count(type, shape);
  const auto* bytes = static_cast<std::byte*>(get<void*>(api().GetTensorMutableData, value.get()));
  return {type, std::move(shape), {bytes, size}, value};
}

runtime_session::runtime_session(const std::filesystem::path& package,
                                 const session_settings& settings) {
  const low_memory_scope heap;
  const auto file = std::filesystem::canonical(package);
  const auto model = model_in_package(file);
  const auto* env = environment();
  const auto options = options_for(file.parent_path(), settings);
  auto* session = get<OrtSession*>(api().CreateSessionFromArray, env, model.data(), model.size(),
                                   options.get());
  session_ = own(session, api().ReleaseSession);
  inputs_.resize(get<std::size_t>(api().SessionGetInputCount, session));
  for (std::size_t index = 0; index < inputs_.size(); ++index)
    inputs_[index] = get_string(api().SessionGetInputName, session, index);
  outputs_.resize(get<std::size_t>(api().SessionGetOutputCount, session));
  for (std::size_t index = 0; index < outputs_.size(); ++index)
    outputs_[index] = get_string(api().SessionGetOutputName, session, index);
}

std::vector<runtime_value> runtime_session::run(const std::vector<runtime_value>& inputs) {
  if (inputs.size() != inputs_.size()) {
    throw onnxruntime_error(
        fmt::format("it takes {} inputs, not {}", inputs_.size(), inputs.size()));
  }
  std::vector<const OrtValue*> given(inputs.size());
  std::ranges::transform(inputs, given.begin(), [](const auto& value) { return value.get(); });
  std::vector<OrtValue*> made(outputs_.size());
  check(api().Run(session_.get(), nullptr, pointers_to(inputs_).data(), given.data(), given.size(),
                  pointers_to(outputs_).data(), made.size(), made.data()));
  std::vector<runtime_value> outputs(made.size());
  std::ranges::transform(made, outputs.begin(),
                         [](auto* value) { return own(value, api().ReleaseValue); });
  return outputs;
}

onnx::TypeProto runtime_session::output_type(std::size_t output) const {
  return describe_type(get<OrtTypeInfo*>(api().SessionGetOutputTypeInfo, session_.get(), output));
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

stage_session::stage_session(const std::filesystem::path& package, int threads) try
    : session_(std::make_unique<runtime_session>(package, session_settings{.threads = threads})) {
} catch (const onnxruntime_error& refusal) {
  throw input_error("ONNX Runtime cannot load a stage of the model: {}", refusal.what());
}

stage_session::~stage_session() {
  session_.reset();
  release_free_memory();
}

std::vector<tensor_value> stage_session::run(const std::vector<tensor_value>& inputs) try {
  std::vector<runtime_value> given(inputs.size());
  std::ranges::transform(inputs, given.begin(), to_runtime);
  const auto made = session_->run(given);
  std::vector<tensor_value> outputs(made.size());
  std::ranges::transform(made, outputs.begin(), from_runtime);
  return outputs;
} catch (const onnxruntime_error& refusal) {
  throw input_error("the model refuses its input: {}", refusal.what());
}

}  // namespace covey
