#include "connectors/postgres/source/fingerprint.h"

#include <algorithm>
#include <ranges>
#include <set>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "base/stored_json.h"
#include "connectors/postgres/locks.h"
#include "connectors/postgres/source/table_read.h"
#include "formats/stable_hash.h"

namespace logwake::postgres {
namespace {

struct Fingerprint {
  std::string membership;
  std::map<std::string, std::string> marks;
  std::map<std::string, std::string> files;  // By the id of what holds rows.
  std::vector<std::string> stamps;           // By column number. Empty for a dropped one.

  std::set<std::string> pristine;
  std::set<std::string> born_attached;

  // A partition's TRUNCATE is not logged, nor are writes while a table that no publication lists is UNLOGGED.
  // Each leaves only a new file, as VACUUM FULL does.
  bool doubts_new_files = false;

  std::string table;
  std::string symbols;            // A hash, so that the fingerprint changes with them.
  bool has_label_hashes = false;  // Otherwise its marks have the labels themselves.
};

}  // namespace
}  // namespace logwake::postgres

namespace logwake::stored {

template <>
constexpr std::tuple members<postgres::Fingerprint>{
    Required{"membership", &postgres::Fingerprint::membership},
    Required{"marks", &postgres::Fingerprint::marks},
    Required{"files", &postgres::Fingerprint::files},
    Required{"stamps", &postgres::Fingerprint::stamps},
    Required{"pristine", &postgres::Fingerprint::pristine},
    Required{"born_attached", &postgres::Fingerprint::born_attached},
    Required{"doubts_new_files", &postgres::Fingerprint::doubts_new_files},
    Optional{"table", &postgres::Fingerprint::table},
    Optional{"symbols", &postgres::Fingerprint::symbols},
    Optional{"has_label_digests", &postgres::Fingerprint::has_label_hashes},
};

}  // namespace logwake::stored

namespace logwake::postgres {
namespace {

// The log has only names. So a column that came and went unseen may have been taken for one that was added,
// or have filled the place of one that was dropped.
bool may_confuse_columns(const Fingerprint& before, const Fingerprint& after) {
  const auto added = after.stamps | std::views::drop(before.stamps.size());
  const auto is_dropped = [](const auto& stamps) {
    return !std::get<0>(stamps).empty() && std::get<1>(stamps).empty();
  };
  return std::ranges::any_of(added, &std::string::empty) &&
         (!std::ranges::all_of(added, &std::string::empty) ||
          std::ranges::any_of(std::views::zip(before.stamps, after.stamps), is_dropped));
}

std::string hash_of(std::string_view text) { return fmt::format("{:x}", stable_hash(text)); }

// A label can be a value of a column that is left out, and the fingerprint is stored in the sink.
Fingerprint with_label_hashes(Fingerprint fingerprint) {
  if (std::exchange(fingerprint.has_label_hashes, true)) return fingerprint;
  for (auto& [name, mark] : fingerprint.marks) {
    if (name.starts_with("label ")) mark = hash_of(mark);
  }
  return fingerprint;
}

bool is_unique_mark(std::string_view name) { return name.starts_with("unique "); }

// Without the index that enforces the key, one row can take a key before another has left it. The table can
// be updated then only if it logs more than the key, which `before` tells once the log has shown it.
bool may_have_shared_keys(const SourceSchema& before, const SourceSchema& after, const Fingerprint& old,
                          const Fingerprint& now) {
  const auto is_in_key = [&](int id) { return std::ranges::contains(before.key, id); };
  // Where the key has every column, the log looks the same under FULL.
  const bool may_be_full = before.replica_identity.size() + before.computed.size() >= before.columns.size();
  if (!before.enforces_key() || (!may_be_full && std::ranges::all_of(before.replica_identity, is_in_key)))
    return false;
  bool is_marked = false;
  for (const auto& [name, index] : old.marks) {
    if (!is_unique_mark(name)) continue;
    const std::vector<std::string> columns =
        absl::StrSplit(name.substr(name.find('{')), absl::ByAnyChar("{,}"), absl::SkipEmpty());
    if (!std::ranges::all_of(columns, [&](const auto& column) { return is_in_key(std::stoi(column)); }))
      continue;
    if (now.marks.contains(name) && now.marks.at(name) == index) return false;
    is_marked = true;
  }
  return is_marked || before.replica_identity != after.replica_identity;
}

// The log has a child's rows only while it is published, and they are the parent's only while it inherits.
// A column of its own can become the parent's with its values, or give its name to one of the parent's.
std::string child_mark(const RelationFacts& parent, const RelationFacts& child) {
  const auto dropped = [](const RelationFacts& table) {
    return std::ranges::count(table.attributes, true, &AttributeFacts::dropped);
  };
  auto mark = fmt::format("{} {}", child.membership, dropped(child) - dropped(parent));
  for (const auto& ancestor : child.ancestors) mark += " " + ancestor.link;
  for (const auto& column : child.attributes) {
    if (column.local && column.inherited && !column.dropped) mark += fmt::format(" #{}", column.number);
  }
  return mark;
}

void add_children(const TableTree& tree, Fingerprint& fingerprint) {
  for (const auto& child : tree.children) {
    fingerprint.files[child.id] = child.file;
    fingerprint.marks["child " + child.id] = child_mark(tree.table, child);
    fingerprint.doubts_new_files = fingerprint.doubts_new_files || !child.listed;
  }
  // The parent's logged schemas do not show what each member logs, so any replaced index counts.
  for (const auto* member : tree.members()) {
    for (const auto& [name, mark] : member->marks) {
      if (is_unique_mark(name) || name == "schema")
        fingerprint.marks[fmt::format("member {} {}", member->id, name)] = mark;
    }
  }
}

bool has_part_among(const TextFormat& format, const ObjectIds& objects) {
  return objects.contains(format.type) || std::ranges::any_of(format.parts, [&](const auto& part) {
           return part && has_part_among(*part, objects);
         });
}

// Whether the sink may have a row of the table that names one of these objects. This reads the table, which
// costs far less than a resync.
bool may_refer_to(Server& server, const std::string& table_id, const SourceSchema& schema,
                  const ObjectIds& objects) {
  const auto named = server.lease()->prepared(
      "SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = $1",
      {table_id});
  if (named.size() == 0) return false;
  const ReadRequest table{
      .table = {.name = {.space = named.text(0, 0), .name = named.text(0, 1)}, .id = table_id},
      .schema = std::make_shared<const SourceSchema>(schema)};
  TableRead table_read{server, table};
  if (!table_read.exists()) return false;
  std::vector<std::string> conditions;
  bool cannot_tell = false;
  for (const auto& column : schema.columns) {
    const auto* found = table_read.find(column.id);
    if (found == nullptr || !found->type.format || !has_part_among(*found->type.format, objects)) continue;
    const bool is_array = found->type.format->form == TextFormat::Form::array;
    const TextFormat& name = is_array ? *found->type.format->parts.front() : *found->type.format;
    // Where the name tells rows apart, a row that was deleted since has stayed in the sink under the old one.
    if (name.form != TextFormat::Form::object_name || schema.key.empty() ||
        std::ranges::contains(schema.key, column.id)) {
      cannot_tell = true;
    } else {
      conditions.push_back(fmt::format("{}::oid[] && '{{{}}}'",
                                       is_array ? found->name : "ARRAY[" + found->name + "]",
                                       absl::StrJoin(objects.at(name.type), ",")));
    }
  }
  const auto query =
      fmt::format("SELECT FROM {} t WHERE {} LIMIT 1", table_read.from(), absl::StrJoin(conditions, " OR "));
  const bool refers = cannot_tell || (!conditions.empty() && table_read.connection().finds_rows(query));
  table_read.end();
  return refers;
}

bool has_held_rows(Server& server, const std::string& partition) {
  const auto connection = server.lease();
  bool is_empty = false;
  waiting_briefly(*connection, {.id = partition}, [&] {
    connection->run(fmt::format("BEGIN; SET LOCAL {}", brief_lock_wait));
    is_empty = connection->prepared("SELECT pg_relation_size($1::oid) = 0", {partition}).flag();
    connection->run("COMMIT");
  });
  return !is_empty;
}

}  // namespace

std::string fingerprint_of(const TableTree& tree, const Symbols& symbols, std::optional<int> money_scale) {
  const auto& table = tree.table;
  Fingerprint fingerprint{.membership = table.membership,
                          .marks = table.marks,
                          .doubts_new_files = table.kind == "p" || !table.listed,
                          .table = table.id};
  if (!symbols.empty()) fingerprint.symbols = hash_of(absl::StrJoin(symbols, " ", absl::PairFormatter("=")));
  if (money_scale) fingerprint.marks["money"] = std::to_string(*money_scale);
  if (!tree.children.empty()) add_children(tree, fingerprint);
  if (table.kind != "p") fingerprint.files[table.id] = table.file;
  for (const auto& partition : tree.partitions) {
    fingerprint.files[partition.id] = partition.file;
    if (partition.pristine) fingerprint.pristine.insert(partition.id);
    if (partition.born_attached) fingerprint.born_attached.insert(partition.id);
  }
  for (const auto& attribute : table.attributes)
    fingerprint.stamps.push_back(attribute.dropped ? "" : attribute.stamp);
  return nlohmann::json(with_label_hashes(std::move(fingerprint))).dump();
}

bool hides_changes(Server& server, const SourceSchema& before, const SourceSchema& after) {
  const auto old = with_label_hashes(nlohmann::json::parse(before.fingerprint).get<Fingerprint>());
  const auto now = nlohmann::json::parse(after.fingerprint).get<Fingerprint>();
  const auto is_changed = [&](const auto& entry) {
    return !is_unique_mark(entry.first) && now.marks.contains(entry.first) &&
           now.marks.at(entry.first) != entry.second;
  };
  // ALTER TABLE can compute every value anew, and then it leaves a new file and an altered column.
  const auto is_lost = [&](const auto& entry) {
    const auto found = now.files.find(entry.first);
    return found == now.files.end() ||
           (found->second != entry.second && (now.doubts_new_files || old.stamps != now.stamps));
  };
  const auto brings_rows = [&](const auto& entry) {
    const auto& id = entry.first;
    return !old.files.contains(id) &&
           (!now.pristine.contains(id) || (!now.born_attached.contains(id) && has_held_rows(server, id)));
  };
  const auto symbols = compare_symbols(before.symbols, after.symbols);
  if (old.membership != now.membership || may_confuse_columns(old, now) ||
      std::ranges::any_of(old.marks, is_changed) || std::ranges::any_of(old.files, is_lost) ||
      may_have_shared_keys(before, after, old, now) || symbols.alters_type)
    return true;
  return std::ranges::any_of(now.files, brings_rows) ||
         (!symbols.objects.empty() && may_refer_to(server, now.table, after, symbols.objects));
}

}  // namespace logwake::postgres
