#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include <mongoc/mongoc.h>

#include "core/owned.h"
#include "core/pool.h"
#include "formats/bson/builder.h"

namespace logwake::mongodb {

class Url {
 public:
  explicit Url(const std::string& text);

  std::string database() const;
  std::chrono::milliseconds socket_timeout() const;
  void set_socket_timeout(std::chrono::milliseconds timeout);
  const mongoc_uri_t* get() const { return uri_.get(); }

 private:
  Owned<mongoc_uri_t, mongoc_uri_destroy> uri_;
};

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

// Which member answers: the primary, or the one that the URL's read preference picks.
enum class Member : std::uint8_t { primary, preferred };

// The latest signed cluster time. A member waits for a position only once it has heard of that time.
class Gossip {
 public:
  void hear(bson::Document reply);
  void tell(mongoc_client_session_t* session);

 private:
  std::mutex mutex_;
  std::uint64_t time_ = 0;
  bson::Builder signed_time_;
};

// A driver client and a session, for one thread at a time. Unlike the driver's own pool it starts no
// monitor threads, which would take up to half a second to end.
class Connection {
 public:
  Connection(const Url& url, Gossip& gossip);

  std::uint32_t select(Member member);
  Reply run(std::uint32_t server, const std::string& database, const bson::Builder& command);
  bool reusable() const { return !broken_; }

 private:
  Owned<mongoc_client_t, mongoc_client_destroy> client_;
  Owned<mongoc_client_session_t, mongoc_client_session_destroy> session_;
  Gossip* gossip_;
  bool broken_ = false;
};

class Client {
 public:
  explicit Client(Url url);

  const std::string& database() const { return database_; }
  std::string first_host() const;
  Pool<Connection>::Lease connection() { return pool_.lease(); }

  // On the primary.
  Reply run(const std::string& database, const bson::Builder& command);

 private:
  Url url_;
  std::string database_;
  Gossip gossip_;
  Pool<Connection> pool_;
};

}  // namespace logwake::mongodb
