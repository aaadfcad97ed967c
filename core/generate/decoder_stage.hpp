#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "core/generate/layer_cache.hpp"
#include "core/inference/runtime.hpp"

namespace covey {

/// Some layers of a language model, loaded into ONNX Runtime, with their keys and values for every
/// slot. The stage that has the head also chooses the tokens. Used by one thread.
class decoder_stage {
public:
  /// `package` is a file with the bytes of `decoder_model::package`. Throws `input_error`.
  decoder_stage(const std::filesystem::path& package, int threads, const cache_settings& cache);
  ~decoder_stage();

  /// Returns the step for the next stage. Throws `input_error` if the model refuses it, and
  /// `protocol_error` if it does not fit the cache.
  decoder_step run(decoder_step step);

  /// The names of the tensors that it needs from earlier stages.
  std::vector<std::string> carried_inputs() const;

private:
  void check(const decoder_step& step) const;
  tensor_value input_for(std::size_t port, const decoder_step& step) const;
  decoder_step run_checked(decoder_step step);

  cache_settings settings_;
  std::unique_ptr<runtime_session> session_;
  std::vector<element_type> input_types_;
  std::map<std::size_t, layer_cache> caches_;       ///< By input.
  std::map<std::size_t, std::size_t> past_inputs_;  ///< By the output that continues it.
  bool has_head_ = false;
};

}  // namespace covey
