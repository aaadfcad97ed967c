#pragma once

#include <boost/test/unit_test.hpp>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/process.hpp"
#include "tests/support/scratch_folder.hpp"

namespace covey::testing {

using json = nlohmann::json;

/// The program under test and a Python with ONNX Runtime, from COVEY_PROGRAM and COVEY_PYTHON.
std::string program();
std::string python();

/// For BOOST_TEST: a failure shows the whole text.
boost::test_tools::assertion_result contains(std::string_view text, std::string_view part);

/// Writes `part` ("train" or "t10k") of a set of noisy square images, in which the label says which
/// row is bright. Labels take turns from `first_label` to `last_label`.
void write_stripes(const std::filesystem::path& folder, std::string_view part, std::size_t samples,
                   int first_label = 0, int last_label = 3, std::size_t side = 8);

/// A `covey train --json` that has been started.
class training : public process {
public:
  training(const words& command, std::filesystem::path out);

  const std::filesystem::path& out() const { return out_; }

  /// Waits for the end, requires that exit status, and returns the summary that was printed.
  json finish(int status = 0);

  /// The lines of metrics.jsonl so far whose "event" is `kind`.
  std::vector<json> events(std::string_view kind) const;

  /// Returns once a committed model has been scored.
  void await_evaluation();

  /// The HOST:PORT of a job that waits for nodes.
  std::string await_address();

private:
  std::filesystem::path out_;
};

/// The fixture of every end-to-end test: a scratch folder with stripes in `data`, and a job that
/// trains a 64-16-4 mlp on them with FDA, on three inline workers, for 60 steps of 8 samples.
/// `settings` are KEY=VALUE, as for --set.
class trial {
public:
  static constexpr int parameters = (64 + 1) * 16 + (16 + 1) * 4;
  static constexpr int training_samples = 960;

  trial();

  /// `launcher` goes before the program's name.
  training start(const words& settings = {}, const words& launcher = {});

  /// The summary of a run that must succeed.
  json train(const words& settings = {}) { return start(settings).finish(); }
  std::string model_hash(const words& settings = {}) { return train(settings).at("model_sha256"); }

  static process join(const std::string& address, const words& options = {},
                      const words& launcher = {});

  scratch_folder folder;
  std::filesystem::path job;  ///< A test may point this at another file.

private:
  int runs_ = 0;
};

}  // namespace covey::testing
