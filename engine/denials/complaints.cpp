#include "engine/denials/complaints.hpp"

#include <array>
#include <cctype>
#include <optional>

#include "base/text.hpp"
#include "rules/judge/network.hpp"

namespace stockade::engine {
namespace {

using Cause = Complaint::Cause;
using Intent = Complaint::Intent;
using Lines = std::span<const std::string_view>;

constexpr std::size_t max_output = 32 << 10;
constexpr std::size_t max_line = 2048;
constexpr std::size_t max_complaints = 32;
constexpr std::size_t max_subjects = 6;

struct Wording {
    Cause cause;
    std::string_view phrases;  ///< In lower case, joined by `|`.
};

constexpr auto wordings = std::to_array<Wording>({
    {Cause::read_only, "read-only file system|erofs:|resource busy|ebusy:"},
    {Cause::forbidden, "permission denied|eacces|operation not permitted|accessdeniedexception"},
    {Cause::no_network,
     "could not resolve host|couldn't resolve host|name resolution|eai_again| enotfound|name or service not known|"
     "network is unreachable|enetunreach|unable to resolve host|unknownhostexception|dial tcp: lookup"},
    {Cause::refused_port, "connection refused|econnrefused|failed to connect to"},
    {Cause::missing,
     "no such file|enoent|does not exist|directory nonexistent|cannot find module|nosuchfileexception|"
     "/': not a directory"},
    {Cause::no_system_call, "function not implemented|enosys"},
});

bool holds_any(std::string_view text, std::string_view phrases) {
    const std::vector<std::string_view> all = base::split(phrases, "|");
    return std::any_of(all.begin(), all.end(),
                       [text](std::string_view phrase) { return base::contains(text, phrase); });
}

/// Colours would end up inside paths.
std::string without_colours(std::string_view text) {
    std::string plain;
    while (!text.empty()) {
        const std::size_t escape = std::min(text.find("\x1b["), text.size());
        plain += text.substr(0, escape);
        text.remove_prefix(std::min(text.find_first_not_of("0123456789;", escape + 2), text.size() - 1) + 1);
    }
    return plain;
}

/// Quoted text first, then the pieces between colons, as in "cat: a b.txt: No such file", then single words.
std::vector<std::string> paths_in(std::string_view line) {
    std::vector<std::string> paths;
    for (const auto& [open, close] : {std::pair{"'", "'"}, {"\"", "\""}, {"‘", "’"}, {"`", "`"}}) {
        for (std::size_t at = line.find(open); at != std::string_view::npos; at = line.find(open, at)) {
            const std::size_t start = at + std::string_view{open}.size();
            // An apostrophe, as in "can't".
            const bool opens = at == 0 || std::isalpha(line[at - 1] & 0xFF) == 0;
            const std::size_t end = opens ? line.find(close, start) : std::string_view::npos;
            if (end != std::string_view::npos) paths.emplace_back(line.substr(start, end - start));
            at = end == std::string_view::npos ? start : end + 1;
        }
    }
    if (!paths.empty()) return paths;
    const std::vector<std::string_view> pieces = base::split(line, ":");
    // The first piece is the program's own name.
    for (std::size_t i = pieces.size() > 2 ? 1 : 0; i < pieces.size(); ++i) {
        const std::string_view piece = base::trim(pieces[i]);
        const bool stands_alone =
            piece.starts_with('/') || (i + 2 == pieces.size() && i > 0 && !base::contains(piece, " "));
        if (stands_alone) paths.emplace_back(piece.substr(0, piece.find(" (")));
        for (const std::string_view word : base::split(piece, " ,()")) {
            if (!stands_alone && base::contains(word, "/")) paths.emplace_back(word);
        }
    }
    return paths;
}

/// Python's message is the same for reading and writing, but its traceback shows the call.
Intent intent_of(std::string_view line, Lines before) {
    if (holds_any(line, "remove|unlink|rmdir")) return Intent::remove;
    if (holds_any(line, "create|writ|touch|mkdir|rename|cannot move|output file|lock|tee:")) return Intent::write;
    if (holds_any(line,
                  "for reading|cannot access|cannot stat|cannot read|can't read|can't open file|cannot find|scandir|"
                  "cd:|cat:|grep:|head:|wc:|find:|diff:|does not exist|cannot change to|requirements file")) {
        return Intent::read;
    }
    // Nothing but the path: a compiler's source, or a script. A failed redirection would have a line number.
    if (line.starts_with("bash: : ") || holds_any(line, "error: : ")) return Intent::read;
    for (const std::string_view source : before.last(std::min<std::size_t>(before.size(), 2))) {
        if (holds_any(source, "'w|\"w|'a'|\"a\"|'x|\"x|write|mkdir|makedirs")) return Intent::write;
        if (holds_any(source, "open(|read|load|listdir") && !base::contains(source, "mode")) return Intent::read;
    }
    return Intent::unclear;
}

std::optional<std::string> host_in(std::string_view line) {
    for (const std::string_view marker :
         {"://", "host='", "host: ", "hostname ", "host address ‘", "EAI_AGAIN ", "ENOTFOUND ", "ENETUNREACH ",
          "Exception: ", "lookup ", "resolving '", "connect to "}) {
        const std::size_t at = line.find(marker);
        if (at == std::string_view::npos) continue;
        const std::string_view rest = line.substr(at + marker.size());
        const std::string_view address = rest.substr(0, rest.find_first_of(" '\",)/\xE2"));
        const rules::Endpoint endpoint = rules::endpoint_of(rules::Value{address});
        if (endpoint.host)
            return endpoint.port == 0 ? *endpoint.host : *endpoint.host + ':' + std::to_string(endpoint.port);
    }
    return std::nullopt;
}

std::vector<std::string> local_ports_in(std::string_view line) {
    std::vector<std::string> ports;
    if (!holds_any(line, "localhost|127.0.0.1|::1")) return ports;
    for (const std::string_view word : base::split(line, " :=,'\"()")) {
        if (base::is_number(word) && word.size() > 1 && word.size() <= 5) ports.emplace_back(word);
    }
    return ports;
}

}  // namespace

std::vector<Complaint> find_complaints(std::string_view output) {
    const std::string text = without_colours(output.substr(output.size() - std::min(output.size(), max_output)));
    const std::vector<std::string_view> lines = base::split(text, "\r\n");
    std::vector<Complaint> complaints;
    for (std::size_t index = lines.size(); index-- > 0 && complaints.size() < max_complaints;) {
        const std::string_view line = lines[index].substr(0, max_line);
        const std::string lower = base::to_lower(line);
        const auto* wording = std::find_if(wordings.begin(), wordings.end(),
                                           [&lower](const Wording& each) { return holds_any(lower, each.phrases); });
        if (wording == wordings.end()) continue;

        Complaint complaint{wording->cause};
        if (complaint.cause == Cause::no_network) {
            if (std::optional<std::string> host = host_in(line)) complaint.subjects = {std::move(*host)};
        } else if (complaint.cause == Cause::refused_port) {
            complaint.subjects = local_ports_in(line);
        } else if (complaint.cause != Cause::no_system_call) {
            complaint.subjects = paths_in(line);
            std::string wording_alone = lower;
            for (const std::string& path : complaint.subjects) {
                if (const std::size_t at = wording_alone.find(base::to_lower(path)); at != std::string::npos)
                    wording_alone.erase(at, path.size());
            }
            complaint.intent = intent_of(wording_alone, Lines{lines}.first(index));
            if (complaint.cause == Cause::read_only && complaint.intent != Intent::remove)
                complaint.intent = Intent::write;
        }
        complaint.subjects.resize(std::min(complaint.subjects.size(), max_subjects));
        complaints.push_back(std::move(complaint));
    }
    return complaints;
}

}  // namespace stockade::engine
