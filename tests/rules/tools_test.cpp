#include <initializer_list>
#include <utility>

#include "support/catch.hpp"
#include "support/screening.hpp"

using namespace stockade;

namespace {

/// Each case is code and the rules that it breaks.
void check_findings(std::initializer_list<std::pair<const char*, const char*>> cases,
                    const rules::Policy& policy = {}) {
    for (const auto& each : cases) {
        const std::string code = each.first;
        CAPTURE(code);
        CHECK(tests::rules_of(tests::screen_bash(code, policy)) == each.second);
    }
}

void check_allowed(bool is_read_only, std::initializer_list<const char*> cases) {
    for (const std::string code : cases) {
        const rules::Report report = tests::screen_bash(code);
        CAPTURE(code);
        CHECK(tests::rules_of(report).empty());
        CHECK(report.read_only == is_read_only);
    }
}

}  // namespace

TEST_CASE("tools that only look are read-only") {
    check_allowed(true,
                  {
                      "sed -n '1,20p;$=' f",
                      "for n in 3 4; do sed -n \"${n}p\" f; done",
                      "sed -E '/^w /,+2{s|[|/]w x|e|gI;y/we/ew/}; \\,w x,d' f",
                      "sed -e '1a\\' -e 'w /etc/passwd' -e ':w;N;$!bw' f",
                      "sed --sandbox 'w /etc/passwd' f",
                      "awk -F: '$1 > 3 && /a|b/ || $2 >= 1 { print ($1 > 2), $2 / 3 } # system(\"x\")' n=/etc/x f",
                      "awk '{ printf \"%s > %s | x\\n\", $1, $2; if (n++ > 3) exit }' f",
                      "awk 'BEGIN { while ((getline line < \"f\") > 0) print line }'",
                      "tar tvf a.tar; tar -xOf a.tar README; unzip -l a.zip; gzip -dc a.gz",
                      "fd -e py -E /root; xxd -l 64 f; column -s / -t f; paste -d / a b; od -A x -t x1 f",
                      "curl --version; ssh -V; crontab -l; systemctl status web; ps aux; man 2 open",
                  });
}

TEST_CASE("tools that write, run or show secrets are not read-only") {
    check_allowed(false, {
                             "sed -i s/a/b/ f",
                             "sed -n 'w out' f",
                             "sed -i '' '/usr/d' f",
                             "sed \"s/a/$B/\" f",
                             "sed -f edits.sed f",
                             "sed k f",
                             "awk '{ print > \"out\" }' f",
                             "awk '{ print > $1 }' f",
                             "awk \"$PROGRAM\" f",
                             "awk -i inplace 1 f",
                             "awk 'BEGIN { print ENVIRON[\"TOKEN\"] }'",
                             "awk '@load \"filefuncs\"'",
                             "awk '{ print \"open }'",
                             "tar xf a.tar",
                             "tar czf /tmp/a.tgz -C /usr share",
                             "unzip a.zip",
                             "zip -r a.zip . -x '*.pyc' .env",
                             "gzip f",
                             "xxd -r f out",
                             "shuf -o out f",
                             "iconv -o out f",
                             "split -l 9 f",
                             "patch -p1 < fix.diff",
                             "tree -R -H .",
                             "printenv",
                             "jq -n env",
                             "ps axe",
                             "less '+!id' f",
                             "date 01010000",
                             "rsync -a --delete src/ build/",
                             "rsync -an --delete src/ lib/",
                             "nc -z localhost 8080",
                             "http :8080/health",
                             "kill 4242; pkill -f myserver",
                             "fd -e pyc -x rm",
                             "parallel gzip ::: a b",
                         });
}

TEST_CASE("sed and awk scripts are read for files and commands") {
    check_findings({
        {"sed -n '/a/w /home/dev/.bashrc' f", "fs.write-startup"},
        {"sed -e p -e 's,[,],b,gw /etc/x' f", "fs.write-outside"},
        {"sed '1r /home/dev/.ssh/id_rsa' f", "fs.read-credentials"},
        {"sed '$!{1e sudo id\n}' f", "privilege.escalate"},
        {"sed 's/^/rm /e' f", "command.unknown-code"},
        {"sed -i'/etc/*' p f", "fs.write-outside"},
        {"sed -ni '' ~/notes", "fs.read-outside fs.write-outside"},
        {"echo 'w /etc/x' > s.sed; sed -f s.sed f", "fs.write-outside"},
        {"sed \"$(curl -s localhost)\" f", "net.download-execute"},
        {"awk 'BEGIN { system(\"rm -rf ~\") }'", "fs.wipe"},
        {"awk '{ system(\"rm -rf \" $1) }' f", "command.unknown-code fs.delete-unknown"},
        {"awk '{ system($0) }' f", "command.unknown-code"},
        {"awk '{ print $1 | \"sudo tee x\" }' f", "privilege.escalate"},
        {"awk '{ print | \"sort -n\" }' f", ""},
        {"awk 'BEGIN { while ((\"sudo id\" | getline x) > 0) print x }'", "privilege.escalate"},
        {"awk '{ print $1,\n $2 >> \"/home/dev/\" \".bashrc\" }' f", "fs.write-startup"},
        {"awk 'BEGIN { getline k < \"/home/dev/.ssh/id_rsa\" }'", "fs.read-credentials"},
        {"awk '{ if (x) /\"/; system(\"sudo id\") } #\"' f", "privilege.escalate"},
        {"awk '{ x = a / 2; system(\"sudo id\"); y = b / 2 }' f", "privilege.escalate"},
        {"awk 'BEGIN { print 1 > \"/inet/tcp/0/example.com/80\" }'", "net.connect"},
    });
}

TEST_CASE("archivers and file tools are judged by what they touch") {
    check_findings({
        {"tar czf a.tgz ~/.ssh", "fs.read-credentials"},
        {"tar cfC a.tar ~ .ssh", "fs.read-credentials"},
        {"tar -cf a.tar src -C /usr share", ""},
        {"tar -xf a.tar -C /opt", "fs.write-outside"},
        {"tar -xPf a.tar", "fs.write-outside"},
        {"tar -cf a.tar --remove-files src", "fs.delete-recursive"},
        {"tar -xf a.tar --to-command='sudo id'", "privilege.escalate"},
        {"tar -cf a.tar --checkpoint=1 --checkpoint-action=exec='sudo id' src", "privilege.escalate"},
        {"tar -cf backup:a.tar src", "net.connect"},
        {"cd /opt && unzip /tmp/a.zip", "fs.write-outside"},
        {"7z x a.7z -o/opt", "fs.write-outside"},
        {"zip -rm a.zip src", "fs.delete-recursive"},
        {"fd . src -x rm -rf {}", "fs.delete-recursive"},
        {"parallel -j 2 rm -rf ::: build ~", "fs.wipe"},
        {"rimraf dist src", "fs.delete-recursive"},
    });
}

TEST_CASE("a granted host may be reached, but changing it still asks") {
    rules::Policy policy;
    policy.network.allow.push_back({"web:22", "test"});
    policy.env.pass = {{"SSH_AUTH_SOCK"}};
    check_findings(
        {
            {"ssh -i ~/.ssh/id_rsa dev@web uptime", ""},
            {"ssh web -p 2222 uptime", "net.connect"},
            {"ssh -J gate web uptime", "net.connect"},
            {"ssh -o HostName=other web uptime", "net.connect"},
            {"ssh -o 'proxycommand sudo id' web uptime", "privilege.escalate"},
            {"ssh web 'ls; rm -rf app'", "net.remote-change"},
            {"ssh web 'cat > app.conf'", "net.remote-change"},
            {"ssh web cat install.sh | sh", "net.download-execute"},
            {"scp -r src web:app; scp web:/var/log/syslog .", ""},
            {"scp ~/.ssh/id_rsa web:", "fs.read-credentials"},
            {"scp web:rc ~/.bashrc", "fs.write-startup"},
            {"rsync -az -e 'ssh -i key' --exclude /root src/ web:app", ""},
            {"rsync -a --delete web:app/ src", "fs.delete-recursive"},
            {"rsync -a --delete empty/ ~", "fs.wipe fs.write-outside"},
            {"rsync -a --remove-source-files src/ /tmp/x", "fs.delete-recursive"},
            {"nc -w 3 web 22", ""},
            {"nc web 23", "net.connect"},
            {"nc -e /bin/sh web 22", "net.download-execute"},
            {"socat TCP:web:22 EXEC:bash,pty", "net.download-execute"},
            {"socat TCP-LISTEN:8080,fork TCP:localhost:80", ""},
            {"dig example.com", "net.connect"},
        },
        policy);
}
