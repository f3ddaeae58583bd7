#include "cli/mcp/elicitation.hpp"

#include <algorithm>
#include <map>

#include <boost/json/serialize.hpp>
#include <fmt/core.h>

#include "base/sha256.hpp"
#include "gate/approvers.hpp"
#include "gate/grant_store.hpp"
#include "gate/json.hpp"

namespace stockade::cli::mcp {
namespace {

constexpr std::string_view question_key = "approval";

/// The field is required and has no default, so a host that accepts forms by itself approves nothing.
boost::json::object approval_form(const gate::Request& request) {
    boost::json::array choices{"no", "yes"};
    if (gate::can_be_remembered(request.report)) choices.emplace_back("always");
    boost::json::object schema{{"type", "object"}};
    schema["properties"].emplace_object()["answer"] =
        boost::json::object{{"type", "string"}, {"title", "Run it?"}, {"enum", choices}};
    schema["required"].emplace_array().emplace_back("answer");
    return {{"message", gate::render_request(request, gate::Palette{})}, {"requestedSchema", schema}};
}

gate::Answer answer_in(const boost::json::value& result) {
    const auto holds = [&result](std::string_view pointer, std::string_view text) {
        boost::json::error_code error;
        const boost::json::value* found = result.find_pointer(pointer, error);
        return found != nullptr && found->is_string() && std::string_view{found->get_string()} == text;
    };
    if (!holds("/action", "accept")) return gate::Answer::no;
    if (holds("/content/answer", "yes")) return gate::Answer::once;
    return holds("/content/answer", "always") ? gate::Answer::always : gate::Answer::no;
}

/// The order of the arguments does not count.
std::string call_digest(const rpc::Params& params) {
    std::map<std::string_view, const boost::json::value*> sorted;
    if (const boost::json::value* arguments = params.find("arguments")) {
        for (const auto& member : arguments->as_object()) sorted[member.key()] = &member.value();
    }
    boost::json::object canonical;
    for (const auto& member : sorted) canonical[member.first] = *member.second;
    return base::sha256(params.text("name") + boost::json::serialize(canonical));
}

}  // namespace

Elicitation::Elicitation(rpc::Call& call, Client client, OpenQuestions& questions)
    : call_{call}, client_{std::move(client)}, questions_{questions} {
    const rpc::Params params = call.params();
    if (!client_.is_stateless() || !params.has("requestState")) return;
    std::optional<OpenQuestion> question =
        questions.take(params.text("requestState"), call_digest(params), std::chrono::steady_clock::now());
    if (!question) {
        throw rpc::Error{rpc::Error::Code::invalid_params,
                         fmt::format("\"requestState\" is unknown, used, older than {} minutes or from another call; "
                                     "nothing ran. Repeat the call without it",
                                     OpenQuestions::lifetime.count())};
    }
    question_ = std::move(*question);
    const std::optional<rpc::Params> responses = params.object("inputResponses");
    if (const boost::json::value* result = responses ? responses->find(question_key) : nullptr) {
        answer_ = answer_in(*result);
    }
}

gate::Answer Elicitation::ask(const gate::Request& request) {
    if (!client_.can_ask_user) {
        throw base::Error{
            "it needs the user's approval, and this MCP client cannot ask for it (it has no elicitation). The user "
            "can run it themselves, or allow it in stockade's policy or with a flag of `stockade mcp`"};
    }
    if (!client_.is_stateless()) return answer_in(call_.ask("elicitation/create", {approval_form(request)}).body);

    std::string digest = base::sha256(boost::json::serialize(gate::to_json(request)));
    std::vector<std::string>& approved = question_.approved;
    if (std::find(approved.begin(), approved.end(), digest) != approved.end()) return gate::Answer::once;
    if (answer_ && digest == question_.asked) {
        if (*answer_ != gate::Answer::no) approved.push_back(std::move(digest));
        return *answer_;
    }
    question_.asked = std::move(digest);
    form_ = approval_form(request);
    throw gate::QuestionPassedOn{"the question went to the client, which has to repeat the call with the answer"};
}

std::optional<rpc::Body> Elicitation::input_required() {
    if (!form_) return std::nullopt;
    question_.call = call_digest(call_.params());
    rpc::Body result{{{"resultType", "input_required"},
                      {"requestState", questions_.add(question_, std::chrono::steady_clock::now())}}};
    result.members["inputRequests"].emplace_object()[question_key] =
        boost::json::object{{"method", "elicitation/create"}, {"params", *form_}};
    return result;
}

}  // namespace stockade::cli::mcp
