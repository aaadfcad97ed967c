#include "core/data/xlsx/package.hpp"

#include <new>

#include "core/formats/byte_store.hpp"

namespace covey::xlsx {
namespace {

constexpr int piece_bytes = 1 << 15;
// Expat keeps every open element, every distinct name and the whole of an unfinished tag.
constexpr int deepest_element = 256;
constexpr std::uint64_t longest_tag = 4 << 20;
// Sheets shrink some 5 to 30 times, and zip bombs 1000 times. Small parts do no harm either way.
constexpr std::uint64_t highest_ratio = 200;
constexpr std::uint64_t harmless_bytes = 32 << 20;

std::string_view without_prefix(std::string_view name) { return name.substr(name.find(':') + 1); }

bool is_compound_file(const file_store& content) {
  constexpr std::string_view signature = "\xd0\xcf\x11\xe0";
  std::string start(signature.size(), 0);
  if (content.size() >= start.size()) content.read(0, std::as_writable_bytes(std::span(start)));
  return start == signature;
}

}  // namespace

package::package(const std::filesystem::path& file) : name_(file.string()) {
  const file_store content(file);
  size_ = content.size();
  if (is_compound_file(content)) {
    throw input_error(
        "{}: this is an old .xls workbook, or one with a password; save it as .xlsx without a "
        "password",
        name_);
  }
  archive_.reset(zip_open(file.c_str(), ZIP_RDONLY, nullptr));
  if (!archive_) throw input_error("{}: truncated, or not an .xlsx workbook", name_);
}

bool package::has(const std::string& part) const {
  return zip_name_locate(archive_.get(), part.c_str(), ZIP_FL_NOCASE) >= 0;
}

input_error package::damaged(std::string_view cause) const {
  return input_error("{}: damaged: {}; copy or save it again", name_, cause);
}

std::string_view element::operator[](std::string_view attribute) const {
  for (const auto* pair = attributes; *pair != nullptr; pair += 2) {
    const std::string_view key = pair[0];
    if (without_prefix(key) == attribute && !key.starts_with("xmlns:")) return pair[1];
  }
  return {};
}

xml_reader::xml_reader(const package& source, std::string part)
    : source_(source), part_(std::move(part)), parser_(XML_ParserCreate(nullptr), XML_ParserFree) {
  if (!parser_) throw std::bad_alloc();
  member_.reset(zip_fopen(source.archive_.get(), part_.c_str(), ZIP_FL_NOCASE));
  if (!member_) throw damaged(zip_strerror(source.archive_.get()));
  set_handlers();
}

/// An exception must not cross Expat's C frames, so `read_some` throws it later.
template <class Handler>
void xml_reader::dispatch(void* self, const Handler& handle) noexcept {
  auto& reader = *static_cast<xml_reader*>(self);
  if (reader.is_done_) return;
  reader.bytes_since_event_ = 0;
  try {
    handle(reader);
  } catch (...) {
    reader.error_ = std::current_exception();
    reader.is_done_ = true;
  }
  if (reader.is_done_) XML_StopParser(reader.parser_.get(), XML_FALSE);
}

void xml_reader::set_handlers() {
  auto* parser = parser_.get();
  XML_SetUserData(parser, this);
  XML_SetStartElementHandler(parser, [](void* self, const char* name, const char** attributes) {
    dispatch(self, [&](xml_reader& reader) {
      if (++reader.depth_ > deepest_element) throw reader.damaged("its elements nest too deeply");
      reader.on_start({without_prefix(name), attributes});
    });
  });
  XML_SetEndElementHandler(parser, [](void* self, const char* name) {
    dispatch(self, [&](xml_reader& reader) {
      --reader.depth_;
      reader.on_end(without_prefix(name));
    });
  });
  XML_SetCharacterDataHandler(parser, [](void* self, const char* text, int size) {
    dispatch(self, [&](xml_reader& reader) { reader.on_text({text, text + size}); });
  });
  // The format forbids it, and its entities could expand without end.
  XML_SetStartDoctypeDeclHandler(
      parser, [](void* self, const char*, const char*, const char*, int) {
        dispatch(self, [](xml_reader& reader) { throw reader.damaged("it has a DOCTYPE"); });
      });
}

bool xml_reader::read_some() {
  if (is_done_) return false;
  void* buffer = XML_GetBuffer(parser_.get(), piece_bytes);
  if (buffer == nullptr) throw std::bad_alloc();
  const auto got = zip_fread(member_.get(), buffer, piece_bytes);
  if (got < 0) throw damaged(zip_file_strerror(member_.get()));
  bytes_read_ += got;
  bytes_since_event_ += got;
  if (bytes_read_ > harmless_bytes + highest_ratio * source_.size_) {
    throw damaged(fmt::format("it unpacks to over {} times the file's size", highest_ratio));
  }
  if (bytes_since_event_ > longest_tag) throw damaged("a tag is megabytes long");

  const auto status = XML_ParseBuffer(parser_.get(), static_cast<int>(got), got == 0);
  if (error_) std::rethrow_exception(error_);
  if (status != XML_STATUS_OK && !is_done_) {
    throw damaged(XML_ErrorString(XML_GetErrorCode(parser_.get())));
  }
  if (got == 0) is_done_ = true;
  return !is_done_;
}

void xml_reader::read_all() {
  while (read_some()) {
  }
}

input_error xml_reader::damaged(std::string_view cause) const {
  return source_.damaged(fmt::format("{:?}: {}", part_, cause));
}

}  // namespace covey::xlsx
