"""Random bash programs whose only effects are runs of `mark` and files in the current directory and below.

Each run of `mark` has a label of its own as its first argument. No text here holds `..`, `>` or an absolute path
where it could be evaluated again, so a program stays in its directory however its parts combine.
"""

import random
import re
import shlex

# What the programs need on PATH besides `mark`, and what they expect in their directory.
TOOLS = ["bash", "sh", "cat", "echo", "printf", "true", "env", "timeout", "nice", "xargs", "find", "head", "tee"]
TOOLS += ["chmod", "mkdir", "basename", "dirname"]
FILES = ["f1.txt", "f2.txt", "d1/f3.txt", "d1/d2/f4.txt"]

# In a template, <name> stands for what the method or the table of that name gives, and <<name>> for that in quotes.
# fmt: off
TABLES = {
    "text": ["aa", "bb", "Cc", "a.b.c", "p:q", "p::q:", "x/y/z.gz", "-n", "7", "k=v", "a,b"],
    "string": ["<text>", "<text>", "''", "'aa bb'", '" aa  bb "', r"a\ b", r"$'a\tb'", r"$'\x61\142'", r'"a\"b"',
               r"'a\b'", r'"a\b"', r"\$x", "'$y'", "'*.txt'", "a\\\nb", "$'a\\nb'", '"a\'b"', "'{a,b}'", "'~'"],
    "var": ["x", "y", "z"],
    "array": ["a", "b"],
    "name": ["<var>", "<var>", "<var>", "1", "2", "<array>", "<array>[1]", "<array>[@]", "<array>[*]", "@", "*", "r"],
    "pattern": ["a", "*.", ".*", "?", "[ab]", "*/", "'*'", "$<var>", '"$<var>"', "[!a]*", "", "[[:upper:]]", " "],
    "default": ["-", ":-", "+", ":+"],
    "parameter": ["$<var>", "$<var>", "${<name>}", "${<name>}", "$@", "$*", "$1", "${<name><default><operand>}",
                  "${<var>:=<operand>}", "${<name>#<pattern>}", "${<name>##<pattern>}", "${<name>%<pattern>}",
                  "${<name>%%<pattern>}", "${<name>/<pattern>/<operand>}", "${<name>//<pattern>/<text>}",
                  "${<name>/#<pattern>/Q}", "${<name>/%<pattern>/Q}", "${<name>:1}", "${<name>:1:2}",
                  "${<name>: -2}", "${<name>^^}", "${<name>,}", "${<name>@U}", "${!p}"],
    "operand": ["<text>", "<string>", "$<var>", '"$<var>"', "aa bb", "", "~", '"$@"'],
    "part": ["<string>", "<string>", "<parameter>", '"<parameter>"', '"<parameter>"', '"a <parameter>b"'],
    "substitution": ["$(echo <word>)", '"$(echo <word> <word>)"', "`echo <text>`", "$(printf '%s-%s ' <word> <word>)",
                     '"$(cat <<< <value>)"', "$(<statement>; echo <text>)", "$(basename <string>)",
                     "$(dirname <string>)", "$(echo <text> | { cat; cat; })", "$(printf %b '\\141\\0142')",
                     "$(set -e; echo aa; <test>; echo bb)", "$((1 + 2))", "${#<var>}"],
    "word": ["<part>", "<part>", "<part>", "<part>", "<part><part>", "<part><part>", "<substitution>", "<special>"],
    "special": ["{<text>,<string>}<text>", "a{1..3}", "{a,{b,c}}{,d}", "{08..10}", "{a}", "~", "~/<text>", "k=~/a:~",
                "~:a", "~+", "a~", '"$PWD"', "*.txt", "d?", "{<part>,b}"],
    "value": ["<part>", "<part>", "<part><part>", "<substitution>", "~/a:~", "*.txt", "{a,b}"],
    "marker": ["mark"] * 8 + ["'mark'", r"m\ark", 'ma""rk', r"$'\155ark'", "$m", '"${m}"', "${u:-mark}", "{mark,}",
                              "$(echo mark)", "${m/x/y}", "ma\\\nrk"],
    "mark": ["<marker> <label> <word>", "<marker> <label> <word> <word>"],
    "plain": ["mark <label> <text>", 'mark <label> "$<var>"', 'mark <label> $<var> "$@"', "mark <label> {a,b}"],
    "assignment": ["<var>=<value>", "<var>=<value>", "<var>=<value>", "<var>+=<value>", "<array>=(<word> <word>)",
                   "<array>+=(<word>)", "<array>[1]=<value>", "<array>=<value>", "unset <var>", "unset '<array>[0]'",
                   "export <var>", "export <var>=<value>", "export <array>", "declare <var>=<value>",
                   "local <var>=<value>", "local <var>", "declare -g <var>=<value>", "declare -n r=<var>",
                   "r=<value>", "declare -u <var>", "set -- <word> <word>", "set --", "shift", "IFS=:", "IFS=' .'",
                   "IFS=", "unset IFS", "export IFS=a", "local IFS=/", "printf -v <var> %s <word>", "p=<var>",
                   "read <var> <<< <value>", "read -a <array> <<< <value>", "((<var> = 3))", "set -e", "set +e",
                   "set -a", "set -f", "set +B", "shopt -s lastpipe", "shopt -s inherit_errexit",
                   "export -f <function>",
                   "unset -f <function>", "<var>=<value> <call>", "<var>=<value> eval <<plain>>"],
    "test": ["true", "false", "[ -f f1.txt ]", "[ -f none ]", "[[ $<var> == a* ]]", "((0))", "! true", "<mark>"],
    "jump": ["break", "continue", "break 2", "continue 2", "return", "return 1", "exit"],
    "function": ["f", "g"],
    "compound": [
        "if <test>; then <block>; fi", "if <test>; then <block>; elif <test>; then <block>; else <block>; fi",
        "for <var> in <word> <word>; do <block>; done", "for <var>; do <block>; done",
        "for ((<counter> = 0; <same> < 2; <same>++)); do <block>; done",
        "<counter>=; while [ \"$<same>\" != .. ] && <same>+=.; do <block>; done",
        "<counter>=; until [ \"$<same>\" = .. ]; do <same>+=.; <block>; done",
        "while read <var>; do <block>; done <<< $'aa\\nbb'", "select <var> in aa; do <block>; break; done <<< 1",
        "case <value> in a*) <block>;; b*) <block>;& c) <block>;;& *) <block>;; esac",
        "{ <block>; }", "( <block> )", "{ <block>; } < none", "{ <block>; } 2>&1 > /dev/null", "{ <block>; } & wait",
        "<test> && { <block>; }", "<test> || { <block>; }", "<test> && <assignment> || <assignment>",
        "! { <block>; }", "time { <block>; }", "true | { <block>; }", "{ <block>; } | cat", "cat <( <block> )",
        ": \"$( <block> )\"", "<test> && <jump>", "{ <block>; <jump>; }", "<definition>", "<definition>; <call>",
        "{ cat <<E\n$( <mark> ) <parameter>\nE\n}", "trap <<plain>> EXIT", "trap <<plain>> ERR",
        "trap '<var>=<text>' ERR", "{ alias al=<<plain>>\n}; eval 'al <text>'",
    ],
    "nested": [
        "eval <<block>>", "bash -c <<block>>", "bash -c <<block>> n <word> <word>", "sh -c <<plain>> n <word>",
        "bash -ec <<block>>", "echo <<block>> | bash", "printf '%s\\n' <<block>> | bash -s <text>",
        "bash <<< <<block>>", "{ bash <<'<delimiter>'\n<plain>\n<same>\n}", "source <(echo <<block>>)",
        "echo <<block>> > <script>; bash <same> <word>", "echo <<block>> > <script>; . ./<same>",
        "echo <<block>> | tee <script>; chmod +x <same>; ./<same> <word>",
        "echo <<plain>> > <script>; echo <<plain>> >> <same>; cat <same> | sh",
        "<wrapper> <plain>", "<wrapper> <wrapper> <plain>", "<wrapper> bash -c <<block>>", "(exec <plain>)",
        "echo <word> <word> | xargs <plain>", "echo aa bb | xargs -n1 <plain>", "echo <word> | xargs -I@ <plain> a@",
        "find . -name f1.txt -exec <plain> {} \\;", "env -S 'mark <label> \"a b\"'",
    ],
    "wrapper": ["env", "env <var>=<text>", "env -u <var>", "timeout 9", "nice -n 1", "command"],
    "statement": ["<mark>"] * 4 + ["<assignment>"] * 4 + ["<compound>"] * 4 + ["<nested>", "<nested>", "<call>"],
    "leaf": ["<mark>", "<assignment>"],
    "block": ["<statement>", "<statement>; <statement>", "<statement>\n<mark>"],
    "program": ["<prelude>\n<block>\n<block>\n<block>\n<mark>"],
    "prelude": ["shopt -s expand_aliases; export m=mark; unset u r; p=x; x=<string> y=<string> z=<string>; "
                "a=(<string> <string>) b=(); set -- <string> <string>"],

    # Code that bash runs although it is not written as a command.
    "subscript": ["'a[$(mark <label>)]'"],
    "hidden": [
        "s=<subscript>; : $((s))", "s=<subscript>; ((s))", "let <subscript>", "s=<subscript>; [[ $s -eq 0 ]]",
        "s=<subscript>; : ${a[s]}", "s=<subscript>; : ${m:s}", "declare -i i; i=<subscript>", "RANDOM=<subscript>",
        "OPTIND=<subscript>", "printf -v <subscript> a", "test -v <subscript>", "[[ -v <subscript> ]]",
        "read <subscript> <<< a", "unset <subscript>", "declare <subscript>=1", "s=<subscript>; : ${!s}",
        "declare -n n=<subscript>; : $n", "declare -a 'c=($(mark <label>))'", "compgen -W '$(mark <label>)'",
        "compgen -C 'mark <label>' a", "mapfile -c1 -C 'mark <label>' <<< a", "s='$(mark <label>)'; : ${s@P}",
        "PS4='$(mark <label>)'; set -x; :; set +x", "BASH_ENV='$(mark <label>)' bash -c :", "jobs -x mark <label>",
        "env 'BASH_FUNC_h%%=() { mark <label>; }' bash -c h", "trap 'mark <label>' DEBUG; :",
        "hash -p \"$(command -v mark)\" h; h <label>", "BASH_ALIASES[h]=mark; eval h <label>",
        "sh -c 'true &>/dev/null mark <label>'", "sh -c '[[ a || mark <label> ]]'", "sh -c '((mark <label>))'",
        "sh -c 'env -u {a,b} mark <label>'", "printf %b '\\155ark <label>' | sh", "BASH_ARGV0=mark; $0 <label>",
        "echo '#mark <label>' | { head -c1; sh; }", "mark() { :; }; export -f mark; sh -c 'mark <label>'",
        "for w in *.txt; do sh <script>; echo 'mark <label>' > <same>; done", ": >&'$(mark <label>)'",
        "command_not_found_handle() { mark <label>; }; none",
        "python3 -Sc 'import subprocess; subprocess.run([\"mark\", \"<label>\"])'",
        "python3 -Sc 'import os; os.system(\"mark <label>\")'",
    ],
    "hiding": ["<prelude>\n<hidden>", "<prelude>\nh2() { <hidden>; }; h2", "<prelude>\neval <<hidden>>"],

    # `mark` as text that nothing runs.
    "inert": ["echo mark <string>", "echo '$(mark)'", r'echo "\$(mark) \`mark\`"', "x='mark; mark'; echo $x",
              "{ cat <<'E'\n$(mark)\nmark\nE\n}", "{ cat <<E\nmark \\$(mark)\nE\n}", "{ true # ; mark\n}",
              "printf '%s\\n' mark | cat", "echo mark > <script>", "for x in mark; do echo $x; done",
              "case mark in mark) true;; esac", "[[ mark == mark ]]", "a=(mark); echo ${a[0]}", "command -v mark",
              "bash -c <<inert>>", "eval <<inert>>", "env x=mark echo mark", "find . -name mark", "bash -c : mark",
              "echo mark | xargs echo", "echo \"$( <inert> )\""],
    "data": ["<inert>; <inert>", "<inert> && <inert>"],

    "place": ["d1", "d2", "d1/d2", "none", "d1/d2/..", "none/../d1", '"$d"', "./d1/", '"$top"', "-"],
    "move": ["cd <place>", "cd <place>", "pushd <place>", "popd", "cd d1 && cd ..", "mkdir -p n1 && cd n1", "dirs -c",
             "cd <place> || <touch>", "cd <place> && <touch>", "(cd <place>; <touch>)", "cd <place> | true",
             "cd <place> || exit", "h() { cd <place>; }; h", "if <test>; then cd <place>; fi", "eval cd <place>",
             "for w in 1 2; do cd <place>; <touch>; done", "bash -c 'cd d1; <touch>'", "env -C d1 tee <script>"],
    "touch": ['mark <label> "$PWD" > <script>'],
    "walk": ['top=$PWD OLDPWD=$PWD d=d1\n<move>; <touch>\n<move>\n<move>; <touch>'],
}
# fmt: on

PLACEHOLDER = re.compile(r"<<([a-z]+)>>|<([a-z]+)>")
MAX_NESTING = 3


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        self.nesting = 0
        # A function calls only those after it, so that none calls itself.
        self.callable = TABLES["function"]

    def make(self, kind):
        if kind == "statement" and self.nesting >= MAX_NESTING:
            kind = "leaf"
        if kind not in TABLES:
            return getattr(self, kind)()
        self.nesting += kind == "statement"
        text = self.fill(self.random.choice(TABLES[kind]))
        self.nesting -= kind == "statement"
        return text

    def fill(self, template):
        """<same> repeats the template's last counter, script or delimiter."""
        same = None

        def replace(match):
            nonlocal same
            if match[2] == "same":
                return same
            text = self.make(match[1] or match[2])
            if match[2] in ("counter", "script", "delimiter"):
                same = text
            return shlex.quote(text) if match[1] else text

        return PLACEHOLDER.sub(replace, template)

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def label(self):
        return self.fresh("L")

    def counter(self):
        return self.fresh("i")

    def script(self):
        return self.fresh("out")

    def delimiter(self):
        return self.fresh("END")

    def call(self):
        return self.fill(self.random.choice(self.callable) + " <word>") if self.callable else "true"

    def definition(self):
        if not self.callable:
            return "true"
        outer = self.callable
        index = self.random.randrange(len(outer))
        self.callable = outer[index + 1 :]
        body = self.make("block")
        self.callable = outer
        return f"{outer[index]}() {{ {body}; }}"


def generate(kind, seed, count):
    """`kind` is "program", "hiding", "data" or "walk"."""
    return [Generator(f"{kind} {seed} {index}").make(kind) for index in range(count)]
