#include "rules/shell/fields.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "rules/pattern.hpp"

namespace stockade::rules::shell {
namespace {

using Mark = Value::Mark;

// No UTF-8 text holds this byte.
constexpr char disguised_nul = '\xF5';
// Set on a mark's second byte, since bash gives some control characters a meaning.
constexpr char disguise_bit = '\x80';

char flipped(char byte) {
    return static_cast<char>(byte ^ disguise_bit);
}

bool is_mark(char byte) {
    const auto mark = static_cast<Mark>(byte);
    return (mark >= Mark::anything && mark <= Mark::several) || (mark >= Mark::star && mark <= Mark::bracket);
}

}  // namespace

void Fields::add_quoted(const Value& text) {
    word_ += text;
    is_begun_ = true;
    after_blank_ = false;
}

void Fields::add_unquoted(const Value& text) {
    if (text.empty()) return;
    if (!separators_.is_known()) return add_quoted(text.blurred() + Value{Mark::several});
    const std::string& encoded = text.encoded();
    const auto find_separator = [&](std::size_t at) {
        while (at < encoded.size() && separators_.encoded().find(encoded[at]) == std::string::npos) {
            at += encoded[at] == '\0' ? 2 : 1;
        }
        return std::min(at, encoded.size());
    };
    for (std::size_t at = 0; at < encoded.size();) {
        const std::size_t end = find_separator(at);
        if (end > at) {
            Value piece = as_glob(std::string_view{encoded}.substr(at, end - at));
            add_quoted(piece.has_open_gap() ? piece + Value{Mark::several} : piece);
        }
        if (end == encoded.size()) break;
        if (base::contains(" \t\n", {&encoded[end], 1})) {
            after_blank_ = after_blank_ || is_begun_;
        } else {
            is_begun_ = !std::exchange(after_blank_, false);
        }
        end_word();
        at = end + 1;
    }
}

void Fields::end_word() {
    if (std::exchange(is_begun_, false)) words_.push_back(std::exchange(word_, {}));
}

std::vector<Value> Fields::finish() && {
    end_word();
    return std::move(words_);
}

std::string disguise_marks(const Value& code) {
    std::string text = code.has_gap() ? code.encoded() : code.filled("");
    for (std::size_t at = text.find('\0'); at != std::string::npos; at = text.find('\0', at + 1)) {
        text.replace(at, 2, {disguised_nul, flipped(text[at + 1])});
    }
    return text;
}

Value restore_marks(std::string_view literal) {
    std::string encoded{literal.substr(0, literal.find('\0'))};
    for (std::size_t at = encoded.find(disguised_nul); at != std::string::npos;
         at = encoded.find(disguised_nul, at + 1)) {
        if (is_mark(flipped(encoded[at + 1]))) encoded.replace(at, 2, {'\0', flipped(encoded[at + 1])});
    }
    return Value::from_encoded(std::move(encoded));
}

}  // namespace stockade::rules::shell
