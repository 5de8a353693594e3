#include "shape/lines.h"

#include "formats/bson/builder.h"
#include "formats/bson/json.h"
#include "formats/text.h"
#include "shape/names.h"

namespace logwake {
namespace {

void append_document(std::string& line, std::optional<std::string_view> document) {
  if (document) {
    append_json(line, bson::Document{*document}, bson::JsonStyle::exact);
  } else {
    line += "null";
  }
}

// A document's own `_deleted` must not read as Logwake's.
void append_row(std::string& line, std::string_view document, const Limits& limits) {
  if (!document.contains(deleted_mark) && !document.contains(truncated_mark)) {
    append_document(line, document);
    return;
  }
  bson::Builder respelled;
  for (const auto& field : bson::Document{document}) {
    const bool is_mark = field.name() == deleted_mark || field.name() == truncated_mark;
    respelled.add(is_mark ? respell(field.name(), limits) : std::string{field.name()}, field);
  }
  append_document(line, respelled.view().bytes());
}

void append_mirrored(std::string& line, const Change& change, const Limits& limits) {
  if (change.document) {
    append_row(line, *change.document, limits);
  } else if (change.op == Op::truncate) {
    append_document(line, bson::Builder{truncated_mark, true}.view().bytes());
  } else {
    append_document(line, bson::Builder{bson::Document{change.key}}.add(deleted_mark, true).view().bytes());
  }
}

class Envelope {
 public:
  explicit Envelope(const TableName& table) {
    bson::append_json_string(table_, table.text());
    table_ += R"(,"key":)";
  }

  void append(std::string& line, const Change& change) {
    line += R"({"op":")";
    line += static_cast<char>(change.op);
    line += table_;
    append_document(line, change.key.empty() ? std::nullopt : std::optional{change.key});
    line += R"(,"before":)";
    append_document(line, change.before);
    line += R"(,"after":)";
    append_document(line, change.document);
    if (change.patch) append_document(line += R"(,"patch":)", change.patch);
    if (change.op == Op::update && !change.document) line += R"(,"missing":["after"])";
    line += ending(change);
  }

 private:
  // Rows of one piece or one transaction end alike.
  const std::string& ending(const Change& change) {
    if (!ending_.empty() && change.time == time_ && change.position == position_) return ending_;
    time_ = change.time;
    position_ = change.position;
    ending_ = R"(,"time":")";
    text::append_instant(ending_, time_);
    ending_ += R"(","position":)";
    bson::append_json_string(ending_, position_);
    return ending_ += '}';
  }

  std::string table_ = R"(","table":)";
  std::string ending_;
  std::int64_t time_ = 0;
  std::string_view position_;
};

}  // namespace

Rows render_lines(const Layout& layout, std::span<const Change> changes, const Limits& limits) {
  const bool carries_deletes = layout.wants(std::string{id_column});
  RowsBuilder rows{layout.schema.columns};
  Envelope envelope{layout.schema.table};
  std::string line;
  for (const auto& change : changes) {
    if (change.op == Op::remove && !carries_deletes) continue;
    line.clear();
    layout.form.changelog ? envelope.append(line, change) : append_mirrored(line, change, limits);
    rows.set(0, std::string_view{line});
    rows.end_row();
  }
  return rows.finish();
}

}  // namespace logwake
