#pragma once

#include <fstream>
#include <mutex>

#include "actors/net/credentials.hpp"
#include "actors/worker/site_rules.hpp"
#include "core/sync/worker/private_uplink.hpp"
#include "messages/message.hpp"

namespace covey {

/// Holds one run to a site's rules: it has the worker's keys, counts what the run has spent across
/// connections, and logs what leaves.
class site_guard {
public:
  /// Throws `input_error` if the job offers less than the site requires. `tls` may be null.
  site_guard(const site_rules& rules, const worker_assignment& task,
             const std::shared_ptr<const credentials>& tls);

  const std::optional<masking_key>& key() const { return key_; }
  const site_protection& protection() const { return protection_; }
  /// Any thread may call it. Throws if the log cannot be written, so that nothing leaves unlogged.
  void log(const message& content);

private:
  void make_keys(std::uint32_t rank, const std::shared_ptr<const credentials>& tls);
  void keep_count_in(const std::filesystem::path& file);

  std::uint64_t run_;
  privacy_settings privacy_;
  std::optional<masking_key> key_;
  site_protection protection_;
  std::mutex mutex_;
  std::ofstream log_;
};

}  // namespace covey
