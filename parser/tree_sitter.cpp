#include "parser/tree_sitter.hpp"

#include <cstdint>

#include "base/error.hpp"

extern "C" {
const TSLanguage* tree_sitter_bash();
const TSLanguage* tree_sitter_python();
}

namespace stockade::parser {
namespace {

constexpr std::chrono::seconds time_limit{8};

/// The progress callback counts parser steps, and one token can be slow, so the clock is also read between pieces.
constexpr std::size_t piece_size = 4096;

struct Input {
    std::string_view text;
    Deadline deadline;
    bool late = false;

    bool is_late() {
        late = late || std::chrono::steady_clock::now() >= deadline;
        return late;
    }
};

const char* read_piece(void* payload, std::uint32_t offset, TSPoint /*position*/, std::uint32_t* size) {
    auto& input = *static_cast<Input*>(payload);
    *size = 0;
    if (offset >= input.text.size() || input.is_late()) return "";
    const std::string_view piece = input.text.substr(offset, piece_size);
    *size = static_cast<std::uint32_t>(piece.size());
    return piece.data();
}

bool should_stop(TSParseState* state) {
    return static_cast<Input*>(state->payload)->is_late();
}

/// A parser keeps its stacks and pools between inputs, so each thread has one for each grammar that it uses.
TSParser* parser_for(Grammar grammar) {
    struct Delete {
        void operator()(TSParser* parser) const { ts_parser_delete(parser); }
    };
    using Parser = std::unique_ptr<TSParser, Delete>;
    thread_local Parser bash;
    thread_local Parser python;

    Parser& parser = grammar == Grammar::bash ? bash : python;
    if (!parser) {
        Parser fresh{ts_parser_new()};
        const TSLanguage* language = grammar == Grammar::bash ? tree_sitter_bash() : tree_sitter_python();
        if (!ts_parser_set_language(fresh.get(), language)) {
            throw base::Error{"this build's tree-sitter grammar does not match its runtime"};
        }
        parser = std::move(fresh);
    }
    return parser.get();
}

}  // namespace

Deadline start_deadline() {
    return std::chrono::steady_clock::now() + time_limit;
}

std::optional<Tree> Tree::parse(Grammar grammar, std::string_view text, Deadline deadline) {
    TSParser* parser = parser_for(grammar);
    Input input{text, deadline};
    Tree tree{ts_parser_parse_with_options(parser, nullptr, TSInput{&input, read_piece, TSInputEncodingUTF8, nullptr},
                                           TSParseOptions{&input, should_stop})};
    // A late tree describes only the text that was served.
    if (tree.tree_ && !input.late) return tree;
    ts_parser_reset(parser);
    return std::nullopt;
}

std::string_view Cursor::field() const {
    const char* name = ts_tree_cursor_current_field_name(&cursor_);
    return name != nullptr ? name : "";
}

}  // namespace stockade::parser
