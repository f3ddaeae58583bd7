#pragma once

#include <span>
#include <string>
#include <string_view>

#include "gate/gate.hpp"

namespace boost::json {
class array;
class object;
}  // namespace boost::json

/// The public JSON shapes. Their strings hold the user's bytes as they are, until `json_line` prints them.
namespace stockade::gate {

struct RememberedGrant;

/// The "schema" of everything that is printed.
constexpr int json_schema = 1;

std::string_view name_of(rules::Grant::Kind kind);

/// An explained report also says where each effect came from, and which policy lines decided.
enum class Detail { brief, explained };

/// `code` is the text that the report's spans point into.
boost::json::object to_json(const rules::Report& report, std::string_view code, Detail detail = Detail::brief);
boost::json::object to_json(const Request& request);
boost::json::object to_json(const RememberedGrant& entry);
boost::json::array to_json(std::span<const rules::Grant> grants);
boost::json::array to_json(std::span<const std::string> texts);

/// One line, with its newline. Bytes that are not UTF-8 become U+FFFD.
std::string json_line(const boost::json::object& object);

}  // namespace stockade::gate
