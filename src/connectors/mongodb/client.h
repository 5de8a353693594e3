#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include <mongoc/mongoc.h>

#include "base/owned_handle.h"
#include "base/pool.h"
#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/url.h"
#include "formats/bson/builder.h"
#include "model/source_table.h"

namespace logwake::mongodb {

class Reply {
 public:
  bson::Document view() const { return bson::Document{storage_->bson}; }
  bson_t* get() const { return &storage_->bson; }

 private:
  // The driver fills in a bson_t that it does not own, and that must not move.
  struct Storage {
    Storage() { bson_init(&bson); }
    Storage(const Storage&) = delete;
    Storage& operator=(const Storage&) = delete;
    ~Storage() { bson_destroy(&bson); }
    bson_t bson;
  };
  std::unique_ptr<Storage> storage_ = std::make_unique<Storage>();
};

// The documents of a reply that opens a cursor.
inline bson::Document first_batch(const Reply& reply) {
  return reply.view().child("cursor").child("firstBatch");
}

// Makes a `find` answer with at most `limit` documents, and leave no cursor open.
inline bson::Builder in_one_batch(const bson::Builder& find, int limit) {
  return bson::Builder{find.view()}.add("limit", limit).add("batchSize", limit).add("singleBatch", true);
}

inline bson::Builder aggregate_arguments(const bson::Builder& pipeline) {
  return bson::Builder{"pipeline", pipeline.array()}.add("cursor", bson::Builder{});
}

// An expression such as {$gt: ["$field", value]}. Unlike the query operators, which stay within one BSON
// type, it follows the order of a sort.
bson::Builder comparison(std::string_view operation, const std::string& field, const bson::Element& value);

// Which member answers: the primary, or the one that the URL's read preference picks.
enum class ReadFrom : std::uint8_t { primary, preferred };

// The latest signed cluster time, which every session passes on. A member waits for a position only once it
// has heard of that time.
class ClusterTimeGossip {
 public:
  void record_from(bson::Document reply);
  void apply_to(mongoc_client_session_t* session);

 private:
  std::mutex mutex_;
  std::uint64_t time_ = 0;
  bson::Builder signed_time_;
};

// A driver client and a session, for one thread at a time. Unlike the driver's own pool it starts no
// monitor threads, which would take up to half a second to end.
class Connection {
 public:
  Connection(Url url, ClusterTimeGossip& gossip);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  std::uint32_t select(ReadFrom member);
  Reply run(std::uint32_t server, const std::string& database, const bson::Builder& command);

  // Runs on the primary, or where the open transaction is.
  Reply run(const std::string& database, const bson::Builder& command);

  // The commands that `work` runs commit together, with a majority, or else it throws.
  void transact(const std::function<void()>& work);

  bson::Document session_id() const {
    return bson::Document{*mongoc_client_session_get_lsid(session_.get())};
  }
  bool reusable() const { return !broken_ && !watch_.was_cut(); }

 private:
  struct Unasked {};  // For the connection that asks about another one, and is not asked about itself.
  Connection(Url url, ClusterTimeGossip& gossip, std::set<std::string> unreachable, Unasked /*tag*/);

  static mongoc_stream_t* open_socket(const mongoc_uri_t* uri, const mongoc_host_list_t* host,
                                      void* connection, bson_error_t* error);
  std::string process_of(std::uint32_t server) const;
  SocketWatch::Answer ask_about(const std::string& process, const bson::Builder& session);
  void watch_server(std::uint32_t server);
  CommandError failure(bson_error_t error, bson::Document reply) const;

  Url url_;
  SocketWatch watch_;
  std::optional<std::uint32_t> watched_server_;
  bool is_asked_about_ = false;
  bool is_closing_ = false;
  std::set<std::string> unreachable_;  // Hosts. The one that asks does not wait for them again.
  Owned<mongoc_client_t, mongoc_client_destroy> client_;
  Owned<mongoc_client_session_t, mongoc_client_session_destroy> session_;
  ClusterTimeGossip* gossip_;
  std::optional<std::uint32_t> transacting_on_;
  bool broken_ = false;
};

class Client {
 public:
  explicit Client(Url url);

  std::string database() const { return url_.database(); }  // Empty if the URL names none.
  const Url& url() const { return url_; }
  bool is_router();

  // An id that is equal for two clients of one running deployment.
  std::string instance();
  std::string first_host() const { return url_.first_host(); }
  Pool<Connection>::Lease connection() { return pool_.lease(); }

  // Runs on the primary.
  Reply run(const std::string& database, const bson::Builder& command);

  // Empty if the server refuses the command for good, as when the account lacks a privilege.
  std::optional<Reply> run_if_allowed(const std::string& database, const bson::Builder& command);
  Reply hello() { return run("admin", {"hello", 1}); }
  // From the collection's metadata, with no scan.
  std::int64_t estimated_count(const TableName& table) {
    return run(table.space, {"count", table.name}).view().at("n").integer();
  }

 private:
  Url url_;
  ClusterTimeGossip gossip_;
  std::mutex mutex_;
  std::optional<bool> is_router_;
  Pool<Connection> pool_;
};

}  // namespace logwake::mongodb
