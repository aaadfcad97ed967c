#pragma once

#include <expat.h>
#include <zip.h>

#include <exception>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "core/error.hpp"

// An .xlsx file is a zip archive of XML parts.
namespace covey::xlsx {

class package {
public:
  explicit package(const std::filesystem::path& file);

  const std::string& name() const { return name_; }
  bool has(const std::string& part) const;
  input_error damaged(std::string_view cause) const;

private:
  friend class xml_reader;

  std::string name_;
  std::uint64_t size_ = 0;
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive_{nullptr, zip_discard};
};

/// Its names lack their namespace prefixes.
struct element {
  std::string_view name;
  const char** attributes;

  /// Empty if there is no such attribute.
  std::string_view operator[](std::string_view attribute) const;
};

/// Unpacks and parses a part piece by piece. The handlers may throw. The package must outlive it.
class xml_reader {
public:
  xml_reader(const package& source, std::string part);
  xml_reader(const xml_reader&) = delete;
  xml_reader& operator=(const xml_reader&) = delete;
  virtual ~xml_reader() = default;

  /// Returns false once the part has ended, or `stop` was called.
  bool read_some();
  void read_all();

protected:
  virtual void on_start(const element& tag) = 0;
  virtual void on_end(std::string_view /*name*/) {}
  virtual void on_text(std::string_view /*piece*/) {}

  /// No handler is called after this.
  void stop() { is_done_ = true; }
  input_error damaged(std::string_view cause) const;
  const std::string& file_name() const { return source_.name(); }

private:
  template <class Handler>
  static void dispatch(void* self, const Handler& handle) noexcept;
  void set_handlers();

  const package& source_;
  std::string part_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member_{nullptr, zip_fclose};
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_;
  std::exception_ptr error_;
  std::uint64_t bytes_read_ = 0;
  std::uint64_t bytes_since_event_ = 0;
  int depth_ = 0;
  bool is_done_ = false;
};

}  // namespace covey::xlsx
