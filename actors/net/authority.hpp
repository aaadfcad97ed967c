#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>

namespace covey {

/// Throws `input_error` unless `name` can be both a certificate's and a folder's.
void require_certifiable(const std::string& name);

/// A folder that holds a certificate authority, and a folder for each node that it has certified.
/// Each of those appears whole or not at all, and only its list of revoked certificates ever
/// changes. Failures are `input_error`.
class authority {
public:
  /// Makes the folder and the authority if they are not there.
  explicit authority(std::filesystem::path folder);
  ~authority();

  bool is_new() const { return is_new_; }
  /// Where its own key is.
  std::filesystem::path home() const;

  /// False if the node has a folder already.
  bool certify(const std::string& name, std::chrono::days lifetime) const;
  /// Lists the node's certificate in every folder, and moves its own aside, so that it can get a
  /// new one.
  void revoke(const std::string& name) const;

private:
  struct identity;

  std::filesystem::path folder_;
  std::unique_ptr<identity> own_;
  bool is_new_ = false;
};

}  // namespace covey
