#include "connectors/postgres/sink/session.h"

namespace logwake::postgres {
namespace {

// A stage has no statistics, and its keys are always best looked up one by one. A change of type waits for
// readers and blocks new ones meanwhile, so it gives way after a while. A commit that is reported is kept.
constexpr auto settings = R"(
  SET enable_hashjoin = off;
  SET enable_mergejoin = off;
  SET lock_timeout = '10s';
  SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off')";

// Hosted servers grant the first in ways of their own, and Windows lacks the second, so trying is the only
// test. Catching a refusal on the server keeps it out of the server's log.
constexpr auto optional_settings = R"(
  DO $$ BEGIN SET session_replication_role = replica;
  EXCEPTION WHEN insufficient_privilege THEN NULL; END $$;
  DO $$ BEGIN SET client_connection_check_interval = '1s';
  EXCEPTION WHEN invalid_parameter_value THEN NULL; END $$)";

}  // namespace

Session::Session(const std::string& url) : Connection{url} {
  run(settings);
  run(optional_settings);
  is_replica = query("SHOW session_replication_role").text() == "replica";
}

}  // namespace logwake::postgres
