// The XML parts of a workbook, with a zero byte after each. Changes to an archive's own bytes would
// rarely get past its checksums.

#include <zip.h>

#include <algorithm>

#include "core/data/table/rows.hpp"
#include "fuzz/target.hpp"

namespace covey::fuzz {

std::vector<std::string> seeds() {
  std::string all;
  for (const auto* part :
       {"<Relationships><Relationship Type='officeDocument' Target='b'/></Relationships>",
        "<Relationships><Relationship Id='1' Type='worksheet' Target='w'/>"
        "<Relationship Id='2' Type='styles' Target='f'/>"
        "<Relationship Id='3' Type='sharedStrings' Target='s'/></Relationships>",
        "<workbook><workbookPr date1904='0'/><sheets><sheet name='a' id='1'/></sheets></workbook>",
        "<a><numFmts><numFmt numFmtId='9' formatCode='[Red]d\\.m \"at\" h'/></numFmts>"
        "<cellXfs><xf/><xf numFmtId='9'/></cellXfs></a>",
        "<sst><si><t>_xD83D__xDE00_</t><rPh><t>a</t></rPh></si></sst>",
        "<sheetData><row r='2'><c r='B2' t='s'><v>0</v></c><c s='1'><f/><v>45352.5</v></c>"
        "<c t='d'><v>2024-03-01T14:30:00</v></c></row></sheetData>"}) {
    all += std::string(part) + '\0';
  }
  return {all};
}

void consume(bytes input) {
  const auto file = as_file("book.xlsx", {});
  const auto content = text_of(input);
  std::string_view rest = content;
  auto* archive = zip_open(file.c_str(), ZIP_TRUNCATE, nullptr);
  for (const auto* name : {"_rels/.rels", "_rels/b.rels", "b", "f", "s", "w"}) {
    const auto part = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    zip_file_add(archive, name, zip_source_buffer(archive, part.data(), part.size(), 0), 0);
  }
  require(zip_close(archive) == 0, "the archive can be written");
  read_sheet_rows(file, sheets_of(file).front(), [](const source_row& row) {
    require(!row.cells.empty() && !row.cells.back().text.empty(), "a row ends with a value");
    return true;
  });
}

}  // namespace covey::fuzz
