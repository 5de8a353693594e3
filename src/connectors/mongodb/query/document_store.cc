#include "connectors/mongodb/query/document_store.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>
#include <set>

#include <absl/strings/match.h>

#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/filter/translate.h"
#include "connectors/mongodb/source/catalog.h"
#include "connectors/mongodb/source/copy.h"
#include "connectors/mongodb/source/fetch.h"
#include "formats/bson/json.h"
#include "formats/bson/type_set.h"

namespace logwake::mongodb {
namespace {

// Below this many times the sample's size, `$sample` would read the whole collection too.
constexpr std::int64_t small_collection = 10;
constexpr std::int64_t min_cursor_documents = 50'000;
constexpr std::size_t max_filter_bytes = 2 << 20;  // A command holds 16 MB.

// Empty for whole documents. `_id` always comes, so that an error can name its document.
bson::Builder projection_of(const std::vector<FieldPath>& fields) {
  std::set<FieldPath> paths{{"_id"}};
  for (const auto& field : fields) paths.insert(queryable_prefix(field));
  bson::Builder projection;
  // The server refuses a path beside one that holds it. Sorted, that one comes just before.
  for (const FieldPath* outer = nullptr; const auto& path : paths) {
    if (path.empty()) return {};
    if (outer != nullptr && std::ranges::mismatch(*outer, path).in1 == outer->end()) continue;
    projection.add(dotted(path), 1);
    outer = &path;
  }
  return projection;
}

void add_collation(bson::Builder& arguments, const Filter& filter) {
  if (filter.compares_bytes) arguments.add("collation", bson::Builder{"locale", "simple"});
}

// The arguments of a `find`, to which the caller may add a range of ids.
bson::Builder find_arguments(const DocumentQuery& query, const Filter& filter) {
  bson::Builder arguments{"filter", filter.document()};
  arguments.add("projection", query.fields ? projection_of(*query.fields) : bson::Builder{});
  add_collation(arguments, filter);
  if (query.limit) arguments.add("limit", *query.limit);
  return arguments;
}

// An aggregation that answers with `n`, and with `foreign` if a field holds a type not seen in it before.
bson::Builder count_arguments(const DocumentQuery& query, const Filter& filter) {
  std::map<FieldPath, TypeSet> held;
  for (const auto& subject : query.filter.subjects()) {
    if (is_queryable(subject.path)) held[subject.path] = subject.held;
  }
  bson::Builder type_is_known;
  for (const auto& [path, types] : held) {
    auto names = bson::list("null", "missing");
    for (const auto name : bson::type_names(types)) names.push(name);
    type_is_known.push(
        bson::Builder{"$in", bson::list(bson::Builder{"$type", "$" + dotted(path)}, names.array()).array()});
  }
  auto group = bson::Builder{"_id", 0}.add("n", bson::Builder{"$sum", 1});
  if (!held.empty())
    group.add("foreign",
              bson::Builder{"$max", bson::Builder{"$not", bson::Builder{"$and", type_is_known.array()}}});
  const auto pipeline =
      bson::list(bson::Builder{"$match", filter.document()}, bson::Builder{"$group", group});
  auto arguments = aggregate_arguments(pipeline);
  add_collation(arguments, filter);
  return arguments;
}

// Sends its command when it is first read, and so from the thread that reads it.
class LazyCursor : public DocumentCursor {
 public:
  LazyCursor(Client& client, SourceTable table, std::string_view verb, bson::Builder arguments)
      : client_{client}, table_{std::move(table)}, verb_{verb}, arguments_{std::move(arguments)} {}

  std::optional<std::string_view> next() override {
    if (!cursor_) {
      cursor_ = read_collection(client_, table_, verb_, arguments_, 0);
      if (!cursor_)
        throw Error{Remedy::intervene, table_.name.text() + " has been dropped", "start logwake query again"};
    } else if (cursor_->exhausted()) {
      return std::nullopt;
    } else {
      cursor_->advance();
    }
    return cursor_->batch().bytes();
  }

 private:
  Client& client_;
  SourceTable table_;
  std::string_view verb_;
  bson::Builder arguments_;
  std::unique_ptr<Cursor> cursor_;
};

// Ends early if `$sample` gives up. A type that the sample lacks only makes a query plan again.
class SampleCursor final : public LazyCursor {
 public:
  SampleCursor(Client& client, SourceTable table, std::int64_t size)
      : LazyCursor{client, std::move(table), "aggregate",
                   aggregate_arguments(bson::list(bson::Builder{"$sample", bson::Builder{"size", size}}))} {}

  std::optional<std::string_view> next() override {
    try {
      return LazyCursor::next();
    } catch (const CommandError& error) {
      if (error.code() != code::sample_met_duplicates) throw;
      return std::nullopt;
    }
  }
};

class MongoDocumentStore final : public DocumentStore {
 public:
  using Cursors = std::vector<std::unique_ptr<DocumentCursor>>;

  explicit MongoDocumentStore(Url url) : client_{std::move(url)} {
    for (const auto& each : list_collections(client_))
      catalog_.emplace(each.discovered.table.name.name, each);
  }

  std::string name() const override { return client_.database(); }

  std::vector<std::string> collections() override { return {std::from_range, catalog_ | std::views::keys}; }

  std::optional<std::int64_t> estimated_size(const std::string& collection) override {
    return info_of(collection).size;
  }

  Cursors sample(const std::string& collection, std::int64_t size) override {
    const CollectionInfo& info = info_of(collection);
    Cursors cursors;
    // To reach the end of a view, the server has to run all of it.
    if (!info.size) {
      cursors.push_back(find(info, {"limit", size * small_collection}));
    } else if (*info.size <= size * small_collection) {
      cursors.push_back(find(info, {}));
    } else {
      for (const int direction : {1, -1})
        cursors.push_back(find(
            info, bson::Builder{"hint", bson::Builder{"$natural", direction}}.add("limit", (size + 3) / 4)));
      cursors.push_back(std::make_unique<SampleCursor>(client_, info.table, (size + 1) / 2));
    }
    return cursors;
  }

  Pushdown judge(const std::string& collection, const Predicate& predicate) override {
    const Filter filter = translate(predicate, info_of(collection).traits);
    if (filter.query.size() > max_filter_bytes) return Pushdown::not_at_all;
    if (filter.exact) return Pushdown::exact;
    return filter.takes_all() ? Pushdown::not_at_all : Pushdown::superset;
  }

  Cursors read(const DocumentQuery& query, int workers) override {
    const CollectionInfo& info = info_of(query.collection);
    const Filter filter = filter_for(query);
    const auto parts = std::min<std::int64_t>(workers, info.size.value_or(0) / min_cursor_documents);
    Cursors cursors;
    if (parts < 2 || !can_split(info, query, filter)) {
      cursors.push_back(find(info, find_arguments(query, filter)));
      return cursors;
    }
    for (const auto& [from, below] : id_bounds(client_, info.table, parts, 0) | std::views::pairwise) {
      auto arguments = find_arguments(query, filter);
      add_id_range(arguments, from, below);
      cursors.push_back(find(info, std::move(arguments)));
    }
    cursors.push_back(find(
        info, find_arguments(query, Filter::all_of({filter, Filter::on("_id", {"$eq", bson::MaxKey{}})}))));
    return cursors;
  }

  std::optional<std::int64_t> count(const DocumentQuery& query) override {
    LazyCursor cursor{client_, info_of(query.collection).table, "aggregate",
                      count_arguments(query, filter_for(query))};
    const bson::Document groups{cursor.next().value_or("")};
    if (groups.empty()) return 0;
    const auto group = groups.first().document();
    return group.flag("foreign") ? std::nullopt : std::optional{group.at("n").integer()};
  }

  Terms explain(const DocumentQuery& query) override {
    const auto arguments = find_arguments(query, filter_for(query));
    Terms terms;
    for (const auto* name : {"filter", "projection", "collation", "limit"}) {
      const auto argument = arguments.view().find(name);
      auto& text = terms.emplace_back(name, argument ? "" : "none").second;
      if (argument) append_json(text, *argument, bson::JsonStyle::exact);
    }
    return terms;
  }

 private:
  struct CollectionInfo {
    SourceTable table;
    std::optional<std::int64_t> size;
    IndexedPaths indexed;
    CollectionTraits traits;
  };

  const CollectionInfo& info_of(const std::string& name) {
    const std::scoped_lock lock{mutex_};
    if (const auto found = infos_.find(name); found != infos_.end()) return found->second;
    const Collection& collection = catalog_.at(name);
    CollectionInfo info{.table = collection.discovered.table};
    if (!info.table.keyless) info.size = client_.estimated_count(info.table.name);
    // A view has the indexes of the collection behind it, as long as it computes no field.
    const Collection* base = &collection;
    while (!base->computes && catalog_.contains(base->view_on)) base = &catalog_.at(base->view_on);
    info.indexed = indexed_paths(client_, base->discovered.table.name.name);
    info.traits = {.collation = collection.collation, .without_arrays = info.indexed.without_arrays};
    return infos_[name] = std::move(info);
  }

  Filter filter_for(const DocumentQuery& query) {
    return translate(query.filter, info_of(query.collection).traits);
  }

  // Ranges of ids take the index on `_id`, in its own collation, so the server could use no other.
  static bool can_split(const CollectionInfo& info, const DocumentQuery& query, const Filter& filter) {
    const bool has_wildcard =
        std::ranges::any_of(info.indexed.all, [](const auto& path) { return path.ends_with("$**"); });
    const auto is_indexed = [&](const FieldRead& subject) {
      return has_wildcard || info.indexed.all.contains(dotted(subject.path));
    };
    return !query.limit && !filter.compares_bytes && !filter.takes_none() &&
           std::ranges::none_of(query.filter.subjects(), is_indexed);
  }

  std::unique_ptr<DocumentCursor> find(const CollectionInfo& info, bson::Builder arguments) {
    return std::make_unique<LazyCursor>(client_, info.table, "find", std::move(arguments));
  }

  Client client_;
  std::map<std::string, Collection> catalog_;
  std::mutex mutex_;
  std::map<std::string, CollectionInfo> infos_;
};

}  // namespace

std::unique_ptr<DocumentStore> open_document_store(const Login& login) {
  Url parsed{login};
  if (parsed.database().empty())
    throw Error{Remedy::reconfigure, "the MongoDB URL names no database",
                "name one, as in mongodb://HOST/shop"};
  return std::make_unique<MongoDocumentStore>(std::move(parsed));
}

}  // namespace logwake::mongodb
