#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/formats/tensor_value.hpp"
#include "core/units.hpp"

struct OrtSession;
struct OrtValue;

namespace onnx {
class NodeProto;
class TypeProto;
}  // namespace onnx

// ONNX Runtime, which is loaded when it is first used.
namespace covey {

/// ONNX Runtime's reason for refusing a model or its inputs.
struct onnxruntime_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// It has crashed on these inputs, and the session is of no more use.
struct onnxruntime_crash : onnxruntime_error {
  using onnxruntime_error::onnxruntime_error;
};

class crash_guard;

/// A tensor, a sequence or a map. Null for an optional without a value.
using runtime_value = std::shared_ptr<OrtValue>;

/// Both share the bytes of a plain tensor, and encode the rest. Only an empty sequence needs
/// `type`.
runtime_value to_runtime(const tensor_value& value, const onnx::TypeProto* type = nullptr);
tensor_value from_runtime(const runtime_value& value);

/// Runs one operator of opset 17, which names no inputs or outputs yet, on plain tensors.
runtime_value evaluate_node(onnx::NodeProto node, const std::vector<tensor_value>& inputs);

enum class optimisation : std::uint8_t { none, constants, full };

struct session_settings {
  int threads = 1;
  optimisation optimise = optimisation::full;
  std::filesystem::path profile;  ///< If set, the start of the name of a file for the nodes' times.
  bool shapes_repeat = true;      ///< Else it does not pay to plan the buffers for each shape.
};

/// A node of the graph as ONNX Runtime optimised it.
struct node_time {
  std::string name;
  std::string type;
  seconds time{};
  std::int64_t start = 0;  ///< Microseconds into the profile.
};

class runtime_session {
public:
  runtime_session(const std::filesystem::path& package, const session_settings& settings);
  /// `model` is serialised, and any weights outside it are in `folder`.
  runtime_session(std::string_view model, const std::filesystem::path& folder,
                  const session_settings& settings);

  /// All lists are in the graph's order. An output is written into its entry of `into`, if that is
  /// set.
  std::vector<runtime_value> run(const std::vector<runtime_value>& inputs,
                                 std::vector<runtime_value> into = {});

  const std::vector<std::string>& input_names() const { return inputs_; }
  const std::vector<std::string>& output_names() const { return outputs_; }

  /// The part of the output's type that is the same for every input.
  onnx::TypeProto output_type(std::size_t output) const;
  onnx::TypeProto input_type(std::size_t input) const;

  /// The nodes in the order in which they ran, each with its shortest time. A subgraph counts in
  /// its node. Empty if the profile cannot be understood. Later runs are not profiled.
  std::vector<node_time> end_profile();

private:
  std::shared_ptr<crash_guard> guard_;
  std::shared_ptr<OrtSession> session_;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
};

/// A stage, loaded into ONNX Runtime. Used by one thread, which counts among its `threads`.
class stage_session {
public:
  /// `package` is a file with the bytes of a `stage_package`. Whatever it holds, the session reads
  /// no other file and loads no library.
  stage_session(std::filesystem::path package, int threads);
  ~stage_session();

  /// Both lists are in the order of the stage's ports. Nothing is copied, and the results may
  /// outlive the session, on any thread. Throws `input_error` if the model refuses these inputs, or
  /// crashes on them.
  std::vector<tensor_value> run(const std::vector<tensor_value>& inputs);

private:
  void load();

  std::filesystem::path package_;
  int threads_;
  std::unique_ptr<runtime_session> session_;  ///< Null after a crash.
};

}  // namespace covey
