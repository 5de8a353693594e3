#include "connectors/postgres/connector.h"

#include "connectors/postgres/connection.h"
#include "connectors/postgres/sink/sink.h"
#include "connectors/postgres/source/position.h"
#include "connectors/postgres/source/source.h"

namespace logwake::postgres {
namespace {

constexpr auto publication_option = "publication";

class PostgresSourceConnector final : public SourceConnector {
 public:
  PostgresSourceConnector() : SourceConnector{{"postgresql", "postgres"}, {"postgresql://"}} {}

  ConfigValue::Handlers keys(Config& config) override {
    return {{"publication", [&config](const ConfigValue& value) {
               config.settings.source_options[publication_option] = value.name();
             }}};
  }

  void require_unused(const Config& config) const override {
    const auto& options = config.settings.source_options;
    if (options.contains(publication_option) && !options.at(publication_option).empty())
      throw Error{Remedy::reconfigure, "only PostgreSQL has publications", "remove source.publication"};
  }

  OpenedSource open(Config& config) override {
    auto& settings = config.settings;
    auto& publication = settings.source_options[publication_option];
    if (publication.empty()) publication = config.stored_options[publication_option];
    const auto url = server_url(config.source_url, "source");
    const auto database = database_of(url);
    config.name_if_unnamed(database);
    config.format.debezium.source = {
        .flavour_of = [](const SourceSchema* /*table*/) { return debezium::Flavour::postgres; },
        .database = database,
        .place_of =
            [](std::string_view position) {
              return debezium::PositionParts{.number =
                                                 static_cast<std::int64_t>(WalPosition::parse(position).lsn)};
            }};
    return source_factory({.login = {.url = url, .password = config.source_password.take()},
                           .capture = {.follows_log = !settings.snapshot,
                                       .publication = publication,
                                       .owns_publication = publication.empty(),
                                       .selection = settings.selection},
                           .temporary = config.sink_url == "-" && !config.state_file,
                           .has_start = settings.start_at.has_value()});
  }
};

class PostgresSinkConnector final : public SinkConnector {
 public:
  PostgresSinkConnector() : SinkConnector{{"postgresql", "postgres"}, {"postgresql://"}} {}

  SinkFactory open(Config& config) override {
    return
        [login = Login{.url = server_url(config.sink_url, "sink"), .password = config.sink_password.take()}](
            const std::string& pipeline, const TableName& /*topic*/) { return make_sink(login, pipeline); };
  }
};

}  // namespace

std::unique_ptr<SourceConnector> source_connector() { return std::make_unique<PostgresSourceConnector>(); }
std::unique_ptr<SinkConnector> sink_connector() { return std::make_unique<PostgresSinkConnector>(); }

}  // namespace logwake::postgres
