#include "encoders/json_lines/line_writer.h"

#include <fmt/format.h>

#include "formats/bson/json.h"
#include "formats/calendar.h"
#include "model/read_later_columns.h"

namespace logwake {
namespace {

void append_mirrored(std::string& line, const Change& change, const ObjectWriter& writer) {
  if (change.after) {
    writer.row(line, *change.after);
  } else if (change.op == Op::truncate) {
    line += fmt::format(R"({{"{}":true}})", truncated_mark);
  } else {
    change.key.empty() ? writer.row(line, change.before.value_or("")) : writer.key(line, change.key);
    line.back() = ',';
    line += fmt::format(R"("{}":true}})", deleted_mark);
  }
}

class Envelope {
 public:
  explicit Envelope(const TableName& table) {
    bson::append_json_string(table_, table.text());
    table_ += R"(,"key":)";
  }

  void append(std::string& line, const Change& change, const ObjectWriter& writer) {
    const auto append_row = [&](std::optional<std::string_view> row) {
      row ? writer.row(line, *row) : void(line += "null");
    };
    line += R"({"op":")";
    line += static_cast<char>(change.op);
    line += table_;
    change.key.empty() ? void(line += "null") : writer.key(line, change.key);
    line += R"(,"before":)";
    append_row(change.before);
    line += R"(,"after":)";
    append_row(change.after);
    if (change.update_description) writer.row(line += R"(,"patch":)", *change.update_description);
    if (const auto missing = writer.missing(change); !missing.empty())
      line.append(R"(,"missing":)").append(missing);
    if (!change.read_later.empty())
      line.append(R"(,"read_later":)").append(read_later::to_json(change.read_later));
    line += ending(change);
  }

 private:
  // Rows of one piece or one transaction end alike.
  const std::string& ending(const Change& change) {
    if (!ending_.empty() && change.time == time_ && change.position == position_) return ending_;
    time_ = change.time;
    position_ = change.position;
    ending_ = R"(,"time":")";
    calendar::append_instant(ending_, time_);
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

void write_json_lines(const TableMapping& mapping, const ObjectWriter& writer,
                      std::span<const Change> changes,
                      const std::function<void(const Change&, std::string_view line)>& take) {
  const bool carries_deletes = mapping.carries_key();
  Envelope envelope{mapping.schema.table};
  std::string line;
  for (const auto& change : changes) {
    if (change.op == Op::remove && !carries_deletes) continue;
    line.clear();
    mapping.changelog ? envelope.append(line, change, writer) : append_mirrored(line, change, writer);
    take(change, line);
  }
}

}  // namespace logwake
