#include "connectors/postgres/source/type_cache.h"

#include <fmt/format.h>

#include "connectors/postgres/column_types.h"
#include "connectors/postgres/source/parse_value_text.h"

namespace logwake::postgres {
namespace {

constexpr int money_digits = 19;

// Portable: built in, and no reference to an object of this database nor an internal type that has no input.
constexpr auto describe_type = R"(
  SELECT typtype, typname, format_type(t.oid, $2), typbasetype, typtypmod,
         (SELECT e.oid FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid), typdelim,
         t.oid < 10000 AND typtype IN ('b', 'r', 'm') AND typname !~ '^(reg|aclitem|gtsvector|pg_(?!lsn|snapshot))'
  FROM pg_type t WHERE oid = $1)";

constexpr auto list_fields = R"(
  SELECT atttypid, atttypmod FROM pg_attribute
  WHERE attrelid = (SELECT typrelid FROM pg_type WHERE oid = $1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum)";
constexpr auto list_bounds = "SELECT rngsubtype, -1 FROM pg_range WHERE $1 IN (rngtypid, rngmultitypid)";

SourceColumnType of(Type type, const std::string& declared, std::uint32_t base) {
  return {.column = {.type = type, .origin = {.system = system_name, .declared = declared}}, .base = base};
}

SourceColumnType text_of(std::uint32_t base) {
  SourceColumnType text = of({Kind::text}, "text", base);
  text.as_text = true;
  return text;
}

// A sink's own `money` may have any scale, so only the usual one keeps that type.
SourceColumnType money_of(int scale, std::uint32_t base) {
  const Type decimal{.kind = Kind::decimal, .precision = money_digits, .scale = scale};
  const bool is_usual = scale == usual_money_scale;
  SourceColumnType money =
      of(decimal, is_usual ? "money" : fmt::format("numeric({},{})", money_digits, scale), base);
  money.holds_money = true;
  if (!is_usual) money.money_scale = scale;
  return money;
}

std::shared_ptr<const TextFormat> text_format(TextFormat::Form form, std::uint32_t type,
                                              std::vector<std::shared_ptr<const TextFormat>> parts = {}) {
  return std::make_shared<const TextFormat>(form, type, std::move(parts));
}

Type built_in(std::string_view name, const std::string& declared) {
  if (name == "numeric") return Type::parse(declared).value_or(Type{Kind::numeric});
  if (name == "bpchar" || name == "name") return {Kind::text};
  return Type::parse(name).value_or(Type{Kind::other});
}

SourceColumnType array_of(const SourceColumnType& element, bool has_commas, std::uint32_t base) {
  const Column& column = element.column;
  if (!has_commas)
    return element.as_text ? text_of(base) : of({Kind::other}, column.origin.declared + "[]", base);
  // An array of a domain over arrays is no array of arrays.
  if (column.origin.declared.ends_with("[]")) return of({.kind = Kind::list}, "text[]", base);
  return of(
      {.kind = Kind::list, .element = column.type.kind == Kind::decimal ? Kind::numeric : column.type.kind},
      column.origin.declared + "[]", base);
}

}  // namespace

SourceColumnType TypeCache::resolve(Connection& connection, std::uint32_t type, std::int32_t modifier) {
  std::unique_lock lock{mutex_};
  if (const auto found = known_.find({type, modifier}); found != known_.end()) return found->second;
  const auto clearings = clearings_;
  lock.unlock();
  const auto row = connection.prepared(describe_type, {std::to_string(type), std::to_string(modifier)});
  // The log can name a type that has been dropped since, or that other sessions do not see yet.
  if (row.size() == 0) return text_of(type);
  auto resolved = look_up(connection, row, type, modifier);
  lock.lock();
  // If a composite's fields have changed meanwhile, this may be how they were before.
  if (clearings == clearings_) known_[{type, modifier}] = resolved;
  return resolved;
}

void TypeCache::note_fields(const std::string& type, const std::string& stamp) {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(field_stamps_[type], stamp) == stamp) return;
  known_.clear();
  ++clearings_;
}

SourceColumnType TypeCache::look_up(Connection& connection, const Result& row, std::uint32_t type,
                                    std::int32_t modifier) {
  using enum TextFormat::Form;
  const auto category = row.view(0, 0);
  const auto name = row.view(0, 1);
  if (category == "d")
    return resolve(connection, row.number<std::uint32_t>(0, 3), row.number<std::int32_t>(0, 4));
  if (!row.is_null(0, 5)) {
    const auto element = resolve(connection, row.number<std::uint32_t>(0, 5), modifier);
    SourceColumnType list = array_of(element, row.view(0, 6) == ",", type);
    if (element.format) list.format = text_format(array, type, {element.format});
    list.holds_money = element.holds_money;
    if (element.column.type.kind != Kind::list) list.money_scale = element.money_scale;
    return list;
  }
  if (row.flag(0, 7) && name == "money") {
    has_seen_money_ = true;
    return money_of(money_scale_, type);
  }
  if (row.flag(0, 7)) return of(built_in(name, row.text(0, 2)), row.text(0, 2), type);
  if (category == "c") return container_of(connection, record, type);
  if (category == "r" || category == "m")
    return container_of(connection, category == "r" ? range : multirange, type);
  SourceColumnType text = text_of(type);
  text.is_enum = category == "e";
  if (text.is_enum) text.format = text_format(label, type);
  if (type < type_id::first_of_users && name.starts_with("reg")) text.format = text_format(object_name, type);
  if (type < type_id::first_of_users && name == "aclitem")
    text.format = text_format(privilege, type_id::regrole);
  return text;
}

SourceColumnType TypeCache::container_of(Connection& connection, TextFormat::Form form, std::uint32_t type) {
  const bool is_record = form == TextFormat::Form::record;
  const auto rows = connection.prepared(is_record ? list_fields : list_bounds, {std::to_string(type)});
  SourceColumnType text = text_of(type);
  std::vector<std::shared_ptr<const TextFormat>> parts;
  for (int row = 0; row < rows.size(); ++row) {
    const auto part =
        resolve(connection, rows.number<std::uint32_t>(row, 0), rows.number<std::int32_t>(row, 1));
    parts.push_back(part.format);
    text.holds_money = text.holds_money || part.holds_money;
  }
  if (is_record || (!parts.empty() && parts.front())) text.format = text_format(form, type, std::move(parts));
  return text;
}

}  // namespace logwake::postgres
