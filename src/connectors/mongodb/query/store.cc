#include "connectors/mongodb/query/store.h"

#include <algorithm>
#include <map>
#include <mutex>

#include <absl/strings/match.h>

#include "connectors/mongodb/filter/translate.h"
#include "connectors/mongodb/query/commands.h"
#include "connectors/mongodb/query/indexes.h"
#include "connectors/mongodb/source/catalog.h"
#include "connectors/mongodb/source/copy.h"
#include "connectors/mongodb/source/read.h"
#include "formats/bson/json.h"

namespace logwake::mongodb {
namespace {

// Below this many times the sample's size, `$sample` would read the whole collection too.
constexpr std::int64_t small_collection = 10;
constexpr std::int64_t min_run_documents = 50'000;
constexpr std::size_t max_filter_bytes = 2 << 20;  // A command holds 16 MB.

class CursorRun final : public DocumentRun {
 public:
  CursorRun(Client& client, SourceTable table, std::string_view verb, bson::Builder arguments)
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

class MongoStore final : public DocumentStore {
 public:
  using Runs = std::vector<std::unique_ptr<DocumentRun>>;

  explicit MongoStore(Url url) : client_{std::move(url)}, catalog_{list_collections(client_)} {}

  std::string name() const override { return client_.database(); }

  std::vector<std::string> collections() override {
    std::vector<std::string> names;
    for (const auto& collection : catalog_) names.push_back(collection.discovered.table.name.name);
    return names;
  }

  std::optional<std::int64_t> estimated_size(const std::string& collection) override {
    return look_at(collection).size;
  }

  Runs sample(const std::string& collection, std::int64_t size) override {
    const Known& known = look_at(collection);
    Runs runs;
    // To reach the end of a view, the server has to run all of it.
    if (!known.size) {
      runs.push_back(find(known, {"limit", size * small_collection}));
    } else if (*known.size <= size * small_collection) {
      runs.push_back(find(known, {}));
    } else {
      for (const int direction : {1, -1})
        runs.push_back(find(
            known, bson::Builder{"hint", bson::Builder{"$natural", direction}}.add("limit", (size + 3) / 4)));
      const auto pipeline =
          bson::Builder{}.push(bson::Builder{"$sample", bson::Builder{"size", (size + 1) / 2}});
      runs.push_back(std::make_unique<CursorRun>(
          client_, known.table, "aggregate",
          bson::Builder{"pipeline", pipeline.array()}.add("cursor", bson::Builder{})));
    }
    return runs;
  }

  Pushed judge(const std::string& collection, const Predicate& predicate) override {
    const Filter filter = translate(predicate, look_at(collection).terrain);
    if (filter.query.size() > max_filter_bytes) return Pushed::not_at_all;
    if (filter.exact) return Pushed::exact;
    return filter.takes_all() ? Pushed::not_at_all : Pushed::superset;
  }

  Runs read(const Retrieval& retrieval, int workers) override {
    const Known& known = look_at(retrieval.collection);
    const Filter filter = filter_for(retrieval);
    const auto parts = std::min<std::int64_t>(workers, known.size.value_or(0) / min_run_documents);
    Runs runs;
    if (parts < 2 || !can_split(known, retrieval, filter)) {
      runs.push_back(find(known, find_arguments(retrieval, filter)));
      return runs;
    }
    const auto bounds = id_bounds(client_, known.table, parts, 0);
    for (std::size_t i = 0; i <= bounds.size(); ++i) {
      auto arguments = find_arguments(retrieval, filter);
      add_id_range(arguments, i > 0 ? bounds[i - 1] : "", i < bounds.size() ? bounds[i] : "");
      runs.push_back(find(known, std::move(arguments)));
    }
    runs.push_back(find(
        known,
        find_arguments(retrieval, Filter::all_of({filter, Filter::on("_id", {"$eq", bson::MaxKey{}})}))));
    return runs;
  }

  std::optional<std::int64_t> count(const Retrieval& retrieval) override {
    CursorRun run{client_, look_at(retrieval.collection).table, "aggregate",
                  count_arguments(retrieval, filter_for(retrieval))};
    const bson::Document groups{run.next().value_or("")};
    if (groups.empty()) return 0;
    const auto group = groups.first().document();
    return group.flag("foreign") ? std::nullopt : std::optional{group.at("n").integer()};
  }

  Terms explain(const Retrieval& retrieval) override {
    const auto arguments = find_arguments(retrieval, filter_for(retrieval));
    Terms terms;
    for (const auto* name : {"filter", "projection", "collation", "limit"}) {
      const auto argument = arguments.view().find(name);
      auto& text = terms.emplace_back(name, argument ? "" : "none").second;
      if (argument) append_json(text, *argument, bson::JsonStyle::exact);
    }
    return terms;
  }

 private:
  struct Known {
    SourceTable table;
    std::optional<std::int64_t> size;
    IndexedPaths indexed;
    Terrain terrain;
  };

  const Collection* entry_of(const std::string& name) const {
    const auto found =
        std::ranges::find(catalog_, name, [](const auto& each) { return each.discovered.table.name.name; });
    return found == catalog_.end() ? nullptr : &*found;
  }

  const Known& look_at(const std::string& name) {
    const std::scoped_lock lock{mutex_};
    if (const auto found = known_.find(name); found != known_.end()) return found->second;
    const Collection& collection = *entry_of(name);
    Known known{.table = collection.discovered.table};
    if (!known.table.keyless)
      known.size = client_.run(client_.database(), {"count", name}).view().at("n").integer();
    // A view has the indexes of the collection behind it, as long as it computes no field.
    const Collection* base = &collection;
    while (!base->computes && entry_of(base->view_on) != nullptr) base = entry_of(base->view_on);
    known.indexed = indexed_paths(client_, base->discovered.table.name.name);
    known.terrain = {.collation = collection.collation, .flat = known.indexed.flat};
    return known_[name] = std::move(known);
  }

  Filter filter_for(const Retrieval& retrieval) {
    return translate(retrieval.filter, look_at(retrieval.collection).terrain);
  }

  // Ranges of ids take the index on `_id`, in its own collation, so the server could use no other.
  static bool can_split(const Known& known, const Retrieval& retrieval, const Filter& filter) {
    const auto is_indexed = [&](const Subject& subject) {
      return known.indexed.has_wildcard || known.indexed.all.contains(dotted(subject.path));
    };
    return !retrieval.limit && !filter.compares_bytes && !filter.takes_none() &&
           std::ranges::none_of(retrieval.filter.subjects(), is_indexed);
  }

  std::unique_ptr<DocumentRun> find(const Known& known, bson::Builder arguments) {
    return std::make_unique<CursorRun>(client_, known.table, "find", std::move(arguments));
  }

  Client client_;
  std::vector<Collection> catalog_;
  std::mutex mutex_;
  std::map<std::string, Known> known_;
};

}  // namespace

std::unique_ptr<DocumentStore> open_store(const std::string& url) {
  Url patient{url};
  if (patient.database().empty())
    throw Error{Remedy::reconfigure, "the MongoDB URL names no database",
                "name one, as in mongodb://HOST/shop"};
  // A filter that few documents pass can keep the server silent for as long as its scan takes.
  if (!absl::StrContainsIgnoreCase(url, "socketTimeoutMS="))
    patient.set_socket_timeout(std::chrono::hours{24});
  return std::make_unique<MongoStore>(std::move(patient));
}

}  // namespace logwake::mongodb
