"""Writes what CPython's `ast` sees in generated, mutated and standard-library programs, for the differential test.

Nothing is run. Each record is four lines (imports, called names, uses of `eval`, size) and that many bytes of code.
"""

import ast
import random
import sys
import unicodedata
import warnings
from pathlib import Path

STATEMENTS = [
    "import N", "import N.N as N, N", "from N import N", "from .N import (N,\n N)", "from N import *",
    "from __future__ import annotations", "E", "E", "N = E", "N: E = E", "N += E", "N, *N = E", "(E).N = E",
    "type(E).N = E", "print(E, file=E)", "print >> N, E", "del N[E]", "assert E, E", "N; import N", "# E", "return E",
    "N = E  # import N", "N = \\\n E", "raise E from E", "match(E)", "global N",
]  # fmt: skip
BLOCKS = [
    "if E:B", "if E:B\nelif E:B\nelse:B", "for N in E:B", "while E:B\nelse:B", "with E as N, E:B", "class N(E):B",
    "def N(N=E, *, k: E = E) -> E:B", "@E\nasync def N(*N):B", "try:B\nexcept E as N:B\nfinally:B",
    "match E:\n case N(N=[N, *_]) | {'k': N.N} if E: E",
]  # fmt: skip
EXPRESSIONS = [
    "N(E)", "N(E)", "N()", "N.N(E, k=E)", "N(*E, **E)", "[*N(E), E]", "E + E", "E % E", "E / E", "E and E", "not E",
    "E if E else E", "(E,\n E)", "{E: E}", "[E for N in E if E]", "(lambda N=E: E)", "(N := E)", "N[E:E]", "N[E]",
    "(await E)", "f'{E}'", 'f"{E!r:>{E}}"', "f'''{E:={E}}\n{{N()}}'''", "rf'\\{E}'", "F'\\N{DASH}{E = }'",
    "(E # N()\n)", "getattr(E, E)", "open(E, E)", "os.system(E)", "subprocess.run([E, *E], cwd=E)", "'{}'.format(E)",
    "os.path.join(E, E)", "(E).append(E)", "(E).split(E)", "'/'.join(E)", "map(E, E)", "glob.glob(E)",
]  # fmt: skip
ATOMS = ["N", "eval", "1", "0x1f", "1.", "'N()'", "''", 'b"\\N"', "r'\\''", '"""\n\'#"""', "'\\\nN()'", "'%s/**'", "[]"]
NAMES = ["a", "b", "os", "glob", "f", "rb", "print", "match", "type", "case", "exec", "ｏｓ", "ﬁle", "_", "größe"]
NOISE = [*"\r\n\f\t #'\"\\{}()[]:;=,*fbr!", "\r\n", "\\\n", "'''", ":=", "\\N", "lambda ", "import os", "eval(s)"]


def expand(template, rng, depth):
    def part(letter):
        if letter == "N":
            return rng.choice(NAMES)
        if letter == "E":
            return expand(rng.choice(EXPRESSIONS if rng.random() < 0.6**depth else ATOMS), rng, depth + 1)
        if letter == "B":
            return ("\n" + program(rng, depth + 1)).replace("\n", "\n" + rng.choice([" ", "    ", "\t"]))
        return letter

    return "\\N".join("".join(map(part, piece)) for piece in template.split("\\N"))


def program(rng, depth=0):
    templates = STATEMENTS + BLOCKS if depth < 2 else STATEMENTS
    return "\n".join(expand(rng.choice(templates), rng, depth) for _ in range(rng.randint(1, 3)))


def mutate(code, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(code) + 1)
        code = code[:at] + rng.choice(NOISE) + code[at + rng.randint(0, 1) :]
    return code


def write_record(code):
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError):
        return
    imports = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imports += ["." * node.level + (node.module or "") for node in nodes if isinstance(node, ast.ImportFrom)]
    callees = [node.func for node in nodes if isinstance(node, ast.Call)]
    calls = [getattr(callee, "id", None) or getattr(callee, "attr", "") for callee in callees]
    evals = [node for node in nodes if isinstance(node, ast.Name) and node.id == "eval"]
    is_builtin = ast.dump(nodes[0]).count("'eval'") == sum(isinstance(node.ctx, ast.Load) for node in evals)
    lines = [" ".join(name for name in names if name.isascii()) for names in (imports, calls)]
    lines.append(str(len(evals) if is_builtin else 0))
    sys.stdout.buffer.write("\n".join([*lines, str(len(code)), ""]).encode() + code)


def main(seed, count):
    warnings.simplefilter("ignore")
    rng = random.Random(seed)
    for _ in range(count):
        code = program(rng)
        for variant in (code, mutate(code, rng), mutate(code, rng)):
            write_record(variant.encode())
    for path in rng.sample(sorted(Path(ast.__file__).parent.glob("*.py")), 8):
        write_record(path.read_bytes())
    letters = (letter for letter in map(chr, range(0x80, 0x20000)) if ("a" + letter).isidentifier())
    folding = [letter for letter in letters if unicodedata.normalize("NFKC", letter).isascii()]
    write_record("\n".join(f"a{letter}()" for letter in folding).encode())


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
