#include "connectors/postgres/source/names_in_values.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "connectors/postgres/source/parse_value_text.h"
#include "formats/stable_hash.h"

namespace logwake::postgres {
namespace {

constexpr auto list_labels = "SELECT enumtypid, enumlabel, oid || '/' || xmin::text FROM pg_enum";

// The catalog's row that is written whenever the name $2 of the type $1 is given.
constexpr std::string_view named_label = "pg_enum WHERE enumtypid = $1 AND enumlabel = $2";
constexpr std::string_view named_relation = R"(
  pg_type WHERE $1 = 'regclass'::regtype::oid
    AND oid IN (SELECT reltype FROM pg_class WHERE relname = (parse_ident($2))[2]::name AND oid::regclass::text = $2))";

struct NamedObjects {
  std::uint32_t type;
  std::string_view cast;
  std::string_view rows;
  std::string_view stamp = "''";
};

// A table's row type is renamed with it, and is left alone by the statements that only alter the table.
constexpr auto named_objects = std::to_array<NamedObjects>({
    {type_id::regclass, "regclass",
     "pg_class c WHERE oid >= 16384 AND relpersistence <> 't' AND relnamespace <> 'pg_toast'::regnamespace",
     "(SELECT t.xmin::text FROM pg_type t WHERE t.oid = c.reltype)"},
    {24, "regproc", "pg_proc WHERE oid >= 16384"},
    {2202, "regprocedure", "pg_proc WHERE oid >= 16384"},
    {2203, "regoper", "pg_operator WHERE oid >= 16384"},
    {2204, "regoperator", "pg_operator WHERE oid >= 16384"},
    {2206, "regtype", "pg_type WHERE oid >= 16384 AND NOT pg_is_other_temp_schema(typnamespace)"},
    {3734, "regconfig", "pg_ts_config WHERE oid >= 16384"},
    {3769, "regdictionary", "pg_ts_dict WHERE oid >= 16384"},
    {4191, "regcollation", "pg_collation WHERE oid >= 16384"},
    {type_id::regnamespace, "regnamespace", "pg_namespace WHERE nspname !~ '^pg_(temp_|toast)'"},
    {type_id::regrole, "regrole", "pg_roles"},
});

std::optional<std::string> list_names(std::uint32_t type) {
  const auto* found = std::ranges::find(named_objects, type, &NamedObjects::type);
  if (found == named_objects.end()) return std::nullopt;
  return fmt::format("SELECT {}, oid::{}::text, concat(oid, '/', {}) FROM {} ORDER BY oid", type, found->cast,
                     found->stamp, found->rows);
}

std::uint32_t type_of_symbol(std::string_view key) {
  return number::parse<std::uint32_t>(key.substr(0, key.find(':'))).value_or(0);
}

void add_object_ids(std::string_view objects, std::set<std::string>& ids) {
  for (const std::string_view object : absl::StrSplit(objects, ' '))
    ids.emplace(object.substr(0, object.find('/')));
}

}  // namespace

std::string symbol_key(std::uint32_t type, std::string_view text) {
  return fmt::format("{}:{:x}", type, stable_hash(text));
}

void SymbolReader::add_all_of(const TextFormat& format, Symbols& symbols) {
  using enum TextFormat::Form;
  for (const auto& part : format.parts) {
    if (part) add_all_of(*part, symbols);
  }
  if (format.form == record)
    symbols.try_emplace(symbol_key(format.type, std::to_string(format.parts.size())));
  if (format.form == label) read(list_labels);
  if (const auto query = list_names(format.type)) read(*query);
  symbols.insert_range(by_type_[format.type]);
}

void SymbolReader::read(const std::string& query) {
  if (!queries_.insert(query).second) return;
  const auto rows = connection_.prepared(query, {});
  for (int row = 0; row < rows.size(); ++row) {
    const auto type = rows.number<std::uint32_t>(row, 0);
    // Overloaded functions and operators share a name.
    auto& objects = by_type_[type][symbol_key(type, rows.view(row, 1))];
    objects += (objects.empty() ? "" : " ") + rows.text(row, 2);
  }
}

SymbolChanges compare_symbols(const Symbols& before, const Symbols& after) {
  std::set<std::uint32_t> types_in_use;
  for (const auto& [key, objects] : after) types_in_use.insert(type_of_symbol(key));
  SymbolChanges changes;
  for (const auto& [key, objects] : before) {
    if (const auto found = after.find(key); found != after.end() && found->second == objects) continue;
    const auto type = type_of_symbol(key);
    if (type < type_id::first_of_users) {
      add_object_ids(objects, changes.objects[type]);
    } else if (types_in_use.contains(type)) {
      changes.alters_type = true;
    }
  }
  // An object that is new may have had a name that another gave up meanwhile.
  for (const auto& [key, objects] : after) {
    const auto found = changes.objects.find(type_of_symbol(key));
    if (found != changes.objects.end() && !before.contains(key)) add_object_ids(objects, found->second);
  }
  return changes;
}

std::optional<std::uint32_t> later_rename(Connection& connection, std::uint32_t type, const std::string& text,
                                          std::uint32_t transaction) {
  const auto row =
      connection.prepared(fmt::format("SELECT xmin FROM {} AND age(xmin) >= 0 AND age(xmin) < age($3::xid)",
                                      type == type_id::regclass ? named_relation : named_label),
                          {std::to_string(type), text, std::to_string(transaction)});
  return row.size() == 0 ? std::nullopt : std::optional{row.number<std::uint32_t>()};
}

}  // namespace logwake::postgres
