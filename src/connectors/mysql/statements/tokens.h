#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/source_table.h"

namespace logwake::mysql {

struct Token {
  enum class Is : std::uint8_t { word, name, string, symbol };

  Is is = Is::symbol;
  std::string text;  // With its quotes and escapes undone.

  // Compares in any letter case. A quoted name is no keyword.
  bool matches(std::string_view keyword) const;
};

// The server and the parts of `sql_mode` that change how a statement is split into tokens.
struct SqlDialect {
  bool is_mariadb = false;
  bool backslash_escapes = true;
  bool ansi_quotes = false;     // "x" is a name, and not a string.
  bool bracket_quotes = false;  // [x] is a name.
};

// Leaves out comments, except those that the server runs.
std::vector<Token> tokenize(std::string_view sql, const SqlDialect& dialect = {});

// Tokens that are consumed from the front.
class TokenCursor {
 public:
  explicit TokenCursor(std::span<const Token> tokens) : rest_{tokens} {}

  bool empty() const { return rest_.empty(); }
  std::span<const Token> rest() const { return rest_; }
  // Gives an empty symbol at the end.
  const Token& next();

  // `phrase` is keywords or symbols with spaces between them.
  bool starts_with(std::string_view phrase) const { return TokenCursor{*this}.take(phrase); }
  bool take(std::string_view phrase);
  bool take_any(std::initializer_list<std::string_view> phrases);
  // Moves to just after the first occurrence of `phrase`, if there is one.
  bool skip_past(std::string_view phrase);
  bool contains(std::string_view phrase) const { return TokenCursor{*this}.skip_past(phrase); }
  bool contains_any(std::initializer_list<std::string_view> phrases) const;

  // What lies between the brackets that come next.
  TokenCursor take_bracketed();
  // Splits at the commas that are in no brackets.
  std::vector<TokenCursor> split() const;

 private:
  std::span<const Token> rest_;
};

// What a statement's meaning depends on, besides its text.
struct StatementContext {
  std::string_view database;
  SqlDialect dialect;
  bool empty_string_is_null = false;
  bool timestamps_are_required = false;  // A TIMESTAMP column is NOT NULL unless it says NULL.
  std::function<bool(const TableName&, const TableName&)> is_same_table = std::equal_to<>{};
};

}  // namespace logwake::mysql
