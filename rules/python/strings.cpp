#include "rules/python/strings.hpp"

#include <algorithm>
#include <string>

#include "base/text.hpp"

namespace stockade::rules::python {
namespace {

using Mark = Value::Mark;
using Then = FormatPiece::Then;

Value without_final_slashes(const Value& path) {
    const std::size_t last = path.encoded().find_last_not_of('/');
    return last == std::string_view::npos ? path : path.slice(0, last + 1);
}

Value last_component(const Value& path) {
    return path.slice(path.encoded().rfind('/') + 1);
}

Value with_wildcards(const Value& pattern) {
    Value active;
    std::size_t done = 0;
    const std::string& text = pattern.encoded();
    for (std::size_t at = text.find_first_of("*?["); at != std::string_view::npos;
         at = text.find_first_of("*?[", done)) {
        active += pattern.slice(done, at - done);
        active += Value{text[at] == '*' ? Mark::star : text[at] == '?' ? Mark::question : Mark::bracket};
        done = at + 1;
    }
    active += pattern.slice(done);
    return active.has_glob() ? active + Value{Mark::matched} : active;
}

}  // namespace

Value path_join(const Value& directory, const Value& name) {
    if (directory.empty() || name.encoded().starts_with('/')) return name;
    return directory.encoded().ends_with('/') ? directory + name : directory + Value{"/"} + name;
}

Value path_name(const Value& path) {
    Value name = last_component(without_final_slashes(path));
    if (name.has_open_gap() || name == "." || name == "..") return name.blurred();
    return name.has(Mark::subpath) ? any_name() : name;
}

std::vector<Value> path_parents(const Value& path) {
    const Value whole = without_final_slashes(path);
    const Value name = last_component(whole);
    if (name.has_open_gap()) return {name.blurred()};
    if (name == "." || name == "..") return {whole + Value{"/.."}};
    Value parent = without_final_slashes(whole.slice(0, whole.encoded().size() - name.encoded().size()));
    if (name.has(Mark::subpath)) return {parent, path_join(parent, Value{Mark::subpath})};
    return {parent};
}

Value without_suffix(const Value& path) {
    const Value name = last_component(path);
    const std::size_t dot = name.encoded().rfind('.');
    if (dot == std::string_view::npos || dot == 0 || name.has_open_gap()) return path;
    const Value stem = path.slice(0, path.encoded().size() - name.encoded().size() + dot);
    return name.slice(dot).has(Mark::matched) ? stem + Value{Mark::matched} : stem;
}

Value expand_user(const Value& path, const Value& home) {
    if (!path.encoded().starts_with('~')) return path;
    const std::size_t slash = std::min(path.encoded().find('/'), path.encoded().size());
    if (slash == 1) return home + path.slice(1);
    return (path.slice(1, slash - 1) == "root" ? Value{"/"} : Value{"/home/"}) + path.slice(1);
}

Value expand_variables(const Value& text, const Value& home) {
    const std::size_t dollar = text.encoded().find('$');
    if (dollar == std::string_view::npos) return text;
    const std::size_t end = std::min(text.encoded().find('/', dollar), text.encoded().size());
    const Value variable = text.slice(dollar, end - dollar);
    const Value rest = text.slice(end);
    if (base::contains(rest.encoded(), "$")) return text.slice(0, dollar) + text.blurred();
    return text.slice(0, dollar) + (variable == "$HOME" || variable == "${HOME}" ? home : text.blurred()) + rest;
}

Value any_name() {
    return Value{Mark::star} + Value{Mark::matched};
}

std::vector<Value> glob_matches(const Value& pattern) {
    const std::string& text = pattern.encoded();
    const std::size_t at = text.starts_with("**") ? 0 : text.find("/**");
    if (at == std::string_view::npos) return {with_wildcards(pattern)};
    const std::size_t stars = text.find("**", at);
    const std::size_t after = text.rfind("**") + 2;
    if (after < text.size() && text[after] != '/') return {with_wildcards(pattern)};
    const Value directory = pattern.slice(0, stars);
    const Value below = directory + Value{Mark::subpath} + pattern.slice(after);
    if (after == text.size()) return {with_wildcards(below)};
    return {with_wildcards(directory + pattern.slice(after + 1)), with_wildcards(below)};
}

std::vector<Value> split_words(const Value& text) {
    std::vector<Value> words;
    for (const std::string_view word : base::split(text.encoded(), " \t\n\r\f\v")) {
        words.push_back(Value::from_encoded(std::string{word}));
    }
    return words;
}

std::vector<FormatPiece> percent_pieces(const Value& format) {
    const std::string_view text = format.encoded();
    std::vector<FormatPiece> pieces;
    std::size_t done = 0;
    for (std::size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%', done)) {
        FormatPiece piece{format.slice(done, at - done)};
        std::size_t flags = at + 1;
        if (text.substr(flags).starts_with('(')) {
            flags = std::min(text.find(')', at), text.size() - 1) + 1;
            piece.key = text.substr(at + 2, std::max(flags, at + 3) - at - 3);
        }
        const std::size_t letter = text.find_first_not_of("#0123456789-+ .", flags);
        if (letter == std::string_view::npos || text[letter] == '\0' || text[letter] == '*')
            return {{format.blurred()}};
        if (text[letter] == '%') {
            piece.text += Value{"%"};
        } else {
            const bool is_plain = letter == flags && base::contains("sdi", text.substr(letter, 1));
            piece.then = is_plain ? Then::argument : Then::gap;
        }
        pieces.push_back(std::move(piece));
        done = letter + 1;
    }
    pieces.push_back({format.slice(done)});
    return pieces;
}

std::vector<FormatPiece> brace_pieces(const Value& format) {
    const std::string_view text = format.encoded();
    std::vector<FormatPiece> pieces;
    std::size_t done = 0;
    for (std::size_t at = text.find_first_of("{}"); at != std::string_view::npos; at = text.find_first_of("{}", done)) {
        if (text.substr(at + 1).starts_with(text[at])) {
            pieces.push_back({format.slice(done, at + 1 - done)});
            done = at + 2;
            continue;
        }
        const std::size_t close = text.find_first_of("{}", at + 1);
        if (text[at] == '}' || close == std::string_view::npos || text[close] == '{') return {{format.blurred()}};
        const std::string_view field = text.substr(at + 1, close - at - 1);
        const std::size_t key_end = field.find_first_of(".[!:");
        pieces.push_back({format.slice(done, at - done), key_end == std::string_view::npos ? Then::argument : Then::gap,
                          field.substr(0, key_end)});
        done = close + 1;
    }
    pieces.push_back({format.slice(done)});
    return pieces;
}

}  // namespace stockade::rules::python
