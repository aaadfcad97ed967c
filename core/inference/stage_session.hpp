#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "core/formats/tensor_value.hpp"

namespace covey {

class runtime_session;

/// A stage, loaded into ONNX Runtime. Used by one thread, which counts among its `threads`.
class stage_session {
public:
  /// `package` is a file with the bytes of a `stage_package`. Whatever it holds, the session reads
  /// no other file and loads no library.
  stage_session(const std::filesystem::path& package, int threads);
  ~stage_session();

  /// Both lists are in the order of the stage's ports. Nothing is copied, and the results may
  /// outlive the session, on any thread. Throws `input_error` if the model refuses these inputs.
  std::vector<tensor_value> run(const std::vector<tensor_value>& inputs);

private:
  std::unique_ptr<runtime_session> session_;
};

}  // namespace covey
