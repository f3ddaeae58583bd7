#include <netinet/in.h>

#include <array>
#include <cstdio>
#include <thread>

#include <fmt/core.h>

#include "base/text.hpp"
#include "executor/descriptors.hpp"
#include "executor/proxy/ports.hpp"
#include "scene.hpp"
#include "support/catch.hpp"

namespace stockade::executor {
namespace {

using namespace std::chrono_literals;

struct Row {
    std::string script, expected;
};

/// A sandbox in which api.test and other.test are the servers of proxy_servers.py. Scripts find their ports in $WEB,
/// $SECURE and $GREETER; `raw` sends its argument to the proxy, and prints the answer.
class NetworkScene : public Scene {
public:
    NetworkScene() {
        FdPair link = make_socket_pair();
        servers_ = in_child([&] {
            ::dup2(link.theirs.get(), STDIN_FILENO);
            ::dup2(link.theirs.get(), STDOUT_FILENO);
            return ::execl("/usr/bin/python3", "/usr/bin/python3", STOCKADE_PROXY_SERVERS, workspace.c_str(), nullptr);
        });
        link.theirs.reset();
        lifeline_ = std::move(link.ours);
        std::string ports;
        for (char byte = 0; ::read(lifeline_.get(), &byte, 1) == 1 && byte != '\n';) ports += byte;
        REQUIRE(std::sscanf(ports.c_str(), "%hu %hu %hu %hu", &web, &secure, &greeter, &upstream) == 4);
        network.resolve = {{"api.test", "127.0.0.1"}, {"other.test", "127.0.0.1"}, {"third.test", "127.0.0.1"}};
        network.allow = {"api.test"};
        spec.limits.timeout = 60s;
    }
    NetworkScene(const NetworkScene&) = delete;
    NetworkScene& operator=(const NetworkScene&) = delete;
    ~NetworkScene() {
        lifeline_.reset();
        exit_code_of(servers_);
    }

    [[nodiscard]] Result attempt(const std::string& script) const {
        constexpr std::string_view functions = R"(
            raw() { exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}; printf "$1" >&3; cat <&3; }
            curl() { command curl -sS "$@"; })";
        return run(fmt::format("exec 2>&1 </dev/null; WEB={} SECURE={} GREETER={}; {}\n{}", web, secure, greeter,
                               functions, script));
    }

    void check(std::initializer_list<Row> rows) const {
        for (const Row& row : rows) {
            CAPTURE(row.script);
            CHECK_THAT(attempt(row.script).out, mentions(row.expected));
        }
    }

    [[nodiscard]] std::string log() const { return base::read_file(workspace + "/log", 1 << 20); }

    void add_credential(const std::string& host) {
        network.credentials.push_back({host, "Authorization", "Bearer s3cr3t-t0ken", "s3cr3t-t0ken", "stand-in"});
        network.callers_environment["SSL_CERT_FILE"] = workspace + "/certificate.pem";
    }

    Network& network = spec.network;
    std::uint16_t web = 0, secure = 0, greeter = 0, upstream = 0;

private:
    pid_t servers_ = 0;
    base::Fd lifeline_;
};

std::uint16_t free_port() {
    const std::vector<base::Fd> listeners = proxy::listen_on_loopback(0, "test");
    sockaddr_in address{};
    socklen_t size = sizeof address;
    ::getsockname(listeners.front().get(), reinterpret_cast<sockaddr*>(&address), &size);
    return ntohs(address.sin_port);
}

/// Sends `text` and its end to a port of loopback, and gives the answer.
std::string converse(std::uint16_t port, std::string_view text) {
    const base::Fd socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    const sockaddr_storage address = proxy::loopback_addresses().front().with_port(port);
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) return {};
    ::send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL);
    ::shutdown(socket.get(), SHUT_WR);
    std::array<char, 64> answer{};
    ::recv(socket.get(), answer.data(), answer.size() - 1, MSG_WAITALL);
    return answer.data();
}

TEST_CASE("without a grant there is no proxy", "[proxy]") {
    CHECK(Scene{}.run("echo \"[$http_proxy$STOCKADE_CONNECT]\"; ls /dev | grep stockade").out == "[]\n");
}

TEST_CASE("a granted host is reached in every way", "[proxy]") {
    NetworkScene{}.check({
        {"curl http://API.test.:$WEB/", "pong"},
        {"curl --proxytunnel http://api.test:$WEB/", "pong"},
        {"curl -x socks5h://${http_proxy#*//} http://api.test:$WEB/", "pong"},
        {"curl --cacert certificate.pem https://api.test:$SECURE/", "pong"},
        {"curl http://api.test:$WEB/{chunked,last,a,unframed,b}", "pongpongpongpongpong"},
        {"curl -w '%{num_connects} ' http://api.test:$WEB/chunked http://api.test:$WEB/a", "pong1 pong0 "},
        {"curl -0 http://api.test:$WEB/chunked", "pong"},
        {"seq 500000 >big; curl --data-binary @big http://api.test:$WEB/ | cmp - big && echo same", "same"},
        {"seq 500000 | curl -X POST -T - http://api.test:$WEB/ | cmp - big && echo same", "same"},
        {"echo half closed | $STOCKADE_CONNECT api.test $GREETER", "hello\nHALF CLOSED\n"},
        {"{ until [ -s first ]; do sleep 0.01; done; } | $STOCKADE_CONNECT api.test $GREETER >first; cat first",
         "hello"},
        {R"x(printf "GET http://api.test:$WEB/ HTTP/1.1\r\nHost: api.test\r\nConnection: upgrade\r\n"\
"Upgrade: websocket\r\n\r\nframes" | /usr/bin/python3 -c "
import socket, sys
s = socket.create_connection(('127.0.0.1', ${http_proxy##*:}))
s.sendall(sys.stdin.buffer.read()); s.shutdown(socket.SHUT_WR); print(s.makefile().read())")x",
         "Upgrade: websocket\n\nFRAMES"},
        {"curl -Z --parallel-max 300 --parallel-immediate -H 'Connection: close' \"http://api.test:$WEB/[1-300]\" "
         "--no-progress-meter | grep -o pong | wc -l",
         "300"},
    });
}

TEST_CASE("what is not granted is refused, and never arrives", "[proxy]") {
    NetworkScene scene;
    scene.network.allow = {fmt::format("api.test:{}", scene.web), fmt::format("api.test:{}", scene.secure)};
    scene.check({
        {"curl -i http://other.test:$WEB/", "403 Forbidden"},
        {"curl --proxytunnel http://other.test:$WEB/", "403"},
        {"curl -x socks5h://${http_proxy#*//} http://other.test:$WEB/", "(2)"},
        {"$STOCKADE_CONNECT api.test $GREETER; echo $?", "the host is not granted\n1"},
        {"curl http://127.0.0.1:$WEB/", "Failed to connect"},
        {"curl --noproxy '' http://127.1:$WEB/", "the host is not granted"},
        {"curl -H 'Host: other.test' http://api.test:$WEB/", "names another host"},
        {R"x(raw "POST http://api.test:$WEB/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n")x",
         "400 Bad Request"},
        {R"x(raw "GET http://api.test:$WEB/ HTTP/1.1\r\nX: $(printf %070000d 0)")x", "too long"},
        {"curl -k --connect-to other.test:$SECURE:api.test:$SECURE https://other.test:$SECURE/", "access denied"},
    });
    CHECK(scene.log().empty());

    const Result result = scene.attempt("curl http://api.test:$WEB/kept http://other.test:$WEB/{a,b}");
    CHECK(scene.log() == "/kept -\n");
    REQUIRE(result.refusals.size() == 1);
    CHECK(result.refusals[0].grant == fmt::format("other.test:{}", scene.web));
    CHECK(scene.attempt("curl \"http://other.test:[1-150]/\"").refusals.size() == 100);
}

TEST_CASE("a granted port of localhost appears inside", "[proxy]") {
    NetworkScene scene;
    scene.network.allow = {fmt::format("localhost:{}", scene.web), fmt::format("localhost:{}", scene.greeter)};
    scene.check({{"curl http://127.0.0.1:$WEB/", "pong"},
                 {"curl http://localhost:$WEB/", "pong"},
                 {"curl -k https://127.0.0.1:$SECURE/", "Failed to connect"}});
    if (proxy::listen_on_loopback(0, "test").size() > 1) scene.check({{"curl \"http://[::1]:$WEB/\"", "pong"}});

    CHECK(scene.attempt("exec 3<>/dev/tcp/127.0.0.1/$GREETER; read <&3; printf %05000d 0 >&3").exit_code == 0);
    for (int tries = 0; tries < 1000 && !base::contains(scene.log(), "heard"); ++tries)
        std::this_thread::sleep_for(10ms);
    CHECK_THAT(scene.log(), mentions("heard 5000"));
}

TEST_CASE("a published port leads inside until the run ends", "[proxy]") {
    NetworkScene scene;
    const std::uint16_t port = free_port();
    scene.network = {.published = {{port, 8000}}};
    std::string answer;
    std::jthread visitor{[&](const std::stop_token& stop) {
        while (answer.empty() && !stop.stop_requested()) {
            std::this_thread::sleep_for(10ms);
            answer = converse(port, "knock");
        }
    }};
    const Result result = scene.attempt(R"x(/usr/bin/python3 -c "
import socket
visitor = socket.create_server(('127.0.0.1', 8000)).accept()[0]
visitor.sendall(visitor.makefile('rb').read().upper())")x");
    visitor.request_stop();
    visitor.join();
    CHECK(result.out.empty());
    CHECK(answer == "KNOCK");
    CHECK_NOTHROW(proxy::listen_on_loopback(port, "test"));

    scene.network.published = {{scene.web, 8000}};
    CHECK_THROWS_WITH(scene.attempt("touch ran"), mentions("already in use"));
    CHECK(base::file_type(scene.workspace + "/ran") == base::FileType::missing);
}

TEST_CASE("the caller's proxy is used, and its password stays outside", "[proxy]") {
    NetworkScene scene;
    scene.network.allow = {"api.test", "far.test"};
    const std::string login = fmt::format("me:p%40ss@localhost:{}", scene.upstream);
    scene.network.callers_environment = {{"ALL_PROXY", "http://" + login}};
    scene.check({{"curl http://far.test/a", "behind"},
                 {"$STOCKADE_CONNECT far.test 22", "behind"},
                 {"curl http://api.test:$WEB/pinned", "pong"},
                 {"curl http://other.test/", "not granted"},
                 {"curl -X TRACE http://far.test/", "refused"},
                 {"env | grep -c p%40ss", "0"}});
    scene.network.callers_environment = {{"https_proxy", "socks5h://" + login}};
    scene.check({{"$STOCKADE_CONNECT far.test 22", "behind"}});
    CHECK(scene.log() ==
          "http://far.test/a Basic bWU6cEBzcw==\nfar.test:22 Basic bWU6cEBzcw==\n/pinned -\n"
          "socks far.test:22 me:p@ss\n");
}

TEST_CASE("a credential is added for its host alone", "[proxy]") {
    NetworkScene scene;
    scene.network.allow = {"api.test", "other.test"};
    scene.add_credential("api.test");
    scene.check({
        {"curl -H 'Authorization: Bearer stand-in' https://api.test:$SECURE/{a,last,b}", "pongpongpong"},
        {"curl http://api.test:$WEB/plain", "pong"},
        {"curl --proxytunnel -H 'Connection: Authorization' http://api.test:$WEB/tunnel", "pong"},
        {R"x(/usr/bin/python3 -c "
import ssl, urllib.request
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
print(urllib.request.urlopen('https://api.test:$SECURE/python', context=context).read())")x",
         "pong"},
        {"curl https://other.test:$SECURE/other", "pong"},
        {"curl -H 'Host: other.test' https://api.test:$SECURE/fronted", "names another host"},
        {"curl -X TRACE https://api.test:$SECURE/", "refused"},
    });
    std::string expected;
    for (const char* path : {"a", "last", "b", "plain", "tunnel", "python"}) {
        expected += fmt::format("/{} Bearer s3cr3t-t0ken\n", path);
    }
    CHECK(scene.log() == expected + "/other -\n");
    scene.check({
        {"seq 500000 >big; curl --data-binary @big https://api.test:$SECURE/ | cmp - big && echo same", "same"},
        {"echo not http | $STOCKADE_CONNECT api.test $GREETER", "hello\nNOT HTTP\n"},
        {"openssl x509 -noout -ext nameConstraints -in $SSL_CERT_FILE", "DNS:api.test"},
    });
}

TEST_CASE("a secret does not enter the sandbox", "[proxy]") {
    NetworkScene scene;
    scene.add_credential("api.test");
    const std::string seen = scene.attempt("env; cat $SSL_CERT_FILE; curl -i https://api.test:$SECURE/credential").out;
    CHECK_THAT(seen, !mentions("s3cr3t") && !mentions("PRIVATE KEY"));
    CHECK_THAT(seen, mentions("X-Echo: Bearer stand-in\r\n") && mentions("\r\n\r\nBearer stand-in"));

    scene.network.credentials[0].value += "\r\nX: y";
    CHECK_THROWS_WITH(scene.attempt("true"), mentions("cannot be sent") && !mentions("s3cr3t"));
}

TEST_CASE("a credential is not sent to a server that cannot prove its name", "[proxy]") {
    NetworkScene scene;
    scene.network.allow = {"*.test"};
    scene.add_credential("*.test");
    scene.check({{"curl https://third.test:$SECURE/", "not trusted: hostname mismatch"}});
    scene.network.callers_environment.clear();
    scene.check({{"curl https://api.test:$SECURE/", "not trusted: self-signed"}});
    CHECK(scene.log().empty());
}

TEST_CASE("a credential is not sent in the clear beyond loopback", "[proxy]") {
    NetworkScene scene;
    scene.network.allow = {"far.test", fmt::format("localhost:{}", scene.web)};
    scene.add_credential("far.test");
    scene.add_credential(scene.network.allow[1]);
    scene.network.callers_environment["http_proxy"] = fmt::format("127.0.0.1:{}", scene.web);
    scene.check({{"curl http://far.test/", "pong"}, {"curl http://127.0.0.1:$WEB/local", "pong"}});
    CHECK(scene.log() == "http://far.test/ -\n/local Bearer s3cr3t-t0ken\n");
}

}  // namespace
}  // namespace stockade::executor
